//! How each arrangement of demands is placed.
//!
//! With one gang for each demand, all but `Independent` are exact: `Together` and `OrderedNoGap`
//! are one rigid shape, and an `Ordered` stage loses nothing by going first. The waves of one
//! demand are greedy, which is exact too, since its gangs are alike. Waves of several demands that
//! compete with each other, and `Independent`, are heuristics.

use super::{MAX_WAVES, Search, latest};
use crate::engine::{
    Allocation, Arrangement, Demand, Job,
    Preference::{self, Earliest, Latest},
    Seconds, Span, Time, Window, extent,
};

/// How often waves without gaps are begun afresh before the search settles for whole stages.
const MAX_RESTARTS: usize = 64;

impl Search<'_> {
    pub(super) fn arrange(&mut self, job: &Job, window: Window) -> Option<()> {
        let preference = if window.pinned {
            Earliest
        } else {
            job.preference
        };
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
        let opposite = if preference == Earliest {
            Latest
        } else {
            Earliest
        };
        // With no end to the window, going first helps nobody, and there is no latest start.
        let preferences = if window.until < super::NEVER { 2 } else { 1 };
        for preference in [preference, opposite].into_iter().take(preferences) {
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
        let whole: Vec<_> = demands
            .iter()
            .map(|demand| demand.wave(0, demand.gangs))
            .collect();
        self.in_waves_or_whole(demands, &whole, window, preference, |search, window| {
            let first: Vec<_> = demands.iter().map(|demand| demand.wave(0, 1)).collect();
            let start = search.slide(&first, window, Earliest)?;
            // Each first wave grows in turn, beside one gang of each that is still to grow.
            let mark = search.placed.len();
            let mut counts = vec![1; demands.len()];
            for (index, demand) in demands.iter().enumerate() {
                let others = demands
                    .iter()
                    .zip(&counts)
                    .enumerate()
                    .filter(|(i, _)| *i != index);
                let others: Vec<_> = others
                    .map(|(_, (other, gangs))| other.wave(0, *gangs))
                    .collect();
                search.take_back(mark);
                search.hold(&others, start);
                counts[index] = search.hold_most(demand, start, 1, demand.gangs);
            }
            let later = Window::free(start, window.until);
            for (demand, gangs) in demands
                .iter()
                .zip(counts)
                .filter(|(d, gangs)| *gangs < d.gangs)
            {
                search.more_waves(demand, demand.gangs - gangs, MAX_WAVES - 1, later, Earliest)?;
            }
            Some(start)
        })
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
        self.in_waves_or_whole(demands, &whole, window, preference, |search, mut window| {
            for _ in 0..MAX_RESTARTS {
                let mark = search.placed.len();
                search.ordered(demands, window, Earliest)?;
                let mut waves = search.placed[mark..].to_vec();
                waves.sort();
                let (start, mut end) = (waves.first()?.origin, waves.first()?.span.end);
                let idle = waves.iter().find_map(|wave| {
                    let idle = wave.span.start - end;
                    end = end.max(wave.span.end);
                    (idle > 0).then_some(idle)
                });
                let Some(idle) = idle else { return Some(start) };
                search.take_back(mark);
                if window.pinned {
                    break;
                }
                window.from = start + idle;
            }
            None
        })
    }

    /// Tries `in_waves`, which works forward and gives its start, and also every demand as one
    /// gang in the shape `whole`. Keeps whichever ends sooner or, for `Latest`, starts later.
    fn in_waves_or_whole(
        &mut self,
        demands: &[Demand],
        whole: &[Allocation],
        window: Window,
        preference: Preference,
        in_waves: impl Fn(&mut Self, Window) -> Option<Time>,
    ) -> Option<()> {
        if demands.iter().all(|demand| demand.gangs == 1) {
            return self.rigid(whole, window, preference);
        }
        let mark = self.placed.len();
        let from = match preference {
            Earliest => Some(window.from),
            Latest => latest(
                window.from.max(self.now),
                window.until - extent(whole)?.end,
                |from, to| {
                    let start = in_waves(self, Window { from, ..window });
                    self.take_back(mark);
                    start.filter(|start| *start <= to)
                },
            ),
        };
        let waved = from
            .and_then(|from| self.attempt(|search| in_waves(search, Window { from, ..window })));
        let waved = waved.map(|_| self.take_back(mark));
        let whole = self
            .rigid(whole, window, preference)
            .map(|()| self.take_back(mark));
        let best = whole.into_iter().chain(waved).min_by_key(|placement| {
            extent(placement).map(|span| {
                if preference == Earliest {
                    span.end
                } else {
                    -span.start
                }
            })
        })?;
        self.placed.extend(best);
        Some(())
    }
}
