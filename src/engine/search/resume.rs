//! Placing the new version of a job that has already begun.
//!
//! What has been used stays as it was. A running wave keeps its start and takes the new size and
//! length from now on; a finished one is not booked again; the rest is placed afresh.

use std::collections::BTreeMap;

use super::{Search, SearchError};
use crate::engine::{
    ALWAYS, Allocation, Arrangement, Demand, PodSet, Preference, Span, Time, Window, extent,
};

impl Search<'_> {
    /// Places `demand` to end by `until`, carrying on from the allocations `old`.
    pub fn resume(
        &mut self,
        demand: &Demand,
        until: Time,
        old: &[Allocation],
    ) -> Result<(), SearchError> {
        self.conclude(|search| search.carry_on(demand, until, old))
    }

    fn carry_on(&mut self, demand: &Demand, until: Time, old: &[Allocation]) -> Option<()> {
        let now = self.now;
        self.keep(old.iter().filter_map(|part| part.within(Span::new(ALWAYS.start, now))));

        let (mut running, mut unfinished, mut fresh) = (Vec::new(), Vec::new(), Vec::new());
        for pod_set in &demand.pod_sets {
            let begun =
                old.iter().filter(|part| part.request == pod_set.name && part.span.start <= now);
            // Parts are in order of time, so each wave is left with its latest.
            let waves: BTreeMap<_, _> = begun.map(|part| (part.origin, part)).collect();
            let mut left = pod_set.gangs;
            for wave in waves.values() {
                let gangs = wave.count.div_ceil(pod_set.gang_size).min(left);
                left -= gangs;
                if wave.span.end > now && gangs > 0 {
                    let seats = self.pool.map(|_| wave.nodes.clone()).unwrap_or_default();
                    running.push(pod_set.wave(wave.origin, gangs).with_nodes(seats));
                }
            }
            match (waves.is_empty(), left) {
                (true, _) => fresh.push(pod_set.clone()),
                (false, 0) => {}
                (false, gangs) => unfinished.push(PodSet { gangs, ..pod_set.clone() }),
            }
        }
        if demand.arrangement == Arrangement::Any && fresh.len() < demand.pod_sets.len() {
            fresh.clear();
        }

        if !running.is_empty() {
            // Their times are absolute, so they are a shape that starts at 0.
            self.slide(&running, Window::pinned(0, until), Preference::Earliest)?;
            self.hold(&running, 0);
        }
        for pod_set in &unfinished {
            self.waves(pod_set, Window::free(now, until), Preference::Earliest)?;
        }
        if fresh.is_empty() {
            return Some(());
        }
        let began = old.iter().map(|part| part.origin).min().unwrap_or(now);
        let reached = extent(&self.placed).map_or(now, |span| span.end.max(now));
        let window = match demand.arrangement {
            Arrangement::Together | Arrangement::Any => Window::pinned(began, until),
            Arrangement::Independent => Window::free(now, until),
            Arrangement::Ordered => Window::free(reached, until),
            Arrangement::OrderedNoGap => Window::pinned(reached, until),
        };
        self.arrange(&Demand { pod_sets: fresh, ..*demand }, window)
    }
}
