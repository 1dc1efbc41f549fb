//! The risks of bookings whose pods should be running and are not, or will be cut short.

use std::{
    cell::LazyCell,
    collections::{HashMap, HashSet},
};

use super::{
    context::Context,
    decisions::Decisions,
    ids::PodIx,
    snapshot::{Pod, TIME_TO_MOVE, Termination},
};
use crate::{
    api::reason::{PodReason, RiskReason},
    engine::{Seconds, Span, Time},
    model::{Event, Obstacle, PodRisk, Uid},
};

/// For the scheduler to bind a pod, or to say that it cannot.
const TIME_TO_SCHEDULE: Seconds = 10;
/// For a kubelet to pull its images and mount its volumes.
const TIME_TO_START: Seconds = 60;

/// Before a pod is evicted from a node that it borrows. By then the planner has tried to move the
/// booking that needs the node.
const NOTICE_OF_EVICTION: Seconds = 15;

/// A booking that is at risk already keeps its reason, and gains the scheduler's words.
pub(super) fn add_late_pods(cx: Context<'_>, decisions: &mut Decisions) {
    let LatePods { risks, newly_late } = find_late_pods(cx, decisions);
    decisions.late.extend(newly_late);
    for (booking, risk) in risks {
        match decisions.risks.get_mut(booking) {
            Some(known) if risk.reason == RiskReason::Unschedulable => {
                known.cause += &format!("; {}", risk.cause)
            }
            _ => decisions.add_risk(booking.clone(), risk),
        }
    }
}

struct LatePods<'a> {
    /// For each booking, that of its first pod that has one.
    risks: HashMap<&'a Uid, PodRisk>,
    newly_late: Vec<Uid>,
}

fn find_late_pods<'a>(cx: Context<'a>, decisions: &Decisions) -> LatePods<'a> {
    let root = cx.root;
    let told = LazyCell::new(|| -> HashMap<&Uid, &Event> {
        decisions.events.iter().map(|(pod, event)| (&pod.uid, event)).collect()
    });
    let released = LazyCell::new(|| -> HashSet<&Uid> {
        decisions.releases.iter().map(|release| &release.action.pod.uid).collect()
    });
    let (mut risks, mut newly_late) = (HashMap::new(), Vec::new());
    for (index, pod) in
        root.pods.iter_enumerated().filter(|(_, pod)| pod.termination == Termination::Running)
    {
        let Some(booking) = pod.booking().map(|booking| &root.bookings[booking]) else { continue };
        let Some(start) = booking.waves_at(root.now).map(|wave| wave.span.start).max() else {
            continue;
        };
        // One that has waited for something else stays late, or the risk would lapse in between.
        let is_excused = !pod.is_bound()
            && root.may_await_lent_room(pod)
            && !pod.history.was_late
            && !decisions.risks.contains_key(&booking.info.uid);
        if !is_booked(cx, index) || is_excused {
            continue;
        }
        let uid = &pod.info.id.uid;
        let is_overdue = pod.is_gated()
            && (pod.history.was_late || root.now >= start.max(pod.info.created) + TIME_TO_MOVE)
            && !(*released).contains(uid);
        let why_held = is_overdue.then(|| (*told).get(uid)).flatten();
        let why_held = why_held.filter(|told| told.reason != PodReason::BookingEnding.into());
        if why_held.is_some() && !pod.history.was_late {
            newly_late.push(uid.clone());
        }
        if risks.contains_key(&booking.info.uid) {
            continue;
        }
        let risk = match why_held {
            Some(told) => Some(still_held(pod, &told.message)),
            // Some waits are too short for an Event, and the risk must not lapse in them.
            None if is_overdue && pod.history.was_late && !(*told).contains_key(uid) => {
                Some(still_held(pod, "laycan is looking for room for it"))
            }
            None if pod.is_gated() => still_unbound(pod).filter(|_| (*released).contains(uid)),
            None => not_running(pod, root.now)
                .or_else(|| still_unbound(pod))
                .or_else(|| cut_short(cx, index)),
        };
        risks.extend(risk.map(|risk| (&booking.info.uid, risk)));
    }
    LatePods { risks, newly_late }
}

/// Whether its booking has room for it now, on whatever node.
fn is_booked(cx: Context<'_>, index: PodIx) -> bool {
    let pod = &cx.root.pods[index];
    cx.is_covered_at(index, cx.root.now)
        || cx.coverage.unsuited.binary_search(&index).is_ok()
        || (pod.was_released_as_booked() && !pod.is_bound())
}

fn still_held(pod: &Pod<'_>, why: &str) -> PodRisk {
    PodRisk {
        reason: RiskReason::PodsLate,
        cause: format!("pod {} is still gated ({why})", pod.info.id.name),
    }
}

/// A release does not end the risk, for the scheduler may yet find no room.
fn still_unbound(pod: &Pod<'_>) -> Option<PodRisk> {
    (pod.history.was_late && !pod.is_bound()).then(|| PodRisk {
        reason: RiskReason::PodsLate,
        cause: format!("pod {} has been released late, and is not bound yet", pod.info.id.name),
    })
}

fn not_running(pod: &Pod<'_>, now: Time) -> Option<PodRisk> {
    let (name, waited) = (&pod.info.id.name, now - pod.released_at().unwrap_or(pod.info.created));
    let namespace = &pod.info.id.namespace;
    let (reason, cause) = match pod.info.obstacle.as_deref() {
        Some(Obstacle::Unschedulable(words)) if waited >= TIME_TO_MOVE => {
            (RiskReason::Unschedulable, format!("the scheduler cannot bind pod {name} ({words})"))
        }
        Some(Obstacle::CannotStart(container)) => (
            RiskReason::PodsLate,
            format!(
                "container {container} of pod {name} cannot start (`kubectl describe pod {name} -n {namespace}` says why)"
            ),
        ),
        Some(Obstacle::Creating) if waited >= TIME_TO_START => (
            RiskReason::PodsLate,
            format!(
                "the containers of pod {name} are still being created (`kubectl describe pod {name} -n {namespace}` says why)"
            ),
        ),
        None if !pod.is_bound() && waited >= TIME_TO_SCHEDULE => (
            RiskReason::PodsLate,
            format!("pod {name} has been released, and no scheduler has bound it"),
        ),
        _ => return None,
    };
    Some(PodRisk { reason, cause })
}

/// Where nodes are named, the planner knows of this.
fn cut_short(cx: Context<'_>, index: PodIx) -> Option<PodRisk> {
    let (root, pod) = (cx.root, &cx.root.pods[index]);
    let node = &root.nodes[pod.node.filter(|_| pod.is_bound() && !root.spec.names_nodes)?];
    node.has_maintenance_in(Span::new(root.now, cx.covered_until(index)?)).then(|| PodRisk {
        reason: RiskReason::Maintenance,
        cause: format!(
            "node {}, which pod {} is on, has maintenance before the booking ends",
            node.info.name, pod.info.id.name
        ),
    })
}

/// For pods that began as borrowers on a node which their booking could not take over.
pub(super) fn add_borrowed_nodes(cx: Context<'_>, decisions: &mut Decisions) {
    let (root, mut promised) = (cx.root, None);
    for (index, pod) in root.pods.iter_enumerated() {
        // The warning stands until the eviction or the suspension has been made.
        if !cx.borrows_node(index) || pod.info.deleted_by.is_some() {
            continue;
        }
        let (Some(node), Some(booking), Some(until)) =
            (pod.node, pod.booking(), cx.covered_until(index))
        else {
            continue;
        };
        let promised = promised.get_or_insert_with(|| cx.promised_room());
        let span = Span::new(root.now, until);
        let Some(needed) = promised.first_lack(node, span, &pod.cost) else {
            promised.add(node, span, pod.cost.clone());
            continue;
        };
        let notice = needed - root.spec.lead_time - NOTICE_OF_EVICTION;
        if root.now < notice {
            decisions.look_again_at(notice);
            continue;
        }
        let cause = format!(
            "pod {} began as a borrower on node {}, and will be evicted for another booking there",
            pod.info.id.name, root.nodes[node].info.name
        );
        let risk = PodRisk { reason: RiskReason::Fragmented, cause };
        decisions.add_risk(root.bookings[booking].info.uid.clone(), risk);
    }
}
