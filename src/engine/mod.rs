//! Capacity arithmetic, with no Kubernetes, no I/O and no clock.
//!
//! Amounts are exact integers, times are whole seconds and intervals are half-open. A [`Timeline`]
//! records how much of one resource is booked over time, and [`split`] divides a parent's capacity
//! among the [`CapacityVector`]s of its children.

mod bracket;
mod job;
mod ledger;
mod packing;
mod policy;
mod quantity;
mod recurrence;
mod resources;
mod search;
mod split;
mod time;
mod timeline;
mod tree;
mod vector;

pub use bracket::BracketError;
pub use quantity::{Amount, QuantityError, Rounding, Unit};
pub use resources::{Name, Resources};
pub use split::{Allotment, Split, split};
pub use time::{Seconds, Span, Time};
pub use timeline::Timeline;
pub use vector::{Capacity, CapacityError, CapacityVector, Share};

// What the planner is made of. It serves the binary, its tests and its benchmarks, and may change.
#[doc(hidden)]
pub use {
    job::{Allocation, Arrangement, Demand, Job, Preference, Window, extent},
    ledger::{Account, Change, Claim, Ledger, Load},
    packing::{Floor, Labels, Move, Node, NodeLoads, Occupant, Seats, on_nodes},
    policy::{Limit, Sharing, Shortfall},
    recurrence::{Occurrence, Recurrence},
    search::{MAX_WAVES, Miss, Search},
    time::{ALWAYS, DAY, HOUR, MINUTE, NEVER, Steps, format_duration, parse_duration},
    tree::{BookUpTo, Branch, Fault, Level, MAX_DEPTH, Route, Shares, Tree},
};
