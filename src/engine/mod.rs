//! Capacity arithmetic, with no Kubernetes, no I/O and no clock.
//!
//! Amounts are exact integers, times are whole seconds and intervals are half-open. A [`Timeline`]
//! records how much of one resource is booked over time, and [`split`] divides a parent's capacity
//! among the [`CapacityVector`]s of its children.

mod account;
mod allotments;
mod budget;
mod capacity_spec;
mod charge;
mod cron;
mod demand;
mod hours;
mod ledger;
mod names;
mod packing;
mod pods_per_node;
mod policy;
mod quantity;
mod recurrence;
mod resources;
mod search;
mod sharing;
mod split;
mod stacked;
mod time;
mod timeline;
mod tree;
mod vector;
mod work;
mod yarn_syntax;
mod zone;

pub use quantity::{Amount, QuantityError, Rounding, Unit};
pub use resources::{Name, Resources};
pub use split::{Allotment, Split, split};
pub use time::{Seconds, Span, Time};
pub use timeline::Timeline;
pub use vector::{Capacity, CapacityError, CapacityVector, Share};
pub use yarn_syntax::BracketError;
// For the benchmarks. These may change.
#[doc(hidden)]
pub use {
    account::Account,
    capacity_spec::CapacitySpec,
    charge::Charge,
    demand::{Allocation, Arrangement, Demand, PodSet, Preference, Window},
    ledger::Ledger,
    search::Search,
    time::{DAY, HOUR, MINUTE},
    tree::{QueueInput, QueuePath, QueueTree},
};
pub(crate) use {
    allotments::Allotments,
    budget::{Budget, Period},
    capacity_spec::BookUpTo,
    charge::{ChargeDelta, alike_nodes, on_nodes},
    cron::with_cron_job_days,
    demand::{extent, share_node_lists},
    hours::{Hours, parse_hours},
    ledger::Load,
    names::{NodeName, QueueName, identifier},
    packing::{
        Colocation, Crowding, Domains, Effort, Improvement, Move, Node, NodeFilter, NodeLoads,
        NodePool, Occupant, UnbookedUse, assign_all, assign_nodes, improve, leading, make_room,
    },
    pods_per_node::PodsPerNode,
    policy::{Limit, Shortfall},
    recurrence::{Occurrence, Recurrence},
    search::{MAX_WAVES, PausedSearch, SearchError},
    sharing::Sharing,
    stacked::Stacked,
    time::{ALWAYS, NEVER, Steps, format_duration, parse_duration},
    tree::{MAX_DEPTH, QueueCapacity, QueueError},
    work::{MAX_STEPS, STEPS_PER_NODE_CHARGED},
    zone::zone_named,
};
