//! The custom resources, their schemas, and their parsing into engine types.

pub(crate) mod allocations;
mod application;
pub mod condition;
mod crd;
pub(crate) mod json;
mod lenient;
pub(crate) mod limits;
mod parse;
mod queue;
#[doc(hidden)]
pub mod reason;
mod reservation;
mod reservation_status;
mod stored;
pub(crate) mod text;
mod validate;
mod value;
pub mod yarn_cluster;

pub use application::{
    ApplicationMaster, ApplicationRef, ApplicationStatus, SparkApplicationRef, YarnApplicationRef,
};
pub use crd::crds;
pub(crate) use lenient::{Lenient, Unreadable};
pub(crate) use parse::{FieldError, ParsedQueue, ParsedReservation, Selector, Timing};
pub use queue::{
    BookUpTo, CapacityWindow, DisruptionBudgets, Placement, Queue, QueueSpec, QueueState,
    QueueStatus, Sharing,
};
pub use reservation::{
    OnConflict, Recurrence, Request, RequestPolicy, Reservation, ReservationSpec, TimePreference,
};
pub use reservation_status::{
    Allocation, Booking, NodeCount, Phase, ReservationStatus, Revocable, Risk, RiskSource,
    Shortfall,
};
// The planner's inputs, which its tests and benchmarks also make. They may change.
#[doc(hidden)]
pub use stored::Stored;
pub(crate) use validate::Validator;
pub(crate) use value::quantities;
pub use value::{Quantities, Quantity, Timestamp};
pub use yarn_cluster::{YarnCluster, YarnClusterSpec, YarnClusterStatus};
