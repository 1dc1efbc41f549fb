//! Which pods their bookings cover, from when to when, and what booked room is left unused.
//!
//! A booking's time is cut into intervals in which none of its waves starts or ends. In each, its
//! pods are matched in order to its slots. A pod's cover is one unbroken run of intervals.

use std::{cell::LazyCell, collections::BTreeSet};

use typed_index_collections::{TiVec, ti_vec};

use super::{
    amounts::Amounts,
    booked_room::{BookedRoom, Taken, vacancies},
    ids::{BookingIx, NodeIx, PodIx},
    promised_room::PromisedRoom,
    snapshot::{Booking, Pod, RootSnapshot, Termination},
    term::IdleTimers,
};
use crate::engine::{Seconds, Span, Time};

/// Past the lead time, a booking's intervals are looked at only up to this many in all. A pod's
/// cover is then seen to end there, and grows as time passes.
const MAX_INTERVALS: usize = 32;

pub(super) struct Coverage {
    pub pods: TiVec<PodIx, Option<Cover>>,
    /// Gated pods for which their booking has room in sum, but on no node that they can use. In order.
    pub unsuited: Vec<PodIx>,
    pub unused: Vec<UnusedSlot>,
    pub lent: Vec<LentRoom>,
    pub leftovers: Vec<Leftover>,
}

/// A pod's place in its booking.
#[derive(Clone, Copy)]
pub(super) struct Cover {
    pub span: Span,
    /// The node that the booking has for it, if it names nodes.
    pub node: Option<NodeIx>,
    /// From when it has that node, or the end of `span` if it has none.
    pub has_node_from: Time,
    /// How long before its room is needed it may be evicted.
    pub eviction_lead: Seconds,
    /// It began as a borrower, on a node that the booking does not have for it. It counts
    /// against the booking's total, but only borrows the node.
    pub borrows_node: bool,
}

impl Cover {
    pub const fn has_node_at(self, time: Time) -> bool {
        self.node.is_some() && self.has_node_from <= time
    }
}

/// Booked room that no pod has taken.
pub(super) struct UnusedSlot {
    pub booking: BookingIx,
    pub span: Span,
    pub node: Option<NodeIx>,
    pub shape: Amounts,
    pub count: u32,
}

/// What is left over on a named node by pods that are smaller than booked, or that are on another
/// node. It is not lent, but nothing is evicted for it.
pub(super) struct Leftover {
    pub span: Span,
    pub node: NodeIx,
    pub room: Amounts,
}

/// Booked room that counts as free: it has been idle, or a pod of an earlier occurrence is still in it.
pub(super) struct LentRoom {
    pub booking: BookingIx,
    pub span: Span,
    pub node: Option<NodeIx>,
    pub room: Amounts,
    /// Of one pod that it was booked for.
    pub shape: Amounts,
}

impl LentRoom {
    pub const fn lasts_through(&self, first: Time, last: Time) -> bool {
        self.span.contains(first) && self.span.contains(last)
    }
}

pub(super) fn cover(root: &RootSnapshot<'_>, timers: &IdleTimers) -> Coverage {
    let mut coverage = Coverage {
        pods: ti_vec![None; root.pods.len()],
        unsuited: Vec::new(),
        unused: Vec::new(),
        lent: Vec::new(),
        leftovers: Vec::new(),
    };
    let (claimants, vacancies) = (claimants(root), LazyCell::new(|| vacancies(root)));
    for (index, booking) in root.bookings.iter_enumerated() {
        let lendable =
            timers.lendable(&booking.info.uid, root.now).map(|it| root.resources.amounts(&it));
        for span in intervals(root, booking) {
            let mut room =
                BookedRoom::at(root, booking, span.start, |node| vacancies[node].clone());
            coverage.match_pods(root, index, &claimants[index], span, &mut room);
            for (node, room, shape) in
                lendable.iter().flat_map(|most| room.take_to_lend(root, most))
            {
                coverage.lent.push(LentRoom { booking: index, span, node, room, shape });
            }
            for (node, shape, count) in room.take_whole_pods() {
                coverage.unused.push(UnusedSlot { booking: index, span, node, shape, count });
            }
            for (node, room) in room.into_leftovers() {
                coverage.leftovers.push(Leftover { span, node, room });
            }
        }
    }
    coverage.unsuited.sort_unstable();
    coverage.mark_borrowed_nodes(root);
    coverage
}

impl Coverage {
    /// A wave that has found no nodes gives a pod that began as a borrower no right to a node that
    /// another booking has been promised.
    fn mark_borrowed_nodes(&mut self, root: &RootSnapshot<'_>) {
        let without_node = root.pods.iter().zip(&mut self.pods).filter_map(|(pod, cover)| {
            let (cover, node) = (cover.as_mut()?, pod.node?);
            let span = Span::new(cover.span.start, cover.has_node_from);
            let needs_node = root.spec.names_nodes && pod.claim.as_ref()?.named.any();
            (needs_node && !span.is_empty()).then_some((pod, cover, node, span))
        });
        let (booked, former_borrowers): (Vec<_>, Vec<_>) =
            without_node.partition(|(pod, ..)| pod.was_released_as_booked());
        if former_borrowers.is_empty() {
            return;
        }
        let mut promised = PromisedRoom::of_waves(root);
        for (pod, _, node, span) in booked {
            promised.add(node, span, pod.cost.clone());
        }
        for (pod, cover, node, span) in former_borrowers {
            cover.borrows_node |= promised.first_lack(node, span, &pod.cost).is_some();
            if !cover.borrows_node {
                promised.add(node, span, pod.cost.clone());
            }
        }
    }

    fn match_pods(
        &mut self,
        root: &RootSnapshot<'_>,
        booking: BookingIx,
        claimants: &[PodIx],
        interval: Span,
        room: &mut BookedRoom,
    ) {
        let mut waves = root.bookings[booking].info.waves.iter();
        let Some(first_wave) = waves.find(|wave| wave.span.contains(interval.start)) else {
            return;
        };
        let mut last = Vec::new();
        for index in own_shapes_first(root, &root.bookings[booking], claimants, interval.start) {
            // The pods that such a place was booked for come first.
            if room.would_take_unlike_place(&root.pods[index]) {
                last.push(index);
            } else {
                self.match_pod(root, index, interval, first_wave.origin, room);
            }
        }
        for index in last {
            self.match_pod(root, index, interval, first_wave.origin, room);
        }
        if Some(interval.start) == root.bookings[booking].current_time(root.now) {
            let is_unsuited = |index: &PodIx| {
                let pod = &root.pods[*index];
                let has_room =
                    pod.claim.as_ref().is_some_and(|claim| claim.named.fits(&room.total));
                self.pods[*index].is_none() && pod.is_gated() && has_room
            };
            self.unsuited.extend(claimants.iter().copied().filter(is_unsuited));
        }
    }

    fn match_pod(
        &mut self,
        root: &RootSnapshot<'_>,
        index: PodIx,
        interval: Span,
        wave_origin: Time,
        room: &mut BookedRoom,
    ) {
        let (pod, earlier) = (&root.pods[index], self.pods[index]);
        if earlier.is_some_and(|cover| cover.span.end != interval.start) {
            self.lent.extend(kept_across_gap(root, pod, interval, room));
            return;
        }
        let had = earlier.map(|Cover { node, borrows_node, .. }| Taken { node, borrows_node });
        let Some(taken) = room.take(root, pod, had) else { return };
        let span = earlier.map_or(interval, |cover| cover.span.hull(interval));
        let node = match had {
            // The node of a later wave is not yet its booking's to release it to.
            Some(had) if pod.is_gated() => had.node,
            _ => had.and_then(|had| had.node).or(taken.node),
        };
        let has_node_from = match earlier.filter(|cover| cover.node.is_some()) {
            Some(cover) => cover.has_node_from,
            None if node.is_some() => interval.start,
            None => span.end,
        };
        self.pods[index] = Some(Cover {
            span,
            node,
            has_node_from,
            eviction_lead: eviction_lead(root, span, wave_origin),
            borrows_node: taken.borrows_node || had.is_some_and(|had| had.borrows_node),
        });
    }
}

/// `claimants`, beginning with the running pods for whose shape there is a wave at `time`. So one
/// that outlives its own wave takes only the room that those of the other waves leave.
fn own_shapes_first(
    root: &RootSnapshot<'_>,
    booking: &Booking<'_>,
    claimants: &[PodIx],
    time: Time,
) -> Vec<PodIx> {
    let mut ordered = claimants.to_vec();
    if ordered.len() < 2 {
        return ordered;
    }
    let mut shapes = Vec::<(Amounts, bool)>::new();
    for wave in &booking.info.waves {
        let (shape, is_current) = (root.resources.amounts(&wave.pod), wave.span.contains(time));
        match shapes.iter_mut().find(|(known, _)| *known == shape) {
            Some((_, has_wave)) => *has_wave |= is_current,
            None => shapes.push((shape, is_current)),
        }
    }
    let is_in_own_wave = |pod: &Pod<'_>| {
        let holds =
            |shape: &Amounts| pod.claim.as_ref().is_some_and(|claim| claim.named.fits(shape));
        let own = shapes
            .iter()
            .filter(|(shape, _)| holds(shape))
            .min_by_key(|(shape, _)| root.size(shape));
        pod.was_released_as_booked()
            && pod.info.deleted_by.is_none()
            && own.is_some_and(|(_, has_wave)| *has_wave)
    };
    if shapes.len() > 1 {
        ordered.sort_by_cached_key(|pod| !is_in_own_wave(&root.pods[*pod]));
    }
    ordered
}

/// A pod that runs on through a gap in its booking is covered again after it, so it is not in its way.
fn kept_across_gap(
    root: &RootSnapshot<'_>,
    pod: &Pod<'_>,
    interval: Span,
    room: &mut BookedRoom,
) -> Option<LentRoom> {
    let claim = pod
        .claim
        .as_ref()
        .filter(|_| pod.is_live() && !pod.off_pool && !pod.has_ended_by(interval.start))?;
    room.take(root, pod, None)?;
    Some(LentRoom {
        booking: claim.booking,
        span: interval,
        node: None,
        room: claim.named.clone(),
        shape: claim.named.clone(),
    })
}

/// For each booking, the pods that it may cover. One that is terminating gives way to its replacement.
fn claimants(root: &RootSnapshot<'_>) -> TiVec<BookingIx, Vec<PodIx>> {
    let mut claimants: TiVec<BookingIx, _> = ti_vec![Vec::new(); root.bookings.len()];
    for (index, pod) in root.pods.iter_enumerated() {
        let Some(booking) = pod.booking() else { continue };
        // With its node lost it may never finish terminating, and must not keep its replacement out.
        let is_lost = pod.off_pool && pod.termination != Termination::Running;
        if !is_lost && root.unnamed_device(index).is_none() {
            claimants[booking].push(index);
        }
    }
    for pods in &mut claimants {
        pods.sort_by_key(|pod| root.pods[*pod].info.deleted_by.is_some());
    }
    claimants
}

fn intervals(root: &RootSnapshot<'_>, booking: &Booking<'_>) -> Vec<Span> {
    let spans = booking.waves.iter().map(|wave| wave.span);
    let times: BTreeSet<_> = spans.flat_map(|span| [span.start.max(root.now), span.end]).collect();
    let mut intervals = Vec::new();
    for (&start, &end) in times.iter().zip(times.iter().skip(1)) {
        if start > root.end_of_lead_time() && intervals.len() >= MAX_INTERVALS {
            break;
        }
        intervals.push(Span::new(start, end));
    }
    intervals
}

fn eviction_lead(root: &RootSnapshot<'_>, covered: Span, wave_origin: Time) -> Seconds {
    if !covered.contains(root.now) {
        return root.spec.lead_time;
    }
    // A booking shorter than the lead time would otherwise be all shutdown.
    root.spec.lead_time.min((covered.end - wave_origin) / 2).max(1)
}
