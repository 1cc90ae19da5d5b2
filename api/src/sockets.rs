//! How many connections there may be, and how long a dead one is kept.

use std::{
    io,
    net::{SocketAddr, TcpListener},
    num::NonZeroUsize,
    thread,
};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use socket2::SockRef;

/// Open files to ask for. A system usually starts a process with 1,024, and allows far more.
const DESCRIPTORS: u64 = 65_536;
/// Descriptors kept for the store, exhibits and outbound calls. Without one, the writer would stop.
const RESERVED: u64 = 1_024;
const BACKLOG: i32 = 1_024;

pub(crate) fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let listener = TcpListener::bind(address)?;
    let socket = SockRef::from(&listener);
    socket.listen(BACKLOG)?;
    // actix has no limit on a write. Each connection inherits this one, for a peer that takes nothing.
    #[cfg(target_os = "linux")]
    socket.set_tcp_user_timeout(Some(std::time::Duration::from_secs(60)))?;
    Ok(listener)
}

/// Further connections wait in the system's backlog.
pub(crate) fn connections_per_worker() -> usize {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(u64::MAX).min(DESCRIPTORS);
    let held = current.unwrap_or(u64::MAX).min(DESCRIPTORS);
    let current = Some(wanted);
    let raised = held < wanted && setrlimit(Resource::Nofile, Rlimit { current, maximum }).is_ok();
    let descriptors = if raised { wanted } else { held };
    let connections = descriptors.saturating_sub(RESERVED).max(descriptors / 4);
    let workers = thread::available_parallelism().map_or(2, NonZeroUsize::get);
    (connections as usize).div_ceil(workers)
}
