//! A way to the brokers that a test can cut, for one node while the others go on.

use std::time::Duration;

use reqwest::Method;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::{Mutex, MutexGuard, watch},
    task::JoinSet,
};

use crate::harness::{Ledger, kafka};

/// The brokers name its ports, so there is one at a time.
static TURN: Mutex<()> = Mutex::const_new(());

pub struct Relay {
    is_cut: watch::Sender<bool>,
    _listeners: JoinSet<()>,
    _turn: MutexGuard<'static, ()>,
}

fn addresses(file: &str) -> String {
    let text = std::fs::read_to_string(kafka::folder().join(file));
    text.unwrap().trim().into()
}

async fn relay(listener: TcpListener, broker: String, is_cut: watch::Receiver<bool>) {
    let mut connections = JoinSet::new();
    while let Ok((mut node, _)) = listener.accept().await {
        let (broker, mut is_cut) = (broker.clone(), is_cut.clone());
        connections.spawn(async move {
            let relayed = async {
                let mut broker = TcpStream::connect(broker).await?;
                node.set_nodelay(true).and(broker.set_nodelay(true))?;
                copy_bidirectional(&mut node, &mut broker).await
            };
            tokio::select! {
                biased;
                _ = is_cut.wait_for(|it| *it) => {}
                _ = relayed => {}
            }
        });
    }
}

impl Relay {
    pub async fn start() -> Self {
        let (_turn, is_cut) = (TURN.lock().await, watch::Sender::new(false));
        let (relayed, behind) = (addresses("brokers.relayed"), addresses("brokers.behind"));
        let mut _listeners = JoinSet::new();
        for (address, broker) in relayed.split(',').zip(behind.split(',')) {
            // The last relay's tasks may not have ended yet.
            let bind = async || TcpListener::bind(address).await.ok();
            let listener = crate::outsiders::eventually("the port is free", bind).await;
            _listeners.spawn(relay(listener, broker.into(), is_cut.subscribe()));
        }
        Self {
            is_cut,
            _listeners,
            _turn,
        }
    }

    /// From its next start, `node` reaches the brokers only through the relay.
    pub fn carry(&self, node: &mut Ledger) {
        let brokers = format!("[{:?}]", addresses("brokers.relayed"));
        node.desk.set("COUNTERFOIL_CLUSTER__BROKERS", brokers);
    }

    /// Returns once `node` has noticed.
    pub async fn cut(&self, node: &Ledger) {
        self.is_cut.send_replace(true);
        await_readiness(node, 503).await;
    }

    pub fn mend(&self) {
        self.is_cut.send_replace(false);
    }
}

pub async fn await_readiness(node: &Ledger, status: u16) {
    let reached = async {
        // A node that opens its folder anew drops the connections that it has.
        let ask = || node.request(Method::GET, "/readyz", None).send();
        while !ask().await.is_ok_and(|it| it.status() == status) {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    // The limit only keeps a test from hanging.
    let reached = tokio::time::timeout(Duration::from_secs(120), reached).await;
    reached.unwrap_or_else(|_| panic!("/readyz never answers {status}"));
}
