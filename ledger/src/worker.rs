//! A thread that ends with its owner.

use std::{
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::Duration,
};

use crate::Error;

/// Dropping it closes the thread's inbox, and waits for the thread to end.
pub struct Worker<T = ()>(Option<(Sender<T>, JoinHandle<()>)>);

impl<T: Send + 'static> Worker<T> {
    pub fn spawn(
        name: &str,
        run: impl FnOnce(Receiver<T>) + Send + 'static,
    ) -> Result<Self, Error> {
        let (sender, inbox) = mpsc::channel();
        let thread = thread::Builder::new().name(name.into());
        let unfit = |cause| Error::Unfit(format!("the thread {name} cannot start: {cause}"));
        let thread = thread.spawn(|| run(inbox)).map_err(unfit)?;
        Ok(Self(Some((sender, thread))))
    }

    /// If the thread has ended, the message is dropped and this is `None`.
    pub fn send(&self, message: T) -> Option<()> {
        let (sender, _) = self.0.as_ref()?;
        sender.send(message).ok()
    }
}

impl Worker {
    /// Does `job` after each `pause`.
    pub fn every(
        name: &str,
        pause: Duration,
        mut job: impl FnMut() + Send + 'static,
    ) -> Result<Self, Error> {
        Self::spawn(name, move |inbox| {
            while inbox.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                job();
            }
        })
    }
}

impl<T> Drop for Worker<T> {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}
