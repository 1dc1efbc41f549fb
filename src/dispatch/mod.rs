//! Which pods to release, and which to evict. No I/O and no clock.
//!
//! The caller reports pods and the results of actions, and asks for a [`Dispatcher::run_cycle`] over a
//! [`Calendar`](crate::model::Calendar). A cycle works everything out afresh, one root at a time.
//! Start reading at `plan_root` in `passes.rs`, which lists the steps.
//!
//! A pod is *covered* while its booking has room for it. At any other time it is a *borrower*.
//! Only a booking's need takes room back, and a borrower is lent nothing that a booking needs within the lead
//! time, so evictions cannot loop. A pod is charged from the decision to release it until it is gone.
//!
//! Under `placement: Nodes` the planner alone moves a booking between nodes. A cycle tells it where the
//! booking's pods are, what those that wait need, and what else runs on each node.
//!
//! A *gang* is a fixed number of borrowers that are released and evicted together. A *workload* that
//! books itself borrows whole too, but is resumed and suspended, by orders to its controller. A *try*
//! is a run of such a workload before its booking starts.

mod action;
mod adopt;
mod amounts;
mod booked_room;
mod context;
mod coverage;
mod decisions;
mod dispatcher;
mod due_evictions;
mod forecast;
mod gate_reason;
mod group;
mod ids;
mod intern;
mod late;
mod missing_pods;
mod neighbours;
mod next_change;
mod node_usage;
mod passes;
mod patch;
mod promised_room;
mod rates;
mod reclaim;
mod release;
mod resource_names;
mod snapshot;
mod term;
#[cfg(test)]
mod tests;
mod usage;
mod wrongly_pinned;

pub(crate) use action::{ActionKind, ActionResult, ApiRefusal, PodAction, RefusedBy};
pub(crate) use dispatcher::Dispatcher;
