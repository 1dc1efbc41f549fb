//! The risks of bookings whose pods cannot even be created.

use std::collections::BTreeMap;

use super::{
    context::Context,
    snapshot::{Standing, TIME_TO_MOVE, Workload},
    term::Suspicion,
};
use crate::{
    api::reason::RiskReason,
    engine::{Name, Resources, Seconds, Time},
    model::{PodRisk, Uid, quota::Quotas},
};

/// A quota's status trails the end of a pod.
const QUOTA_PATIENCE: Seconds = 3;
/// Longer than a Job waits before its first retry.
const WORKLOAD_PATIENCE: Seconds = 15;

/// By booking.
pub(super) fn missing_pods(cx: Context<'_>, quotas: &Quotas) -> BTreeMap<Uid, Suspicion> {
    let root = cx.root;
    let running = root.workloads.iter().filter(|workload| workload.standing == Standing::InBooking);
    let workloads: BTreeMap<_, _> = running.filter_map(|it| Some((it.booking?, it))).collect();
    let mut found = BTreeMap::new();
    let unused = cx.coverage.unused.iter().map(|slot| (slot.booking, slot.span, &slot.shape));
    let lent = cx.coverage.lent.iter().filter(|lent| lent.shape.fits(&lent.room));
    let lent = lent.map(|lent| (lent.booking, lent.span, &lent.shape));
    for (booking, _, shape) in unused.chain(lent).filter(|(_, span, _)| span.contains(root.now)) {
        let (booking, workload) = (root.bookings[booking].info, workloads.get(&booking));
        if found.contains_key(&booking.uid) {
            continue;
        }
        let over_quota = |pod: &Resources| over_quota(quotas, &booking.namespace, pod);
        let suspicion = match workload {
            Some(workload) => {
                let mut groups = workload.tracked.info.pod_groups.iter();
                groups
                    .find_map(|group| over_quota(&group.cost))
                    .or_else(|| without_pods(workload, root.now))
            }
            None if quotas.has_any_in(&booking.namespace) => {
                over_quota(&root.resources.resources(shape))
            }
            None => None,
        };
        found.extend(suspicion.map(|it| (booking.uid.clone(), it)));
    }
    found
}

fn over_quota(quotas: &Quotas, namespace: &Name, pod: &Resources) -> Option<Suspicion> {
    let (quota, resource) = quotas.short_of(namespace, pod)?;
    let cause = format!(
        "ResourceQuota {quota} leaves too little {resource} for another of its pods, and counts gated pods too"
    );
    Some(Suspicion {
        risk: PodRisk { reason: RiskReason::QuotaExceeded, cause },
        patience: QUOTA_PATIENCE,
    })
}

fn without_pods(workload: &Workload<'_>, now: Time) -> Option<Suspicion> {
    let since = workload.tracked.running_since().filter(|_| workload.pods.is_empty())?;
    let cause =
        "its workload has been resumed but has no pods, for a reason that its Events may give"
            .into();
    let risk = PodRisk { reason: RiskReason::PodsLate, cause };
    (now >= since + TIME_TO_MOVE).then_some(Suspicion { risk, patience: WORKLOAD_PATIENCE })
}
