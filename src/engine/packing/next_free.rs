//! When the nodes could first hold some waves that slide forward in time.

use super::{Node, NodeLoads, NodePool};
use crate::engine::{ALWAYS, Allocation, NEVER, Seconds, Time};

/// For each wave and node, a time before which the node has no room for it. With these, a slide
/// walks each node's timeline once. They hold only while the loads stay as they are.
#[derive(Default)]
pub(in crate::engine) struct NextFree(Vec<Vec<Time>>);

/// How far some waves must at least be delayed.
pub(in crate::engine) struct Delays {
    /// For each wave to find its nodes, were it alone.
    pub each_alone: Seconds,
    /// For any wave to find room for one more pod. Known only if `each_alone` is 0.
    pub any_gain: Seconds,
}

/// The soonest that a node may have room for one more pod of a wave.
struct Gain<'a> {
    at: Time,
    node: &'a Node,
    slots_before: u32,
}

impl NextFree {
    pub fn is_begun(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn delays(
        &mut self,
        pool: &NodePool,
        loads: &mut NodeLoads,
        waves: &[Allocation],
        steps: &mut u64,
    ) -> Delays {
        self.0.resize_with(waves.len(), || vec![ALWAYS.start; pool.nodes.len()]);
        let (mut each_alone, mut any_gain) = (0, NEVER);
        for (wave, known) in waves.iter().zip(&mut self.0) {
            let (needs, start, length) =
                (loads.needs(&wave.pod), wave.span.start, wave.span.length());
            let (mut missing, mut gains) = (wave.count, Vec::new());
            // Only the soonest can matter, and each is good for one pod at least.
            let (wanted, mut too_late) = (wave.count as usize, NEVER);
            *steps += pool.nodes.len() as u64 / 16;
            let busy = loads.busy_bits(&needs, 0, start);
            for node in pool.candidates(&wave.request) {
                let known = &mut known[node.index];
                if *known <= start {
                    *known = busy.next_free(node.row, length);
                }
                let (mut slots, mut next) = (0, *known);
                if next <= start {
                    *steps += 2;
                    *known = if pool.admits(&wave.request, node) {
                        loads.next_free(node, &needs, 1, start, length)
                    } else {
                        NEVER
                    };
                    next = *known;
                }
                if next <= start {
                    *steps += 4;
                    slots = loads.free_slots(node, &needs, wave.span);
                    missing = missing.saturating_sub(slots);
                    if missing == 0 && waves.len() == 1 && pool.colocation.is_none() {
                        return Delays { each_alone: 0, any_gain: 1 };
                    }
                    next = loads.next_free(node, &needs, slots.saturating_add(1), start, length);
                }
                if next < too_late {
                    gains.push(Gain { at: next, node, slots_before: slots });
                    if gains.len() > 2 * wanted + 16 {
                        too_late = gains.select_nth_unstable_by_key(wanted, |gain| gain.at).1.at;
                        gains.truncate(wanted);
                    }
                }
            }
            gains.sort_unstable_by_key(|gain| gain.at);
            any_gain = any_gain.min(gains.first().map_or(NEVER, |gain| gain.at - start));
            if missing > 0 {
                // Even if each node emptied entirely as soon as it had room for one more pod.
                let enough = gains.iter().find(|gain| {
                    let when_idle = loads.slots_when_idle(gain.node, &needs);
                    missing =
                        missing.saturating_sub(when_idle.saturating_sub(gain.slots_before).max(1));
                    missing == 0
                });
                each_alone = each_alone.max(enough.map_or(NEVER, |gain| gain.at - start));
            }
        }
        Delays { each_alone, any_gain: any_gain.max(1) }
    }
}
