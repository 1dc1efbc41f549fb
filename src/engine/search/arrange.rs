//! How each arrangement of demands is placed.
//!
//! With one gang for each demand, all but `Independent` are exact: `Together` and `OrderedNoGap`
//! are one rigid shape, and an `Ordered` stage loses nothing by going first. The waves of one
//! demand are greedy, which is exact too, since its gangs are alike, unless an average limits them.
//! Waves that compete or may leave no gap, and `Independent`, are heuristics.

use super::{MAX_WAVES, Search, latest};
use crate::engine::{
    Allocation, Arrangement, Demand, Job, NEVER,
    Preference::{self, Earliest, Latest},
    Seconds, Span, Time, Window, extent,
};

/// How often waves without gaps are begun afresh before the search settles for whole stages.
const MAX_RESTARTS: usize = 64;

impl Search<'_> {
    pub(super) fn arrange(&mut self, job: &Job, window: Window) -> Option<()> {
        let preference = if window.pinned { Earliest } else { job.preference };
        let demands = &job.demands[..];
        match job.arrangement {
            Arrangement::Any => demands
                .iter()
                .find_map(|demand| {
                    let over = window.pinned && window.from + demand.duration <= self.now;
                    self.attempt(|search| {
                        (!over).then(|| search.waves(demand, window, preference))?
                    })
                })
                .map(drop),
            Arrangement::OrderedNoGap => self.without_gaps(demands, window, preference),
            _ if demands.len() == 1 => self.ordered(demands, window, preference),
            Arrangement::Ordered => self.ordered(demands, window, preference),
            Arrangement::Independent if !window.pinned => {
                self.independent(demands, window, preference)
            }
            Arrangement::Independent | Arrangement::Together => {
                self.together(demands, window, preference)
            }
        }
    }

    /// Places every gang of `demand`, as many at a time as fit. Gives the time that they span.
    pub(super) fn waves(
        &mut self,
        demand: &Demand,
        window: Window,
        preference: Preference,
    ) -> Option<Span> {
        self.more_waves(demand, demand.gangs, MAX_WAVES, window, preference)
    }

    fn more_waves(
        &mut self,
        demand: &Demand,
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
            let start = self.slide(&[demand.wave(0, least)], window, preference)?;
            gangs -= self.hold_most(demand, start, least, gangs);
            let wave = Span::new(start, start + demand.duration);
            spanned = Some(spanned.map_or(wave, |spanned| wave.hull(spanned)));
            window = match preference {
                Earliest => Window::free(start, window.until),
                Latest => Window::free(window.from, wave.end),
            };
        }
        spanned
    }

    /// Holds as many gangs at `start` as fit, given that `least` do.
    fn hold_most(&mut self, demand: &Demand, start: Time, mut least: u32, mut most: u32) -> u32 {
        let mut trial = most;
        while least < most {
            match self.fits_at(&[demand.wave(0, trial)], start) {
                true => least = trial,
                false => most = trial - 1,
            }
            trial = least.midpoint(most + 1);
        }
        self.hold(&[demand.wave(0, least)], start);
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
        demands: &[Demand],
        mut window: Window,
        preference: Preference,
    ) -> Option<()> {
        let mut to_come: Seconds = demands.iter().map(|demand| demand.duration).sum();
        let mut stages: Vec<_> = demands.iter().collect();
        if preference == Latest {
            stages.reverse();
        }
        for demand in stages {
            // Leaving time for the other stages makes the stage that is too late the one to fail.
            to_come -= demand.duration;
            window = match preference {
                Earliest => {
                    let span =
                        self.waves(demand, window.ending_by(window.until - to_come), Earliest)?;
                    Window::free(span.end, window.until)
                }
                Latest => {
                    let from = window.from.max(self.now) + to_come;
                    let span = self.waves(demand, Window::free(from, window.until), Latest)?;
                    Window::free(window.from, span.start)
                }
            };
        }
        Some(())
    }

    /// Whichever demand finds no room goes first in the next round.
    fn independent(
        &mut self,
        demands: &[Demand],
        window: Window,
        preference: Preference,
    ) -> Option<()> {
        for preference in directions(window, preference) {
            let listed: Vec<_> = demands.iter().collect();
            for mut order in [listed.clone(), listed.into_iter().rev().collect()] {
                for _ in 0..2 * demands.len() {
                    let mark = self.placed.len();
                    let unplaced =
                        |demand: &&Demand| self.waves(demand, window, preference).is_none();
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
        demands: &[Demand],
        window: Window,
        preference: Preference,
    ) -> Option<()> {
        let whole: Vec<_> = demands.iter().map(|demand| demand.wave(0, demand.gangs)).collect();
        let longest = extent(&whole)?.end;
        self.in_waves_or_whole(demands, &whole, window, preference, |search| {
            let reversed: Vec<_> = demands.iter().rev().cloned().collect();
            let starting = |search: &mut Self, from: Time| {
                [demands, &reversed].into_iter().find_map(|order| {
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
    fn shared_start(&mut self, demands: &[Demand], window: Window) -> Option<Time> {
        let mut first: Vec<_> = demands.iter().map(|demand| demand.wave(0, 1)).collect();
        let start = self.slide(&first, window, Earliest)?;
        // Each first wave grows in turn, beside one gang of each that is still to grow.
        let mark = self.placed.len();
        for (index, demand) in demands.iter().enumerate() {
            self.take_back(mark);
            first.remove(index);
            self.hold(&first, start);
            let gangs = self.hold_most(demand, start, 1, demand.gangs);
            first.insert(index, demand.wave(0, gangs));
        }
        let later = Window::free(start, window.until);
        for (demand, wave) in demands.iter().zip(first) {
            let gangs = demand.gangs - wave.count / demand.gang_size;
            if gangs > 0 {
                self.more_waves(demand, gangs, MAX_WAVES - 1, later, Earliest)?;
            }
        }
        Some(start)
    }

    fn without_gaps(
        &mut self,
        demands: &[Demand],
        window: Window,
        preference: Preference,
    ) -> Option<()> {
        let mut whole = Vec::<Allocation>::new();
        for demand in demands {
            whole.push(demand.wave(whole.last().map_or(0, |stage| stage.span.end), demand.gangs));
        }
        self.in_waves_or_whole(demands, &whole, window, preference, |search| {
            directions(window, preference).find_map(|direction| {
                search.attempt(|search| search.unbroken(demands, window, direction))
            })
        })
    }

    /// Places the stages in order from one end of the window. While that leaves a gap, it begins
    /// again further in, by as much as would close the gap.
    fn unbroken(
        &mut self,
        demands: &[Demand],
        mut window: Window,
        direction: Preference,
    ) -> Option<()> {
        for _ in 0..MAX_RESTARTS {
            let mark = self.placed.len();
            self.ordered(demands, window, direction)?;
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
        demands: &[Demand],
        whole: &[Allocation],
        window: Window,
        preference: Preference,
        in_waves: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<()> {
        if demands.iter().all(|demand| demand.gangs == 1) {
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
