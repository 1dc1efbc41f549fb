//! What one booking has in an interval, as its pods are matched to it and the rest is lent or kept.

use std::cmp::Reverse;

use typed_index_collections::TiVec;

use super::{
    amounts::Amounts,
    ids::NodeIx,
    snapshot::{Booking, Pod, RootSnapshot, Termination},
};
use crate::engine::{Allocation, NodeName, Time};

pub(super) struct BookedRoom {
    pub total: Amounts,
    /// What has been taken from `total`, but from no slot, by pods that are on other nodes.
    elsewhere: Amounts,
    slots: Vec<Slot>,
    /// Its room on nodes that are away, such as cordoned ones. Only a pod that is there can have it.
    away: Vec<(NodeName, Amounts)>,
    /// When the oldest of its waves began.
    began: Time,
    /// The waves that have ended since.
    ended: Vec<Allocation>,
}

/// The room of one wave, or of its part on one node.
struct Slot {
    node: Option<NodeIx>,
    shape: Amounts,
    count: u32,
    room: Amounts,
    /// When its wave ends.
    until: Time,
    /// Its wave has been under way for the booking's `lendAfter`.
    may_be_lent: bool,
    /// What its node has free without an eviction, if the room may have been lent.
    vacancy: Option<Vacancy>,
}

#[derive(Clone)]
pub(super) struct Vacancy {
    room: Amounts,
    /// A pod there is not going, though it has been told to.
    is_blocked: bool,
}

/// Where a pod's room was taken from.
#[derive(Clone, Copy)]
pub(super) struct Taken {
    pub node: Option<NodeIx>,
    pub borrows_node: bool,
}

/// What each node will have free once the pods that are on their way out have gone.
pub(super) fn vacancies(root: &RootSnapshot<'_>) -> TiVec<NodeIx, Vacancy> {
    let mut all: TiVec<NodeIx, _> = root
        .nodes
        .iter()
        .map(|node| Vacancy { room: node.usable_room(), is_blocked: false })
        .collect();
    for pod in root.pods.iter().filter(|pod| pod.termination != Termination::Terminating) {
        let Some(node) = pod.node else { continue };
        all[node].room -= &pod.cost;
        all[node].is_blocked |=
            pod.termination == Termination::Stuck || pod.history.recent_refusal(root.now).is_some();
    }
    all
}

impl Slot {
    /// Whether that is hard to do, and how much must be evicted to make room for `need`.
    fn cost_of_clearing(&self, root: &RootSnapshot<'_>, need: &Amounts) -> (bool, i128) {
        let Some(vacancy) = &self.vacancy else { return (false, 0) };
        let lacking = need.shortfall_in(&vacancy.room);
        (vacancy.is_blocked && lacking.any(), root.size(&lacking))
    }
}

impl BookedRoom {
    pub fn at(
        root: &RootSnapshot<'_>,
        booking: &Booking<'_>,
        time: Time,
        vacancy: impl Fn(NodeIx) -> Vacancy,
    ) -> Self {
        let zero = root.resources.zero();
        let mut room = Self {
            total: zero.clone(),
            elsewhere: zero,
            slots: Vec::new(),
            away: Vec::new(),
            began: time,
            ended: Vec::new(),
        };
        for wave in booking.info.waves.iter().filter(|wave| wave.span.contains(time)) {
            let shape = root.resources.amounts(&wave.pod);
            room.total += &shape.times(wave.count);
            room.began = room.began.min(wave.origin);
            let may_be_lent = booking.may_lend(wave, root.now);
            let slot = |node: Option<NodeIx>, count| Slot {
                room: shape.times(count),
                shape: shape.clone(),
                until: wave.span.end,
                vacancy: node.filter(|_| may_be_lent).map(&vacancy),
                node,
                count,
                may_be_lent,
            };
            if wave.nodes.is_empty() || !root.spec.names_nodes {
                room.slots.push(slot(None, wave.count));
                continue;
            }
            for (name, count) in &wave.nodes {
                match root.node(name) {
                    Some(node) => room.slots.push(slot(Some(node), *count)),
                    None => room.away.push((name.clone(), shape.times(*count))),
                }
            }
        }
        let waves = booking.info.waves.iter().chain(&booking.info.ended_waves);
        // A wave that has moved to other nodes is stored in parts.
        let goes_on = |part: &Allocation| {
            booking.info.waves.iter().any(|wave| {
                wave.span.contains(time)
                    && (&wave.request, wave.origin) == (&part.request, part.origin)
            })
        };
        let ended = waves
            .filter(|wave| room.began < wave.span.end && wave.span.end <= time && !goes_on(wave));
        room.ended = ended.cloned().collect();
        room
    }

    /// Whether the wave that the pod was released in has ended.
    fn is_left_over(&self, root: &RootSnapshot<'_>, pod: &Pod<'_>) -> bool {
        let Some(released) = pod.released_at() else { return false };
        let had_its_node = |wave: &Allocation| {
            pod.node.is_some_and(|node| wave.pods_on(&root.nodes[node].info.name) > 0)
        };
        released < self.began
            || self.ended.iter().any(|wave| wave.span.contains(released) && had_its_node(wave))
    }

    /// Whether the pod began as a borrower, on a node that has room left only in places of other
    /// sizes, while one of its own size is free on another node.
    pub fn would_take_unlike_place(&self, pod: &Pod<'_>) -> bool {
        let Some(claim) = pod.claim.as_ref().filter(|_| !pod.was_released_as_booked()) else {
            return false;
        };
        let open = || self.slots.iter().filter(|slot| claim.named.fits(&slot.room));
        let here = || open().filter(|slot| pod.node.is_some() && slot.node == pod.node);
        let is_its_size = |slot: &Slot| slot.shape == claim.named;
        here().next().is_some() && !here().any(is_its_size) && open().any(is_its_size)
    }

    /// `None` if there is no room for the pod. `earlier` is what it had up to this interval.
    pub fn take(
        &mut self,
        root: &RootSnapshot<'_>,
        pod: &Pod<'_>,
        earlier: Option<Taken>,
    ) -> Option<Taken> {
        let need = &pod.claim.as_ref()?.named;
        if !need.fits(&self.total) {
            return None;
        }
        if !need.any() {
            // Such as a launcher that asks for no GPU. It needs none of the booked nodes.
            return Some(Taken { node: None, borrows_node: false });
        }
        let is_its_place = |(node, room): &&mut (NodeName, Amounts)| {
            pod.info.node.as_ref() == Some(node) && need.fits(room)
        };
        if let Some((_, room)) = self.away.iter_mut().find(is_its_place) {
            *room -= need;
            self.total -= need;
            return Some(Taken { node: None, borrows_node: false });
        }
        let earlier_node = earlier.and_then(|earlier| earlier.node);
        let suits = |slot: &Slot| match (slot.node, pod.node.or(earlier_node)) {
            (Some(booked), Some(placed)) => booked == placed,
            (Some(booked), None) => pod.awaits_a_node() && pod.allows(root.nodes[booked].info),
            (None, _) => true,
        };
        // It keeps its cover if its booking has moved to other nodes, which will follow it back.
        // One that is left over from an earlier wave has no such right to its node.
        let is_placed = pod.was_released_as_booked()
            && (pod.is_bound() || pod.node.is_some())
            && !self.is_left_over(root, pod);
        // The smallest shape that holds it, so that a launcher takes no worker's place. Of those, one
        // on its node, and one that lasts, for it cannot change nodes once it runs.
        let best =
            self.slots.iter_mut().filter(|slot| suits(slot) && need.fits(&slot.room)).min_by_key(
                |slot| {
                    (
                        !need.fits(&slot.shape),
                        root.size(&slot.shape),
                        pod.node.is_some() && slot.node.is_none(),
                        slot.until <= root.end_of_lead_time(),
                        slot.cost_of_clearing(root, need),
                        Reverse(slot.until),
                        root.size(&slot.room),
                    )
                },
            );
        let taken = match best {
            Some(slot) => {
                slot.room -= need;
                if let Some(vacancy) = slot.vacancy.as_mut().filter(|_| pod.is_gated()) {
                    vacancy.room = (&vacancy.room - need).at_least_zero();
                }
                Taken { node: slot.node, borrows_node: false }
            }
            None if !root.spec.names_nodes => Taken { node: None, borrows_node: false },
            // Its place is to be cleared for the pod that replaces it.
            None if pod.info.deleted_by.is_some() => return None,
            None if is_placed => {
                self.elsewhere += need;
                Taken { node: None, borrows_node: false }
            }
            // Or it would count as borrowing its node for the whole of its cover.
            None if earlier.is_some_and(|earlier| !earlier.borrows_node)
                && pod.was_released_as_booked() =>
            {
                return None;
            }
            None if pod.node.is_some() => {
                self.elsewhere += need;
                Taken { node: None, borrows_node: true }
            }
            None => return None,
        };
        self.total -= need;
        Some(taken)
    }

    /// Takes up to `most` for lending, and gives each part with its node and its wave's shape. What
    /// is no whole pod goes first, and then the room that borrowers are in already.
    pub fn take_to_lend(
        &mut self,
        root: &RootSnapshot<'_>,
        most: &Amounts,
    ) -> Vec<(Option<NodeIx>, Amounts, Amounts)> {
        let mut left = most.zip(&self.total, i128::min);
        let mut slots: Vec<_> = self.slots.iter_mut().filter(|slot| slot.may_be_lent).collect();
        slots.sort_by_cached_key(|slot| {
            let (is_blocked, lacking) = slot.cost_of_clearing(root, &slot.room);
            (slot.shape.fits(&slot.room), !is_blocked, -lacking)
        });
        let mut lent = Vec::new();
        for slot in slots {
            let part = left.zip(&slot.room, i128::min);
            if part.any() {
                left -= &part;
                slot.room -= &part;
                self.total -= &part;
                lent.push((slot.node, part, slot.shape.clone()));
            }
        }
        lent
    }

    /// Takes as many whole pods of the booked shapes as it still holds, and gives them by node.
    pub fn take_whole_pods(&mut self) -> Vec<(Option<NodeIx>, Amounts, u32)> {
        let mut pods = Vec::new();
        for slot in &mut self.slots {
            let count =
                slot.shape.times_in(&self.total, slot.shape.times_in(&slot.room, slot.count));
            if count > 0 {
                let whole_pods = slot.shape.times(count);
                self.total -= &whole_pods;
                slot.room -= &whole_pods;
                pods.push((slot.node, slot.shape.clone(), count));
            }
        }
        pods
    }

    /// What is still left on named nodes.
    pub fn into_leftovers(mut self) -> Vec<(NodeIx, Amounts)> {
        self.total += &self.elsewhere;
        let mut leftovers = Vec::new();
        for slot in self.slots {
            let Some(node) = slot.node else { continue };
            let room = slot.room.zip(&self.total, i128::min);
            self.total -= &room;
            if room.any() {
                leftovers.push((node, room));
            }
        }
        leftovers
    }
}
