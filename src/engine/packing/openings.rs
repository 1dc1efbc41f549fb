//! When the nodes could first hold some waves that slide forward in time.

use super::{NodeLoads, NodePool};
use crate::engine::{ALWAYS, Allocation, NEVER, Seconds, Time};

/// For each wave and node, a time before which the node has no seat for it. With these, a slide
/// walks each node's timeline once. They hold only while the loads stay as they are.
#[derive(Default)]
pub(in crate::engine) struct Openings(Vec<Vec<Time>>);

impl Openings {
    pub fn is_begun(&self) -> bool {
        !self.0.is_empty()
    }

    /// How far `waves` must at least be delayed for each to find its seats, were it alone; and for
    /// any of them to find one seat more. The second is known only if the first is 0.
    pub fn delays(
        &mut self,
        pool: &NodePool,
        loads: &mut NodeLoads,
        waves: &[Allocation],
        steps: &mut u64,
    ) -> (Seconds, Seconds) {
        self.0.resize_with(waves.len(), || vec![ALWAYS.start; pool.nodes.len()]);
        let (mut each_alone, mut any_gain) = (0, NEVER);
        for (wave, known) in waves.iter().zip(&mut self.0) {
            let (needs, start, length) =
                (loads.needs(&wave.pod), wave.span.start, wave.span.length());
            let (mut missing, mut gains) = (wave.count, Vec::new());
            // Only the soonest can matter, and each is good for one seat at least.
            let (wanted, mut too_late) = (wave.count as usize, NEVER);
            *steps += pool.nodes.len() as u64 / 16;
            let mesh = loads.mesh(&needs, 0, start);
            for (node, known) in pool.nodes.iter().zip(known) {
                if *known <= start {
                    *known = mesh.opening(node.row, length);
                }
                let (mut seats, mut next) = (0, *known);
                if next <= start {
                    *steps += 2;
                    *known = match pool.admits(&wave.request, node) {
                        true => loads.opening(node, &needs, 1, start, length),
                        false => NEVER,
                    };
                    next = *known;
                }
                if next <= start {
                    seats = loads.seats(node, &needs, wave.span);
                    missing = missing.saturating_sub(seats);
                    if missing == 0 && waves.len() == 1 {
                        return (0, 1);
                    }
                    next = loads.opening(node, &needs, seats.saturating_add(1), start, length);
                }
                if next < too_late {
                    gains.push((next, node, seats));
                    if gains.len() > 2 * wanted + 16 {
                        too_late = gains.select_nth_unstable_by_key(wanted, |gain| gain.0).1.0;
                        gains.truncate(wanted);
                    }
                }
            }
            gains.sort_unstable_by_key(|gain| gain.0);
            any_gain = any_gain.min(gains.first().map_or(NEVER, |gain| gain.0 - start));
            if missing > 0 {
                // Even if each node emptied entirely as soon as it had one seat more.
                let enough = gains.iter().find(|(_, node, seats)| {
                    let gain = loads.seats_when_idle(node, &needs).saturating_sub(*seats);
                    missing = missing.saturating_sub(gain.max(1));
                    missing == 0
                });
                each_alone = each_alone.max(enough.map_or(NEVER, |gain| gain.0 - start));
            }
        }
        (each_alone, any_gain.max(1))
    }
}
