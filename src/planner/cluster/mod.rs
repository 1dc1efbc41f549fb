//! What there is to book: the nodes, the queues, and the tree and pools that follow from them.

mod diff;
mod nodes;
mod pool;
mod queue;
mod queues;

pub(super) use diff::{QueueDiff, RootDiff, TreeDiff};
pub(super) use nodes::Nodes;
pub(super) use queue::QueueState;
pub(super) use queues::Queues;
