//! Long work leaves the cores to deposits.

use std::{panic, thread};

/// Beside a busy thread of ordinary priority, this gets about a tenth of a core.
#[cfg(target_os = "linux")]
const NICENESS: i32 = 10;

/// Runs `work` on a thread of low priority, which the threads that it starts inherit. Only Linux
/// has a priority for each thread. It needs a new one, since no thread can raise its own again.
pub fn giving_way<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let lowered = || {
        // It fails only if the priority is lower already.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::setpriority_process(None, NICENESS);
        work()
    };
    thread::scope(|scope| scope.spawn(lowered).join()).unwrap_or_else(|it| panic::resume_unwind(it))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_work_and_its_threads_give_way_and_its_caller_does_not() {
        let niceness = || rustix::process::getpriority_process(None).unwrap();
        let before = niceness();
        let inner = giving_way(|| thread::spawn(niceness).join().unwrap());
        assert!(inner >= NICENESS);
        assert_eq!(niceness(), before);
    }
}
