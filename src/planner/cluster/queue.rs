//! One Queue, as stored.

use crate::{
    api::{
        FieldError, ParsedPool, ParsedQueue, Queue, QueueSpec, QueueStatus, Selector, Stored,
        reason::QueueReason,
    },
    engine::QueueName,
    planner::state::ObjectId,
};

pub struct QueueState {
    pub id: ObjectId,
    pub version: u64,
    pub generation: i64,
    pub parent: Option<QueueName>,
    /// Apart from `spec`, so that a root keeps its nodes while another field is invalid.
    pub node_selector: Option<Selector>,
    /// Likewise.
    pub pool: ParsedPool,
    pub spec: Result<ParsedQueue, InvalidQueue>,
    pub status: QueueStatus,
    /// A status that is being written.
    pub pending: Option<QueueStatus>,
}

pub struct InvalidQueue {
    pub reason: QueueReason,
    pub problem: FieldError,
}

impl From<Stored<Queue>> for QueueState {
    fn from(queue: Stored<Queue>) -> Self {
        let readable = queue.spec.as_ref().ok();
        let selector = readable.and_then(|spec| spec.node_selector.as_ref());
        let spec = match &queue.spec {
            Ok(spec) => parse(spec),
            Err(problem) => {
                Err(InvalidQueue { reason: QueueReason::InvalidSpec, problem: problem.clone() })
            }
        };
        Self {
            id: ObjectId::of(&queue.metadata),
            version: queue.version(),
            generation: queue.metadata.generation.unwrap_or(0),
            parent: readable.and_then(|spec| spec.parent_name.as_deref()).map(QueueName::from),
            node_selector: Selector::parse("", selector).ok().flatten(),
            pool: readable.map(|spec| ParsedPool::parse(spec).0).unwrap_or_default(),
            spec,
            status: queue.status.unwrap_or_default(),
            pending: None,
        }
    }
}

fn parse(spec: &QueueSpec) -> Result<ParsedQueue, InvalidQueue> {
    ParsedQueue::parse(spec).map_err(|error| {
        let reason = match ParsedQueue::parse_capacity(spec) {
            Ok(_) => QueueReason::InvalidSpec,
            Err(_) => QueueReason::InvalidCapacity,
        };
        InvalidQueue { reason, problem: error }
    })
}
