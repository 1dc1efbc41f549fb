//! The custom resources, their schemas, and their parsing into engine types.

pub(crate) mod allocations;
mod answer;
mod application;
pub(crate) mod booked_by;
mod budget;
pub mod condition;
mod crd;
mod idle;
pub(crate) mod input;
pub(crate) mod json;
mod lenient;
pub(crate) mod limits;
pub(crate) mod names;
mod parse;
mod pool;
mod queue;
#[doc(hidden)]
pub mod reason;
mod request;
mod reservation;
mod stored;
pub(crate) mod text;
mod undecoded;
mod usage_record;
mod validate;
mod value;
pub(crate) mod workload_keys;
pub mod yarn_cluster;

pub use answer::{Allocation, NodeCount, Phase, Revocable, Risk, RiskSource, Shortfall};
pub use application::{
    ApplicationMaster, ApplicationRef, ApplicationStatus, SparkApplicationRef, WorkloadRef,
    YarnApplicationRef,
};
pub use budget::{Budget, BudgetPeriod, BudgetStatus};
pub use crd::crds;
pub use idle::Idle;
pub(crate) use lenient::{Lenient, Unreadable};
pub(crate) use parse::{
    FieldError, IdleRule, ParsedPool, ParsedQueue, ParsedReservation, Selector, Timing,
    amounts as parse_amounts, check_label_keys, duration as parse_booked_duration,
};
pub use pool::{Devices, Maintenance};
pub use queue::{
    BookUpTo, CapacityWindow, DisruptionBudgets, Placement, Queue, QueueSpec, QueueState,
    QueueStatus, Sharing,
};
pub use request::{AtEnd, OnConflict, Recurrence, Request, RequestPolicy, TimePreference};
pub use reservation::{Booking, Reservation, ReservationSpec, ReservationStatus};
// The planner's inputs, which its tests and benchmarks also make. They may change.
#[doc(hidden)]
pub use stored::Stored;
pub(crate) use stored::version_of;
pub(crate) use undecoded::UndecodedReservation;
pub use usage_record::{AmountSeconds, UsageRecord, UsageRecordSpec, UsageRow};
pub(crate) use validate::Validator;
pub(crate) use value::quantities;
pub use value::{Quantities, Quantity, Timestamp};
pub use yarn_cluster::{YarnCluster, YarnClusterSpec, YarnClusterStatus};
