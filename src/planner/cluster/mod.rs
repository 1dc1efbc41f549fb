//! What there is to book: the nodes, the queues, and the tree and pools that follow from them.

mod diff;
mod members;
mod named_nodes;
mod nodes;
mod pool;
mod queue;
mod queues;

pub(super) use diff::{QueueDiff, RootDiff, TreeDiff};
pub(super) use named_nodes::NamedNodes;
pub(super) use nodes::Nodes;
pub(super) use pool::{Pool, pods_in};
pub(super) use queue::QueueState;
pub(super) use queues::Queues;
