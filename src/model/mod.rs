//! The cluster as the planner and the dispatcher both see it. No I/O and no clock.

pub(crate) mod calendar;
mod event;
mod node;
pub(crate) mod pod;
mod pod_cost;
mod uid;

pub use event::{Event, EventType};
pub use node::{Labels, NodeInfo};
pub use pod_cost::{node_overhead, overhead_by_node, pod_cost};
pub use uid::Uid;
