//! Seating pods in their bookings: who is covered, from when to when, and what is left vacant.

use std::collections::BTreeSet;

use super::{
    ActionKind, Rulings,
    amounts::Amounts,
    scene::{Fate, SLOTS, Scene},
};
use crate::engine::{Name, Span, Time, Unit};

/// Of one booking in one pass. A pod's shelter is seen to end there, and grows as time passes.
const MAX_STRETCHES: usize = 32;

/// UpcomingBooking room that no pod has taken.
pub(super) struct Vacancy {
    pub span: Span,
    pub node: Option<usize>,
    pub shape: Amounts,
    /// 0 if it is what pods that are smaller than booked leave over. It is not lent, but nothing
    /// is evicted for it.
    pub count: u32,
}

/// The room of one wave, or of its part on one node.
struct Row {
    node: Option<usize>,
    shape: Amounts,
    count: u32,
    room: Amounts,
}

impl Scene<'_> {
    pub fn seat(&mut self) {
        let mut guests = vec![Vec::new(); self.bookings.len()];
        for index in 0..self.pods.len() {
            let pod = &self.pods[index];
            let Some(booking) = pod.booking else { continue };
            // With its node lost it may never finish terminating, and must not keep its replacement out.
            let lost = pod.astray && pod.fate != Fate::Stays;
            let extra = pod.cost.zip(&self.bookings[booking].named, |n, named| n * (1 - named));
            self.pods[index].extra = extra;
            if !lost && self.unnamed_device(index).is_none() {
                guests[booking].push(index);
            }
        }
        for (booking, guests) in guests.iter().enumerate() {
            let spans = self.bookings[booking].waves.iter().map(|(span, _)| span);
            let times = spans.flat_map(|span| [span.start.max(self.now), span.end]);
            let times: Vec<_> = times.collect::<BTreeSet<_>>().into_iter().collect();
            for pair in times.windows(2).take(MAX_STRETCHES) {
                self.seat_during(booking, guests, Span::new(pair[0], pair[1]));
            }
        }
    }

    /// A device that the pod asks for and its booking does not. CPU and memory may go unnamed, but
    /// a booking of one CPU must not bring eight GPUs with it.
    pub fn unnamed_device(&self, pod: usize) -> Option<&Name> {
        let mut extras = self.kinds.iter().zip(self.pods[pod].extra.iter());
        let is_device = |kind: &Name| Unit::of(kind) == Unit::Devices && **kind != *SLOTS;
        extras.find(|(kind, n)| *n > 0 && is_device(kind)).map(|(kind, _)| kind)
    }

    fn rows(&self, booking: usize, time: Time) -> Vec<Row> {
        let waves = self.bookings[booking].booked.waves.iter();
        let mut rows = Vec::new();
        for wave in waves.filter(|wave| wave.span.contains(time)) {
            let shape = self.amounts(&wave.pod);
            let row =
                |node, count| Row { room: shape.times(count), shape: shape.clone(), node, count };
            if wave.nodes.is_empty() || !self.root.names_nodes {
                rows.push(row(None, wave.count));
            } else {
                let seats = wave.nodes.iter();
                rows.extend(
                    seats.filter_map(|(name, count)| Some(row(Some(self.node(name)?), *count))),
                );
            }
        }
        rows
    }

    fn seat_during(&mut self, booking: usize, guests: &[usize], span: Span) {
        let (mut left, mut began) = (self.zero(), None);
        for (wave, total) in &self.bookings[booking].waves {
            if wave.contains(span.start) {
                left += total;
                began = began.or(Some(wave.start));
            }
        }
        let Some(began) = began else { return };
        let mut rows = self.rows(booking, span.start);
        for &index in guests {
            let pod = &self.pods[index];
            let need = &pod.cost - &pod.extra;
            if !(pod.shelter.is_empty() || pod.shelter.end == span.start) || !need.fits(&left) {
                continue;
            }
            let suits = |row: &Row| match (row.node, pod.node) {
                (Some(own), Some(node)) => own == node,
                (Some(own), None) => pod.held && pod.allows(&self.nodes[own]),
                (None, _) => true,
            };
            // The smallest shape that holds it, so that a launcher takes no worker's place.
            let row = rows.iter_mut().filter(|row| suits(row) && need.fits(&row.room)).min_by_key(
                |row| {
                    (
                        !need.fits(&row.shape),
                        row.shape.size(&self.whole),
                        row.room.size(&self.whole),
                    )
                },
            );
            // One that is already running keeps its cover if its booking has moved to other nodes.
            let settled = pod.is_bound() && pod.tracked.stamp().is_some_and(|stamp| stamp.booked);
            let node = match row {
                Some(row) => {
                    row.room -= &need;
                    row.node
                }
                None if settled || !self.root.names_nodes => None,
                None => continue,
            };
            left -= &need;
            let pod = &mut self.pods[index];
            pod.node = pod.node.or(node);
            pod.shelter = if pod.shelter.is_empty() { span } else { pod.shelter.hull(span) };
            if pod.shelter.contains(self.now) {
                // A booking shorter than the lead time would otherwise be all shutdown.
                pod.notice = self.root.lead_time.min((span.end - began) / 2).max(1);
            }
        }
        let vacancies = &mut self.bookings[booking].vacancies;
        for row in &mut rows {
            let count = row.shape.times_in(&left, row.shape.times_in(&row.room, row.count));
            let taken = row.shape.times(count);
            left -= &taken;
            row.room -= &taken;
            if count > 0 {
                vacancies.push(Vacancy { span, node: row.node, shape: row.shape.clone(), count });
            }
        }
        for row in rows.iter().filter(|row| row.node.is_some()) {
            let shape = row.room.zip(&left, i128::min);
            left -= &shape;
            if shape.any() {
                vacancies.push(Vacancy { span, node: row.node, shape, count: 0 });
            }
        }
    }

    /// Node affinity cannot be changed, so a pod that is steered to a node which its booking has
    /// left could never start. Its controller makes another, which goes to the new node.
    pub fn recall_misdirected(&mut self, rulings: &mut Rulings) {
        if !self.root.names_nodes {
            return;
        }
        for pod in &mut self.pods {
            let stamp = pod.tracked.stamp().filter(|stamp| stamp.booked);
            let (Some(node), Some(booking)) = (stamp.and_then(|s| s.node.as_ref()), pod.booking)
            else {
                continue;
            };
            let waves = self.bookings[booking].booked.waves.iter();
            let waves = waves.filter(|wave| wave.span.contains(self.now));
            let mut seats = waves.flat_map(|wave| wave.nodes.iter()).peekable();
            let moved = seats.peek().is_some() && seats.all(|(own, _)| own != node);
            if moved
                && !pod.is_bound()
                && pod.fate == Fate::Stays
                && pod.tracked.is_at_rest(self.now)
            {
                pod.fate = Fate::Leaving;
                let why = format!(
                    "its booking has moved off node {node}, to which it was steered; a new pod goes to the new node"
                );
                rulings.evictions.push((
                    pod.uid(),
                    ActionKind::Evict { grace: pod.tracked.facts.grace, ignore_pdb: false, why },
                ));
            }
        }
    }
}
