//! Several nodes with one log. Kafka orders and replicates the batches, and chooses the writer.
//!
//! Every node, the writer too, signs only the trees that it has read from the log topic, by the rule
//! in `wire.rs`. So who believes itself the writer matters for progress, and never for safety.
//! docs/cluster.md has the whole argument.

#![cfg(feature = "cluster")]

mod bodies;
mod commit;
mod copy;
mod election;
mod error;
mod forward;
mod founding;
mod node;
mod partition;
mod peers;
mod probe;
mod publisher;
mod reader;
mod reporter;
mod rotation;
mod settings;
mod start;
mod topics;
mod wire;
mod writer_loop;

pub use forward::PEER_PATH;
pub use founding::{found, join};
pub use node::Node;
pub use rotation::rotate_key;
pub use settings::ClusterConfig;
pub use start::open;
