//! Which pods their bookings cover, from when to when, and what booked room is left unused.
//!
//! A booking's time is cut into intervals in which none of its waves starts or ends. In each, its
//! pods are matched in order to its slots. A pod's cover is one unbroken run of intervals.

use std::collections::BTreeSet;

use typed_index_collections::{TiVec, ti_vec};

use super::{
    amounts::Amounts,
    ids::{BookingIx, NodeIx, PodIx},
    snapshot::{Booking, Pod, RootSnapshot, Termination},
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
    pub leftovers: Vec<Leftover>,
}

/// A pod's place in its booking.
#[derive(Clone, Copy)]
pub(super) struct Cover {
    pub span: Span,
    /// The node that the booking has for it, if it names nodes.
    pub node: Option<NodeIx>,
    /// How long before its room is needed it may be evicted.
    pub eviction_lead: Seconds,
    /// It began as a borrower, on a node that the booking does not have for it. It counts
    /// against the booking's total, but only borrows the node.
    pub borrows_node: bool,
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

/// The room of one wave, or of its part on one node.
struct Slot {
    node: Option<NodeIx>,
    shape: Amounts,
    count: u32,
    room: Amounts,
}

/// What a booking has left in one interval, as its pods are matched to it.
struct BookedRoom {
    total: Amounts,
    /// What has been taken from `total`, but from no slot, by pods that are on other nodes.
    elsewhere: Amounts,
    slots: Vec<Slot>,
    /// When the oldest of its waves began.
    began: Time,
}

pub(super) fn cover(root: &RootSnapshot<'_>) -> Coverage {
    let mut coverage = Coverage {
        pods: ti_vec![None; root.pods.len()],
        unsuited: Vec::new(),
        unused: Vec::new(),
        leftovers: Vec::new(),
    };
    let claimants = claimants(root);
    for (index, booking) in root.bookings.iter_enumerated() {
        for interval in intervals(root, booking) {
            let Some(first_wave) = booking.waves_at(interval.start).next() else { continue };
            let mut room = booked_room(root, booking, interval.start);
            for &pod in &claimants[index] {
                let earlier = coverage.pods[pod];
                if earlier.is_some_and(|cover| cover.span.end != interval.start) {
                    continue;
                }
                let earlier_node = earlier.and_then(|cover| cover.node);
                let Some(taken) = take_room(root, &root.pods[pod], earlier, &mut room) else {
                    continue;
                };
                let span = earlier.map_or(interval, |cover| cover.span.hull(interval));
                let eviction_lead = eviction_lead(root, span, first_wave.span.start);
                let node = earlier_node.or(taken.node);
                let borrows_node =
                    taken.borrows_node || earlier.is_some_and(|cover| cover.borrows_node);
                coverage.pods[pod] = Some(Cover { span, node, eviction_lead, borrows_node });
            }
            if Some(interval.start) == booking.current_time(root.now) {
                let is_unsuited = |pod: &&PodIx| {
                    let has_room = root.pods[**pod]
                        .claim
                        .as_ref()
                        .is_some_and(|claim| claim.named.fits(&room.total));
                    coverage.pods[**pod].is_none() && root.pods[**pod].is_gated() && has_room
                };
                let unsuited: Vec<_> = claimants[index].iter().filter(is_unsuited).collect();
                coverage.unsuited.extend(unsuited);
            }
            coverage.unused.extend(take_unused_slots(index, interval, &mut room));
            coverage.leftovers.extend(leftovers(interval, room));
        }
    }
    coverage.unsuited.sort_unstable();
    coverage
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

fn booked_room(root: &RootSnapshot<'_>, booking: &Booking<'_>, time: Time) -> BookedRoom {
    let zero = root.resources.zero();
    let mut room =
        BookedRoom { total: zero.clone(), elsewhere: zero, slots: Vec::new(), began: time };
    for wave in booking.info.waves.iter().filter(|wave| wave.span.contains(time)) {
        let shape = root.resources.amounts(&wave.pod);
        room.total += &shape.times(wave.count);
        room.began = room.began.min(wave.origin);
        let slot =
            |node, count| Slot { room: shape.times(count), shape: shape.clone(), node, count };
        if wave.nodes.is_empty() || !root.spec.names_nodes {
            room.slots.push(slot(None, wave.count));
            continue;
        }
        for (name, count) in &wave.nodes {
            if let Some(node) = root.node(name) {
                room.slots.push(slot(Some(node), *count));
            }
        }
    }
    room
}

/// Where a pod's room was taken from.
struct Taken {
    node: Option<NodeIx>,
    borrows_node: bool,
}

/// `None` if there is no room for the pod. `earlier` is its cover up to this interval.
fn take_room(
    root: &RootSnapshot<'_>,
    pod: &Pod<'_>,
    earlier: Option<Cover>,
    room: &mut BookedRoom,
) -> Option<Taken> {
    let need = &pod.claim.as_ref()?.named;
    if !need.fits(&room.total) {
        return None;
    }
    if !need.any() {
        // Such as a launcher that asks for no GPU. It needs none of the booked nodes.
        return Some(Taken { node: None, borrows_node: false });
    }
    let earlier_node = earlier.and_then(|cover| cover.node);
    let suits = |slot: &Slot| match (slot.node, pod.node.or(earlier_node)) {
        (Some(booked), Some(placed)) => booked == placed,
        (Some(booked), None) => pod.is_gated() && pod.allows(root.nodes[booked].info),
        (None, _) => true,
    };
    // The smallest shape that holds it, so that a launcher takes no worker's place.
    let best =
        room.slots.iter_mut().filter(|slot| suits(slot) && need.fits(&slot.room)).min_by_key(
            |slot| (!need.fits(&slot.shape), root.size(&slot.shape), root.size(&slot.room)),
        );
    // It keeps its cover if its booking has moved to other nodes, which will follow it back.
    // One that is left over from an earlier wave has no such right to its node.
    let is_placed = pod.was_released_as_booked()
        && (pod.is_bound() || pod.node.is_some())
        && pod.released_at().is_none_or(|time| time >= room.began);
    let taken = match best {
        Some(slot) => {
            slot.room -= need;
            Taken { node: slot.node, borrows_node: false }
        }
        None if !root.spec.names_nodes => Taken { node: None, borrows_node: false },
        None if is_placed => {
            room.elsewhere += need;
            Taken { node: None, borrows_node: false }
        }
        // Or it would count as borrowing its node for the whole of its cover.
        None if earlier.is_some_and(|cover| !cover.borrows_node)
            && pod.was_released_as_booked() =>
        {
            return None;
        }
        None if pod.node.is_some() => {
            room.elsewhere += need;
            Taken { node: None, borrows_node: true }
        }
        None => return None,
    };
    room.total -= need;
    Some(taken)
}

fn eviction_lead(root: &RootSnapshot<'_>, covered: Span, wave_start: Time) -> Seconds {
    if !covered.contains(root.now) {
        return root.spec.lead_time;
    }
    // A booking shorter than the lead time would otherwise be all shutdown.
    root.spec.lead_time.min((covered.end - wave_start) / 2).max(1)
}

/// Takes as many whole pods of the booked shapes as `room` still holds.
fn take_unused_slots(booking: BookingIx, span: Span, room: &mut BookedRoom) -> Vec<UnusedSlot> {
    let mut unused = Vec::new();
    for slot in &mut room.slots {
        let count = slot.shape.times_in(&room.total, slot.shape.times_in(&slot.room, slot.count));
        if count > 0 {
            let whole_pods = slot.shape.times(count);
            room.total -= &whole_pods;
            slot.room -= &whole_pods;
            let shape = slot.shape.clone();
            unused.push(UnusedSlot { booking, span, node: slot.node, shape, count });
        }
    }
    unused
}

fn leftovers(
    span: Span,
    BookedRoom { mut total, elsewhere, slots, .. }: BookedRoom,
) -> Vec<Leftover> {
    total += &elsewhere;
    let mut leftovers = Vec::new();
    for slot in slots {
        let Some(node) = slot.node else { continue };
        let room = slot.room.zip(&total, i128::min);
        total -= &room;
        if room.any() {
            leftovers.push(Leftover { span, node, room });
        }
    }
    leftovers
}
