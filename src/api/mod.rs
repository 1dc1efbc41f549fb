//! The custom resources, their schemas, and their parsing into engine types.

pub(crate) mod allocations;
mod application;
pub mod condition;
mod crd;
pub(crate) mod limits;
mod node;
#[doc(hidden)]
pub mod outlook;
mod parse;
mod pod;
pub(crate) mod pod_facts;
mod queue;
mod reservation;
mod reservation_status;
mod stored;
mod validate;
mod value;
pub mod yarn_cluster;

pub use application::{
    ApplicationMaster, ApplicationRef, ApplicationStatus, SparkApplicationRef, YarnApplicationRef,
};
pub use crd::crds;
pub use queue::{
    BookUpTo, CapacityWindow, DisruptionBudgets, Placement, Queue, QueueSpec, QueueState,
    QueueStatus, Sharing,
};
pub use reservation::{
    OnConflict, Recurrence, Request, RequestPolicy, Reservation, ReservationSpec, TimePreference,
};
pub use reservation_status::{Allocation, Booking, NodeCount, Phase, ReservationStatus, Shortfall};
pub use value::{Quantities, Quantity, Timestamp};
pub use yarn_cluster::{YarnCluster, YarnClusterSpec, YarnClusterStatus};
pub(crate) use {
    parse::{Ask, FieldError, QueueRules, Selector, Timing},
    validate::Validator,
    value::quantities,
};
// The planner's inputs, which its tests and benchmarks also make. They may change.
#[doc(hidden)]
pub use {
    node::NodeFacts,
    pod::{node_overhead, overhead_by_node, pod_cost},
    stored::Stored,
};
