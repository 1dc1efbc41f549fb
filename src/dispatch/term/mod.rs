//! What the dispatcher knows besides the pods themselves. It holds for one term of leadership.

mod history;
mod idle;
mod notice;
mod state;
mod workload;

pub(super) use history::PodHistory;
pub(super) use idle::UnusedBooking;
pub(super) use notice::Notices;
pub(super) use state::{DistantRisks, TermState};
pub(super) use workload::{KeptRoom, StopCause, TrackedWorkload, WorkloadDecision};
