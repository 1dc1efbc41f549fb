//! The planner, as the rest of the operator sees it.

use tokio::sync::watch;

use super::{
    message::{Message, Sender},
    term::Term,
};
use crate::{
    model::OtherPods,
    planner::{Counts, Input, Query, QueryError, QueryResult},
};

#[derive(Clone, Debug)]
pub struct PlannerHandle {
    pub(super) sender: Sender,
    pub(super) has_synced: watch::Receiver<bool>,
    pub(super) term: watch::Receiver<Option<Term>>,
    pub(super) leading: watch::Receiver<bool>,
}

impl PlannerHandle {
    /// Whether it has listed everything at least once, as the leader or not.
    pub(crate) fn has_synced(&self) -> bool {
        *self.has_synced.borrow()
    }

    /// Admissions wait while it is answered.
    pub(crate) async fn query(&self, query: Query) -> Result<QueryResult, QueryError> {
        let answer = self.sender.ask(|reply| Message::Query(query, reply)).await;
        answer.unwrap_or(Err(QueryError::NotSynced))
    }

    /// The planner decides nothing until it has been told these.
    pub(crate) fn report_other_pods(&self, pods: OtherPods) {
        self.sender.observe(Input::OtherPods(pods));
    }

    /// Waits until this replica leads.
    pub(crate) async fn term(&self) -> Term {
        let mut terms = self.term.clone();
        loop {
            terms.mark_unchanged();
            if let Some(term) = self.current_term() {
                return term;
            }
            if terms.changed().await.is_err() {
                std::future::pending::<()>().await;
            }
        }
    }

    /// Whether this replica leads. It may lag while the planner is busy, unlike [`Self::term`].
    pub(crate) fn leading(&self) -> watch::Receiver<bool> {
        self.leading.clone()
    }

    pub(super) fn current_term(&self) -> Option<Term> {
        self.term.borrow().clone().filter(|term| !term.validity.has_ended())
    }

    /// `None` while the planner is not synced.
    pub(super) async fn counts(&self) -> Option<Counts> {
        self.sender.ask(Message::Counts).await
    }
}
