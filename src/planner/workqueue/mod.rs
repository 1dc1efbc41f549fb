//! What to reconcile next.
//!
//! Nothing is reconciled without cause. `triggers` says which work each change leads to, and
//! `order` where that work stands among the rest.

mod by_namespace;
mod by_root;
mod item;
mod offers;
mod order;
mod passing;
mod paused;
mod queue_statuses;
mod round_robin;
mod start_order;
mod triggers;
mod waitlist;
mod work;

pub(super) use order::{Turn, must_wait, next_in_order, sort_new_work};
pub(super) use passing::wait_for_passed_work;
pub(super) use paused::PausedReconciles;
pub(super) use triggers::note;
pub(super) use work::{EarlyPlace, Requeue, Waiting, WorkQueue};
