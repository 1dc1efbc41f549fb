//! Placing the new version of a demand that has already begun.
//!
//! What has been used stays as it was. A running wave keeps its start and takes the new size and
//! length from now on; a finished one is not booked again; the rest is placed afresh.

use std::collections::BTreeMap;

use super::{
    arrange::{arrange, waves},
    placer::Placer,
};
use crate::engine::{
    ALWAYS, Allocation, Arrangement, Demand, PodSet, Preference, Span, Time, Window, extent,
};

/// What becomes of a wave that is over, and whose request is now longer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EndedWaves {
    StayOver,
    /// Its pods are still there, so it carries on from now.
    CarryOn,
}

pub(super) fn resume(
    placer: &mut Placer<'_>,
    demand: &Demand,
    until: Time,
    old: &[Allocation],
    ended: EndedWaves,
) -> Option<()> {
    let now = placer.now;
    placer
        .progress
        .placed
        .extend(old.iter().filter_map(|part| part.within(Span::new(ALWAYS.start, now))));

    let (mut running, mut unfinished, mut fresh) = (Vec::new(), Vec::new(), Vec::new());
    for pod_set in &demand.pod_sets {
        let begun =
            old.iter().filter(|part| part.request == pod_set.name && part.span.start <= now);
        // Parts are in order of time, so each wave is left with its latest.
        let latest: BTreeMap<_, _> = begun.map(|part| (part.origin, part)).collect();
        let mut left = pod_set.gangs;
        for wave in latest.values() {
            let gangs = wave.count.div_ceil(pod_set.gang_size).min(left);
            left -= gangs;
            let carries_on = ended == EndedWaves::CarryOn && wave.origin + pod_set.duration > now;
            if (wave.span.end > now || carries_on) && gangs > 0 {
                let nodes = if placer.pool.is_some() { wave.nodes.to_vec() } else { Vec::new() };
                running.push(pod_set.wave(wave.origin, gangs).with_nodes(nodes));
            }
        }
        if latest.is_empty() {
            fresh.push(pod_set.clone());
        } else if left > 0 {
            unfinished.push(PodSet { gangs: left, ..pod_set.clone() });
        }
    }
    if demand.arrangement == Arrangement::Any && fresh.len() < demand.pod_sets.len() {
        fresh.clear();
    }

    if !running.is_empty() {
        // Their times are absolute, so they are a shape that starts at 0.
        placer.slide(&running, Window::pinned(0, until), Preference::Earliest)?;
        placer.place_at(&running, 0);
    }
    for pod_set in &unfinished {
        waves(placer, pod_set, Window::free(now, until), Preference::Earliest)?;
    }
    if fresh.is_empty() {
        return Some(());
    }
    let began = old.iter().map(|part| part.origin).min().unwrap_or(now);
    let reached = extent(&placer.progress.placed).map_or(now, |span| span.end.max(now));
    let window = match demand.arrangement {
        Arrangement::Together | Arrangement::Any => Window::pinned(began, until),
        Arrangement::Independent => Window::free(now, until),
        Arrangement::Ordered => Window::free(reached, until),
        Arrangement::OrderedNoGap => Window::pinned(reached, until),
    };
    arrange(placer, &Demand { pod_sets: fresh, ..*demand }, window)
}
