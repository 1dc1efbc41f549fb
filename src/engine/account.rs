//! What the ledger keeps a sum for.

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
    Node(NodeName),
    /// The number of pods under a root that follows nodes, but names none.
    PodSlots(QueueName),
}
