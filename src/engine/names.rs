//! The names of queues and of nodes, as types that cannot be mixed up.

/// The name of a Queue.
pub type QueueName = super::Name;

/// The name of a Node.
pub type NodeName = super::Name;
