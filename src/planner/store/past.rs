//! What the store and the records of usage tell each other.

use std::sync::Arc;

use crate::{
    engine::{Account, Ledger, Name, Span},
    planner::state::{Booking, ObjectId},
};

/// A Reservation's stored booking has come, changed or gone.
pub struct Replacement {
    pub id: Arc<ObjectId>,
    pub user: Name,
    pub old: Option<Arc<Booking>>,
    pub new: Option<Arc<Booking>>,
}

/// Time that has been spent, and that no stored booking holds.
pub struct PastCharge {
    pub account: Account,
    pub resource: Name,
    pub span: Span,
    pub amount: i128,
}

/// The past charges that are replaced together.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum PastOf {
    Budgets,
    Namespace(Name),
}

impl PastCharge {
    pub(super) fn apply(&self, ledger: &mut Ledger, sign: i128) {
        ledger.add(&self.account, &self.resource, &[(self.span, sign * self.amount)]);
    }
}
