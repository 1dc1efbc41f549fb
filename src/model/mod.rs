//! The cluster as the planner and the dispatcher both see it. No I/O and no clock.
//!
//! The planner tells the dispatcher what is booked with a [`Calendar`], and the dispatcher tells
//! the planner what pods make of it with a [`Usage`]. Two rules stand here so that both apply them
//! alike: who may use a queue ([`access`]), and where a pod may go ([`SchedulingConstraints`]).

pub mod access;
pub mod accounting;
pub mod calendar;
pub mod claims;
mod conflicts;
mod constraints;
pub mod devices;
mod event;
pub mod gang;
mod namespaces;
mod node;
mod other_pods;
pub(crate) mod pod;
mod pod_cost;
pub(crate) mod quota;
mod release_record;
mod timers;
mod uid;
mod usage;
pub mod workload;

pub use calendar::{Calendar, CalendarRequest};
pub use conflicts::Conflicts;
pub use constraints::SchedulingConstraints;
pub(crate) use constraints::{is_empty_term, tolerate_all};
pub use event::{Event, EventType};
pub use namespaces::Namespaces;
pub use node::{HOSTNAME, Labels, NodeInfo, POOL_TAINT, pool_toleration};
pub use other_pods::{OtherPods, TakenFromNode};
pub use pod::{Obstacle, PodId, PodInfo, Role};
pub(crate) use pod_cost::cost_with_slot;
pub use pod_cost::{POD_SLOTS, pod_cost};
pub use release_record::{RELEASE_ANNOTATION, ReleaseRecord};
pub(crate) use timers::Timers;
pub use uid::Uid;
pub use usage::{BookingPods, Idleness, PodRisk, Usage, WaitingPods};
