//! What bookings need on nodes at one instant, and do not have yet.

use std::cmp::Reverse;

use super::{
    free_capacity::FreeCapacity,
    growth::{Growth, is_superseded},
    period::Period,
    terminations::Terminations,
};
use crate::{
    dispatch::{
        amounts::Amounts,
        context::Context,
        ids::{BookingIx, NodeIx, PodIx},
        snapshot::{TIME_TO_MOVE, Termination},
    },
    engine::Time,
};

pub(in crate::dispatch) struct Forecast {
    /// The needs are charged to its queues, but not yet to its nodes.
    pub free: FreeCapacity,
    /// In the order in which to place them: those on named nodes, then the largest.
    pub needs: Vec<UnmetNeed>,
}

/// Room for `count` alike pods of one booking, which are not bound or do not exist yet.
pub(in crate::dispatch) struct UnmetNeed {
    pub booking: BookingIx,
    pub shape: Amounts,
    pub count: u32,
    pub node: Option<NodeIx>,
    /// The first of the pods, if they exist.
    pub pod: Option<PodIx>,
    /// What each asks for beyond `shape` and beyond what is booked. Nothing is evicted for it yet: the
    /// pods are so new that their booking may move to a node that has it free.
    pub deferred: Option<Amounts>,
}

impl UnmetNeed {
    fn is_like(&self, cx: Context<'_>, index: PodIx) -> bool {
        let (pods, pod) = (&cx.root.pods, &cx.root.pods[index]);
        pod.booking() == Some(self.booking)
            && cx.node_of(index) == self.node
            && deferred(cx, index) == self.deferred.as_ref()
            && self.pod.is_some_and(|first| {
                pods[first].cost == pod.cost && pods[first].info.constraints == pod.info.constraints
            })
    }
}

/// As things will stand at the first start of `period`, with `growth` needed on top.
pub(in crate::dispatch) fn forecast(
    cx: Context<'_>,
    terminations: &Terminations,
    period: Period,
    growth: &Growth,
) -> Forecast {
    let (root, time) = (cx.root, period.first);
    let mut free = FreeCapacity::without_own_pods(cx, period);
    let mut needs = Vec::<UnmetNeed>::new();
    for (index, pod) in root.pods.iter_enumerated() {
        let needs_a_node = !pod.is_bound()
            && terminations[index] == Termination::Running
            && pod.leaving_since.is_none()
            && cx.is_protected_at(index, time);
        if needs_a_node && let Some(booking) = pod.booking() {
            free.charge(cx, index, None);
            match needs.last_mut() {
                Some(last) if last.is_like(cx, index) => last.count += 1,
                _ => needs.push(UnmetNeed {
                    booking,
                    shape: deferred(cx, index)
                        .map_or_else(|| pod.cost.clone(), |more| &pod.cost - more),
                    count: 1,
                    node: cx.node_of(index),
                    pod: Some(index),
                    deferred: deferred(cx, index).cloned(),
                }),
            }
        } else if let Some(claim) =
            pod.claim.as_ref().filter(|_| pod.off_pool && cx.is_covered_at(index, time))
        {
            // It runs on a node that is no longer counted, so its booking needs that much less of the rest.
            for &queue in root.path_of(index) {
                free.queues[queue] += &claim.named;
            }
        } else if terminations.is_present_at(root, index, time) {
            free.charge(cx, index, cx.node_of(index));
        } else {
            needs.extend(place_of_replacement(cx, index, time));
        }
    }
    let unused = cx.coverage.unused.iter().filter(|slot| slot.span.contains(time));
    for slot in unused.filter(|slot| !is_superseded(slot, period)) {
        needs.push(UnmetNeed {
            booking: slot.booking,
            shape: slot.shape.clone(),
            count: slot.count,
            node: slot.node,
            pod: None,
            deferred: None,
        });
    }
    for (&queue, peak) in &growth.queues {
        free.queues[queue] -= &peak.highest;
    }
    needs.extend(needs_of_growth(growth));
    needs.sort_by_cached_key(|need| {
        // Booked amounts come first.
        let wants_more = need.pod.is_some_and(|pod| wants_more(cx, pod));
        (need.node.is_none(), wants_more, Reverse(root.size(&need.shape)), need.booking)
    });
    Forecast { free, needs }
}

/// A terminating pod that has gone by `time` leaves its place to its booking, and not to another.
fn place_of_replacement(cx: Context<'_>, index: PodIx, time: Time) -> Option<UnmetNeed> {
    let pod = &cx.root.pods[index];
    let has_gone = pod.info.deleted_by.is_some_and(|gone| cx.root.now < gone && gone < time);
    let cover = cx.coverage.pods[index].filter(|cover| cover.has_node_at(time))?;
    let claim = pod.claim.as_ref()?;
    (has_gone && pod.leaving_since.is_none() && cover.span.contains(time)).then(|| UnmetNeed {
        booking: claim.booking,
        shape: claim.named.clone(),
        count: 1,
        node: cover.node,
        pod: None,
        deferred: None,
    })
}

/// Whether the pod is gated, and asks more of its booking's node than is booked there.
fn wants_more(cx: Context<'_>, index: PodIx) -> bool {
    let pod = &cx.root.pods[index];
    pod.is_gated()
        && cx.node_of(index).is_some()
        && pod.claim.as_ref().is_some_and(|claim| claim.has_unnamed)
}

fn deferred(cx: Context<'_>, index: PodIx) -> Option<&Amounts> {
    let pod = &cx.root.pods[index];
    let is_deferred = wants_more(cx, index) && cx.root.now < pod.info.created + TIME_TO_MOVE;
    pod.claim.as_ref().filter(|_| is_deferred).map(|claim| &claim.unnamed)
}

fn needs_of_growth(growth: &Growth) -> impl Iterator<Item = UnmetNeed> {
    let risen = growth.nodes.iter().filter(|(_, peak)| peak.highest.any());
    let on_nodes = risen.map(|(node, peak)| UnmetNeed {
        booking: peak.booking,
        shape: peak.highest.clone(),
        count: 1,
        node: Some(*node),
        pod: None,
        deferred: None,
    });
    on_nodes.chain(growth.anywhere.iter().map(|pods| UnmetNeed {
        booking: pods.booking,
        shape: pods.shape.clone(),
        count: pods.count,
        node: None,
        pod: None,
        deferred: None,
    }))
}
