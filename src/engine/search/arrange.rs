//! How each arrangement of demands is placed.
//!
//! With one gang for each demand, all but `Independent` are exact: `Together` and `OrderedNoGap`
//! are one rigid shape, and an `Ordered` stage loses nothing by going first. The waves of one
//! demand are greedy, which is exact too, since its gangs are alike, unless an average limits them.
//! Waves that compete or may leave no gap, and `Independent`, are heuristics.

use super::{MAX_WAVES, Search, latest};
use crate::engine::{
    Allocation, Arrangement, Demand, NEVER, PodSet,
    Preference::{self, Earliest, Latest},
    Seconds, Span, Time, Window, extent,
};

/// How often waves without gaps are begun afresh before the search settles for whole stages.
const MAX_RESTARTS: usize = 64;

impl Search<'_> {
    pub(super) fn arrange(&mut self, demand: &Demand, window: Window) -> Option<()> {
        let preference = if window.pinned { Earliest } else { demand.preference };
        let pod_sets = &demand.pod_sets[..];
        match demand.arrangement {
            Arrangement::Any => pod_sets
                .iter()
                .find_map(|pod_set| {
                    let over = window.pinned && window.from + pod_set.duration <= self.now;
                    self.attempt(|search| {
                        (!over).then(|| search.waves(pod_set, window, preference))?
                    })
                })
                .map(drop),
            Arrangement::OrderedNoGap => self.without_gaps(pod_sets, window, preference),
            _ if pod_sets.len() == 1 => self.ordered(pod_sets, window, preference),
            Arrangement::Ordered => self.ordered(pod_sets, window, preference),
            Arrangement::Independent if !window.pinned => {
                self.independent(pod_sets, window, preference)
            }
            Arrangement::Independent | Arrangement::Together => {
                self.together(pod_sets, window, preference)
            }
        }
    }

    /// Places every gang of `pod_set`, as many at a time as fit. Gives the time that they span.
    pub(super) fn waves(
        &mut self,
        pod_set: &PodSet,
        window: Window,
        preference: Preference,
    ) -> Option<Span> {
        self.more_waves(pod_set, pod_set.gangs, MAX_WAVES, window, preference)
    }

    fn more_waves(
        &mut self,
        pod_set: &PodSet,
        mut gangs: u32,
        allowed: u32,
        mut window: Window,
        preference: Preference,
    ) -> Option<Span> {
        let mut spanned = None;
        for waves_left in (1..=allowed).rev() {
            if gangs == 0 {
                break;
            }
            let least = gangs.div_ceil(waves_left);
            let start = self.slide(&[pod_set.wave(0, least)], window, preference)?;
            gangs -= self.hold_most(pod_set, start, least, gangs);
            let wave = Span::new(start, start + pod_set.duration);
            spanned = Some(spanned.map_or(wave, |spanned| wave.hull(spanned)));
            window = match preference {
                Earliest => Window::free(start, window.until),
                Latest => Window::free(window.from, wave.end),
            };
        }
        spanned
    }

    /// Holds as many gangs at `start` as fit, given that `least` do.
    fn hold_most(&mut self, pod_set: &PodSet, start: Time, mut least: u32, mut most: u32) -> u32 {
        let mut trial = most;
        while least < most {
            match self.fits_at(&[pod_set.wave(0, trial)], start) {
                true => least = trial,
                false => most = trial - 1,
            }
            trial = least.midpoint(most + 1);
        }
        self.hold(&[pod_set.wave(0, least)], start);
        least
    }

    fn rigid(
        &mut self,
        shape: &[Allocation],
        window: Window,
        preference: Preference,
    ) -> Option<()> {
        let start = self.slide(shape, window, preference)?;
        self.hold(shape, start);
        Some(())
    }

    fn ordered(
        &mut self,
        pod_sets: &[PodSet],
        mut window: Window,
        preference: Preference,
    ) -> Option<()> {
        let mut to_come: Seconds = pod_sets.iter().map(|pod_set| pod_set.duration).sum();
        let mut stages: Vec<_> = pod_sets.iter().collect();
        if preference == Latest {
            stages.reverse();
        }
        for pod_set in stages {
            // Leaving time for the other stages makes the stage that is too late the one to fail.
            to_come -= pod_set.duration;
            window = match preference {
                Earliest => {
                    let span =
                        self.waves(pod_set, window.ending_by(window.until - to_come), Earliest)?;
                    Window::free(span.end, window.until)
                }
                Latest => {
                    let from = window.from.max(self.now) + to_come;
                    let span = self.waves(pod_set, Window::free(from, window.until), Latest)?;
                    Window::free(window.from, span.start)
                }
            };
        }
        Some(())
    }

    /// Whichever demand finds no room goes first in the next round.
    fn independent(
        &mut self,
        pod_sets: &[PodSet],
        window: Window,
        preference: Preference,
    ) -> Option<()> {
        for preference in directions(window, preference) {
            let listed: Vec<_> = pod_sets.iter().collect();
            for mut order in [listed.clone(), listed.into_iter().rev().collect()] {
                for _ in 0..2 * pod_sets.len() {
                    let mark = self.placed.len();
                    let unplaced =
                        |pod_set: &&PodSet| self.waves(pod_set, window, preference).is_none();
                    let Some(stuck) = order.iter().position(unplaced) else {
                        return Some(());
                    };
                    self.take_back(mark);
                    if stuck == 0 {
                        return None;
                    }
                    order[..=stuck].rotate_right(1);
                }
            }
        }
        None
    }

    fn together(
        &mut self,
        pod_sets: &[PodSet],
        window: Window,
        preference: Preference,
    ) -> Option<()> {
        let whole: Vec<_> = pod_sets.iter().map(|pod_set| pod_set.wave(0, pod_set.gangs)).collect();
        let longest = extent(&whole)?.end;
        self.in_waves_or_whole(pod_sets, &whole, window, preference, |search| {
            let reversed: Vec<_> = pod_sets.iter().rev().cloned().collect();
            let starting = |search: &mut Self, from: Time| {
                [pod_sets, &reversed].into_iter().find_map(|order| {
                    search.attempt(|search| search.shared_start(order, Window { from, ..window }))
                })
            };
            let mark = search.placed.len();
            let from = match preference {
                Earliest => window.from,
                Latest => {
                    let first = window.from.max(search.now);
                    latest(first, window.until - longest, |from, to| {
                        let start = starting(search, from);
                        search.take_back(mark);
                        start.filter(|start| *start <= to)
                    })?
                }
            };
            starting(search, from).map(drop)
        })
    }

    /// Begins every demand at the first time that holds one gang of each, and gives that time.
    fn shared_start(&mut self, pod_sets: &[PodSet], window: Window) -> Option<Time> {
        let mut first: Vec<_> = pod_sets.iter().map(|pod_set| pod_set.wave(0, 1)).collect();
        let start = self.slide(&first, window, Earliest)?;
        // Each first wave grows in turn, beside one gang of each that is still to grow.
        let mark = self.placed.len();
        for (index, pod_set) in pod_sets.iter().enumerate() {
            self.take_back(mark);
            first.remove(index);
            self.hold(&first, start);
            let gangs = self.hold_most(pod_set, start, 1, pod_set.gangs);
            first.insert(index, pod_set.wave(0, gangs));
        }
        let later = Window::free(start, window.until);
        for (pod_set, wave) in pod_sets.iter().zip(first) {
            let gangs = pod_set.gangs - wave.count / pod_set.gang_size;
            if gangs > 0 {
                self.more_waves(pod_set, gangs, MAX_WAVES - 1, later, Earliest)?;
            }
        }
        Some(start)
    }

    fn without_gaps(
        &mut self,
        pod_sets: &[PodSet],
        window: Window,
        preference: Preference,
    ) -> Option<()> {
        let mut whole = Vec::<Allocation>::new();
        for pod_set in pod_sets {
            whole.push(pod_set.wave(whole.last().map_or(0, |stage| stage.span.end), pod_set.gangs));
        }
        self.in_waves_or_whole(pod_sets, &whole, window, preference, |search| {
            directions(window, preference).find_map(|direction| {
                search.attempt(|search| search.unbroken(pod_sets, window, direction))
            })
        })
    }

    /// Places the stages in order from one end of the window. While that leaves a gap, it begins
    /// again further in, by as much as would close the gap.
    fn unbroken(
        &mut self,
        pod_sets: &[PodSet],
        mut window: Window,
        direction: Preference,
    ) -> Option<()> {
        for _ in 0..MAX_RESTARTS {
            let mark = self.placed.len();
            self.ordered(pod_sets, window, direction)?;
            let gaps = gaps(&self.placed[mark..]);
            let (Some(first), Some(last)) = (gaps.first(), gaps.last()) else {
                return Some(());
            };
            let spanned = extent(&self.take_back(mark))?;
            match direction {
                _ if window.pinned => break,
                Earliest => window.from = spanned.start + first,
                Latest => window.until = spanned.end - last,
            }
        }
        None
    }

    /// Tries `in_waves`, and also every demand as one gang in the shape `whole`. Keeps whichever
    /// ends sooner or, for `Latest`, starts later.
    fn in_waves_or_whole(
        &mut self,
        pod_sets: &[PodSet],
        whole: &[Allocation],
        window: Window,
        preference: Preference,
        in_waves: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<()> {
        if pod_sets.iter().all(|pod_set| pod_set.gangs == 1) {
            return self.rigid(whole, window, preference);
        }
        let mark = self.placed.len();
        let waved = self.attempt(in_waves).map(|()| self.take_back(mark));
        let whole = self.rigid(whole, window, preference);
        let whole = whole.map(|()| self.take_back(mark));
        let best = whole.into_iter().chain(waved).min_by_key(|placement| {
            extent(placement).map(|span| match preference {
                Earliest => span.end,
                Latest => -span.start,
            })
        })?;
        self.placed.extend(best);
        Some(())
    }
}

/// The ends of `window` that a heuristic can work from, the preferred one first.
fn directions(window: Window, preference: Preference) -> impl Iterator<Item = Preference> {
    let opposite = match preference {
        Earliest => Latest,
        Latest => Earliest,
    };
    let has_two_ends = window.until < NEVER && !window.pinned;
    std::iter::once(preference).chain(has_two_ends.then_some(opposite))
}

/// The length of each stretch between `waves` in which none of them runs, in order.
fn gaps(waves: &[Allocation]) -> Vec<Seconds> {
    let mut spans: Vec<_> = waves.iter().map(|wave| wave.span).collect();
    spans.sort_unstable();
    let mut reached = spans.first().map_or(0, |span| span.start);
    let idle = spans.into_iter().map(|span| {
        let idle = span.start - reached;
        reached = reached.max(span.end);
        idle
    });
    idle.filter(|idle| *idle > 0).collect()
}
