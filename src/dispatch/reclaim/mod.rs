//! Taking back what bookings need at each coming start: first room on nodes, then the root's sums.

mod borrowed;
mod candidates;
mod evict;
mod nodes;
mod plan;
mod risks;
mod starts;
mod totals;
mod victims;

pub(super) use starts::{reclaim, warn_ahead};
