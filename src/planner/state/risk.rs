//! Why a booking may not be honoured, as far as capacity goes. Risks from pods are the dispatcher's.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    api::reason::RiskReason,
    engine::{MINUTE, Name, NodeName, QueueName, Seconds, Span},
    model::Uid,
};

/// How long before its start an occurrence that is still at risk is revoked.
pub const REVOKE_AHEAD: Seconds = 15 * MINUTE;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Risk {
    pub cause: RiskCause,
    /// If it lasts, the occurrences are moved in time or revoked.
    pub is_revocable: bool,
    /// Of the occurrences that are at risk, in order.
    pub periods: Vec<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RiskCause {
    #[error("pool {root} has less {resource} than is booked")]
    CapacityLost { root: QueueName, resource: Name },
    #[error("queue {0}, or one above it, is gone")]
    QueueDeleted(QueueName),
    #[error("node {node} is out of pool {root}, and no other has room")]
    NodeLost { root: QueueName, node: NodeName },
    #[error("node {0}, which its pods are on, is not ready")]
    NodeNotReady(NodeName),
    #[error("node {0} has maintenance, and no other has room")]
    Maintenance(NodeName),
    #[error("node {0}, which its pods are on, has maintenance before they end")]
    MaintenanceUnderPods(NodeName),
    #[error("node {node} has the taint {taint}, which it does not tolerate, and no other has room")]
    Tainted { node: NodeName, taint: String },
    #[error("its nodes do not agree on {0}, and none that do have room")]
    NotColocated(String),
    #[error("a node of pool {root} has shrunk, and no other has room")]
    NodeShrunk { root: QueueName },
    #[error(
        "it needs other nodes, but nothing moves in pool {root} while a booking there cannot be read"
    )]
    PoolUnreadable { root: QueueName },
    #[error("it needs other nodes, but its status is too large to name them")]
    StatusTooLarge,
    #[error("pods that laycan does not manage are on node {0}, and no other has room")]
    ForeignPods(NodeName),
    #[error("it was booked before pool {root} named nodes, and no nodes can hold it")]
    NeverHadNodes { root: QueueName },
}

impl RiskCause {
    pub const fn reason(&self) -> RiskReason {
        match self {
            Self::CapacityLost { .. } => RiskReason::CapacityLost,
            Self::QueueDeleted(_) => RiskReason::QueueNotFound,
            Self::NodeLost { .. }
            | Self::NodeNotReady(_)
            | Self::NodeShrunk { .. }
            | Self::PoolUnreadable { .. }
            | Self::StatusTooLarge => RiskReason::NodeLost,
            Self::ForeignPods(_) => RiskReason::ForeignPods,
            Self::Maintenance(_) | Self::MaintenanceUnderPods(_) => RiskReason::Maintenance,
            Self::Tainted { .. } => RiskReason::Tainted,
            Self::NeverHadNodes { .. } | Self::NotColocated(_) => RiskReason::Fragmented,
        }
    }
}

impl Risk {
    pub const fn new(cause: RiskCause, periods: Vec<Span>) -> Self {
        // Only a real shortage is a reason to take a booking away.
        let is_revocable = !matches!(
            cause,
            RiskCause::ForeignPods(_)
                | RiskCause::NeverHadNodes { .. }
                | RiskCause::Tainted { .. }
                | RiskCause::NotColocated(_)
        );
        Self { cause, is_revocable, periods }
    }

    /// All as one, with the cause of the first. If any is revocable, only those that are count.
    pub fn join_all(mut risks: Vec<Self>) -> Option<Self> {
        if risks.iter().any(|risk| risk.is_revocable) {
            risks.retain(|risk| risk.is_revocable);
        }
        let periods: BTreeSet<_> = risks.iter().flat_map(|risk| &risk.periods).copied().collect();
        Some(Self { periods: periods.into_iter().collect(), ..risks.into_iter().next()? })
    }
}

/// For each root that has less than is booked, the Reservations that give way.
#[derive(Default)]
pub struct Shortages(BTreeMap<QueueName, BTreeMap<Uid, Risk>>);

impl Shortages {
    pub fn is_short(&self, root: &QueueName) -> bool {
        self.0.contains_key(root)
    }

    pub fn risk_to(&self, uid: &Uid) -> Option<&Risk> {
        self.0.values().find_map(|risks| risks.get(uid))
    }

    /// Gives the Reservations whose risk has changed.
    pub fn replace(&mut self, root: QueueName, new: BTreeMap<Uid, Risk>) -> Vec<Uid> {
        let old = self.0.remove(&root).unwrap_or_default();
        let changed = old.keys().chain(new.keys()).filter(|uid| old.get(*uid) != new.get(*uid));
        let changed = changed.cloned().collect();
        if !new.is_empty() {
            self.0.insert(root, new);
        }
        changed
    }
}
