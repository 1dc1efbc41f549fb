//! The steps of reconciling one Reservation, which `reconcile` lists in order. Each takes the
//! [`Draft`] so far and returns the next. None changes what is stored or charged.

pub(super) mod admit;

pub(super) mod choose_nodes;
mod draft;
pub(super) mod extend;
pub(super) mod follow_pods;
pub(super) mod node_repair;
pub(super) mod node_risk;
pub(super) mod release;
pub(super) mod shortage;
pub(super) mod start_early;
mod waiting_pods;

pub(super) use draft::{Amendment, Draft, Unused};
