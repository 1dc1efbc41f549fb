//! Capacity arithmetic, with no Kubernetes, no I/O and no clock.
//!
//! Amounts are exact integers, times are whole seconds and intervals are half-open. A [`Timeline`]
//! records how much of one resource is booked over time, and [`split`] divides a parent's capacity
//! among the [`CapacityVector`]s of its children.

mod bracket;
mod demand;
mod ledger;
mod names;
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
    demand::{Allocation, Arrangement, Demand, PodSet, Preference, Window, extent},
    ledger::{Account, Charge, ChargeDelta, Ledger, Load},
    names::{NodeName, QueueName},
    packing::{Labels, Move, Node, NodeLoads, NodePool, Occupant, PodsPerNode, on_nodes},
    policy::{Limit, Sharing, Shortfall},
    recurrence::{Occurrence, Recurrence},
    search::{MAX_WAVES, Search, SearchError},
    time::{ALWAYS, DAY, HOUR, MINUTE, NEVER, Steps, format_duration, parse_duration},
    tree::{
        BookUpTo, CapacitySpec, MAX_DEPTH, QueueCapacity, QueueError, QueueInput, QueuePath,
        QueueTree,
    },
};
