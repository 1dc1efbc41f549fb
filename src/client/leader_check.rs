//! Whether an operator is deciding, for a user who reads the whole cluster and so never asks it.

use k8s_openapi::api::coordination::v1::Lease;
use kube::{Api, Client, ResourceExt};

use crate::{
    api::Lenient,
    engine::{Seconds, Time},
};

const USUAL_LEASE: &str = "laycan";

pub(super) struct LeaderCheck {
    leases: Api<Lenient<Lease>>,
    /// The Lease's version, and when it was first seen. So this machine's clock need not be right.
    seen: Option<(Option<String>, Time)>,
}

impl LeaderCheck {
    pub fn new(client: Client, namespace: &str) -> Self {
        Self { leases: Api::namespaced(client, namespace), seen: None }
    }

    /// When its Lease was last renewed, if that has run out. Nothing is known of one that cannot be read.
    pub async fn silent_since(&mut self, now: Time) -> Option<Time> {
        let lease = self.leases.get(USUAL_LEASE).await.ok()?.into_result().ok()?;
        let version = lease.resource_version();
        self.seen.take_if(|(seen, _)| *seen != version);
        let (_, since) = self.seen.get_or_insert((version, now));
        (now - *since > Seconds::from(lease.spec?.lease_duration_seconds?)).then_some(*since)
    }
}
