//! What the dispatcher knows besides the pods themselves. It holds for one term of leadership.

mod history;
mod idle;
mod notice;
mod refused_nodes;
mod state;
mod suspicions;
mod workload;

pub(super) use history::PodHistory;
pub(super) use idle::{BookingUse, IdleTimers};
pub(super) use notice::Notices;
pub(super) use refused_nodes::RefusedNodes;
pub(super) use state::{DistantRisks, TermState};
pub(super) use suspicions::Suspicion;
pub(super) use workload::{KeptRoom, StopCause, TrackedWorkload, WorkloadDecision};
