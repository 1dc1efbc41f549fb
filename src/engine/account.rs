//! What the ledger keeps a sum for.

use std::sync::Arc;

use super::{Name, NodeName, QueueName};

/// Something that bookings are counted against.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Account {
    /// A queue, with everything below it.
    Queue(QueueName),
    /// One namespace's part of a queue that limits sharing.
    Tenant {
        queue: QueueName,
        namespace: Name,
    },
    /// A queue that has a budget, with everything below it.
    Budget(QueueName),
    Node(NodeName),
    /// Nodes on each of which a series holds the same. It is read as part of each [`Account::Node`].
    AlikeNodes(Arc<[NodeName]>),
    /// The number of pods under a root that follows nodes, but names none.
    PodSlots(QueueName),
}

impl Account {
    /// One with a limit on amount-seconds counts as two, because it costs more to check.
    pub const fn timelines_per_resource(&self) -> usize {
        match self {
            Self::Tenant { .. } | Self::Budget(_) => 2,
            Self::Queue(_) | Self::Node(_) | Self::AlikeNodes(_) => 1,
            Self::PodSlots(_) => 0,
        }
    }
}
