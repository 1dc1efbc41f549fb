//! How each arrangement of pod sets is placed.
//!
//! With one gang for each pod set, all but `Independent` are exact: `Together` and `OrderedNoGap`
//! are one rigid shape, and an `Ordered` stage loses nothing by going first. The waves of one
//! pod set are greedy, which is exact too, since its gangs are alike, unless an average limits them.
//! Waves that compete or may leave no gap, and `Independent`, are heuristics.

use super::placer::{Placer, latest};
use crate::engine::{
    Allocation, Arrangement, Demand, NEVER, PodSet,
    Preference::{self, Earliest, Latest},
    Seconds, Span, Time, Window, extent,
};

/// The most waves that one request may have. It bounds the size of a status.
pub const MAX_WAVES: u32 = 256;
/// How often waves without gaps are begun afresh before the search settles for whole stages.
const MAX_RESTARTS: usize = 64;

pub(super) fn arrange(placer: &mut Placer<'_>, demand: &Demand, window: Window) -> Option<()> {
    let preference = if window.pinned { Earliest } else { demand.preference };
    let pod_sets = &demand.pod_sets[..];
    match demand.arrangement {
        Arrangement::Any => first_that_fits(placer, pod_sets, window, preference),
        Arrangement::OrderedNoGap => without_gaps(placer, pod_sets, window, preference),
        _ if pod_sets.len() == 1 => ordered(placer, pod_sets, window, preference),
        Arrangement::Ordered => ordered(placer, pod_sets, window, preference),
        Arrangement::Independent if !window.pinned => {
            independent(placer, pod_sets, window, preference)
        }
        Arrangement::Independent | Arrangement::Together => {
            together(placer, pod_sets, window, preference)
        }
    }
}

fn first_that_fits(
    placer: &mut Placer<'_>,
    pod_sets: &[PodSet],
    window: Window,
    preference: Preference,
) -> Option<()> {
    for pod_set in pod_sets {
        let is_over = window.pinned && window.from + pod_set.duration <= placer.now;
        if !is_over && placer.attempt(|placer| waves(placer, pod_set, window, preference)).is_some()
        {
            return Some(());
        }
    }
    None
}

/// Places every gang of `pod_set`, as many at a time as fit. Gives the time that they span.
pub(super) fn waves(
    placer: &mut Placer<'_>,
    pod_set: &PodSet,
    window: Window,
    preference: Preference,
) -> Option<Span> {
    more_waves(placer, pod_set, pod_set.gangs, MAX_WAVES, window, preference)
}

fn more_waves(
    placer: &mut Placer<'_>,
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
        let start = placer.slide(&[pod_set.wave(0, least)], window, preference)?;
        gangs -= place_most_gangs(placer, pod_set, start, least, gangs);
        let wave = Span::new(start, start + pod_set.duration);
        spanned = Some(spanned.map_or(wave, |spanned| wave.hull(spanned)));
        window = match preference {
            Earliest => Window::free(start, window.until),
            Latest => Window::free(window.from, wave.end),
        };
    }
    spanned
}

/// Places as many gangs at `start` as fit, given that `least` do.
fn place_most_gangs(
    placer: &mut Placer<'_>,
    pod_set: &PodSet,
    start: Time,
    mut least: u32,
    mut most: u32,
) -> u32 {
    // As a rule, as many fit as last did, or else all.
    let (all, last) = (most, placer.progress.gangs_at_once.get(&pod_set.name).copied());
    let mut guesses = last.into_iter().flat_map(|last| [last, last + 1]).chain([all]);
    while least < most {
        let guess = guesses.find(|guess| least < *guess && *guess <= most);
        let trial = guess.unwrap_or(least.midpoint(most + 1));
        if placer.fits_at(&[pod_set.wave(0, trial)], start) {
            least = trial;
        } else {
            most = trial - 1;
        }
    }
    if least < all {
        placer.progress.gangs_at_once.insert(pod_set.name.clone(), least);
    }
    placer.place_at(&[pod_set.wave(0, least)], start);
    least
}

fn rigid(
    placer: &mut Placer<'_>,
    shape: &[Allocation],
    window: Window,
    preference: Preference,
) -> Option<()> {
    let start = placer.slide(shape, window, preference)?;
    placer.place_at(shape, start);
    Some(())
}

fn ordered(
    placer: &mut Placer<'_>,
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
                    waves(placer, pod_set, window.ending_by(window.until - to_come), Earliest)?;
                Window::free(span.end, window.until)
            }
            Latest => {
                let from = window.from.max(placer.now) + to_come;
                let span = waves(placer, pod_set, Window::free(from, window.until), Latest)?;
                Window::free(window.from, span.start)
            }
        };
    }
    Some(())
}

/// Whichever pod set finds no room goes first in the next round.
fn independent(
    placer: &mut Placer<'_>,
    pod_sets: &[PodSet],
    window: Window,
    preference: Preference,
) -> Option<()> {
    for preference in directions(window, preference) {
        let listed: Vec<_> = pod_sets.iter().collect();
        for mut order in [listed.clone(), listed.into_iter().rev().collect()] {
            for _ in 0..2 * pod_sets.len() {
                let mark = placer.progress.placed.len();
                let unplaced =
                    |pod_set: &&PodSet| waves(placer, pod_set, window, preference).is_none();
                let Some(stuck) = order.iter().position(unplaced) else {
                    return Some(());
                };
                placer.undo_to(mark);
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
    placer: &mut Placer<'_>,
    pod_sets: &[PodSet],
    window: Window,
    preference: Preference,
) -> Option<()> {
    let whole: Vec<_> = pod_sets.iter().map(|pod_set| pod_set.wave(0, pod_set.gangs)).collect();
    let longest = extent(&whole)?.end;
    in_waves_or_whole(placer, pod_sets, &whole, window, preference, |placer| {
        let reversed: Vec<_> = pod_sets.iter().rev().cloned().collect();
        let starting = |placer: &mut Placer<'_>, from: Time| {
            [pod_sets, &reversed].into_iter().find_map(|order| {
                placer.attempt(|placer| shared_start(placer, order, Window { from, ..window }))
            })
        };
        let mark = placer.progress.placed.len();
        let from = match preference {
            Earliest => window.from,
            Latest => {
                let first = window.from.max(placer.now);
                latest(first, window.until - longest, |from, to| {
                    let start = starting(placer, from);
                    placer.undo_to(mark);
                    start.filter(|start| *start <= to)
                })?
            }
        };
        starting(placer, from)?;
        Some(())
    })
}

/// Begins every pod set at the first time that holds one gang of each, and gives that time.
fn shared_start(placer: &mut Placer<'_>, pod_sets: &[PodSet], window: Window) -> Option<Time> {
    let mut first: Vec<_> = pod_sets.iter().map(|pod_set| pod_set.wave(0, 1)).collect();
    let start = placer.slide(&first, window, Earliest)?;
    // Each first wave grows in turn, beside one gang of each that is still to grow.
    let mark = placer.progress.placed.len();
    for (index, pod_set) in pod_sets.iter().enumerate() {
        placer.undo_to(mark);
        first.remove(index);
        placer.place_at(&first, start);
        let gangs = place_most_gangs(placer, pod_set, start, 1, pod_set.gangs);
        first.insert(index, pod_set.wave(0, gangs));
    }
    let later = Window::free(start, window.until);
    for (pod_set, wave) in pod_sets.iter().zip(first) {
        let gangs = pod_set.gangs - wave.count / pod_set.gang_size;
        if gangs > 0 {
            more_waves(placer, pod_set, gangs, MAX_WAVES - 1, later, Earliest)?;
        }
    }
    Some(start)
}

fn without_gaps(
    placer: &mut Placer<'_>,
    pod_sets: &[PodSet],
    window: Window,
    preference: Preference,
) -> Option<()> {
    let mut whole = Vec::<Allocation>::new();
    for pod_set in pod_sets {
        whole.push(pod_set.wave(whole.last().map_or(0, |stage| stage.span.end), pod_set.gangs));
    }
    in_waves_or_whole(placer, pod_sets, &whole, window, preference, |placer| {
        directions(window, preference).find_map(|direction| {
            placer.attempt(|placer| unbroken(placer, pod_sets, window, direction))
        })
    })
}

/// Places the stages in order from one end of the window. While that leaves a gap, it begins
/// again further in, by as much as would close the gap.
fn unbroken(
    placer: &mut Placer<'_>,
    pod_sets: &[PodSet],
    mut window: Window,
    direction: Preference,
) -> Option<()> {
    for _ in 0..MAX_RESTARTS {
        let mark = placer.progress.placed.len();
        ordered(placer, pod_sets, window, direction)?;
        let gaps = gaps(&placer.progress.placed[mark..]);
        let (Some(first), Some(last)) = (gaps.first(), gaps.last()) else {
            return Some(());
        };
        let spanned = extent(&placer.undo_to(mark))?;
        if window.pinned {
            break;
        }
        match direction {
            Earliest => window.from = spanned.start + first,
            Latest => window.until = spanned.end - last,
        }
    }
    None
}

/// Tries `in_waves`, and also every pod set as one gang in the shape `whole`. Keeps whichever
/// ends sooner or, for `Latest`, starts later.
fn in_waves_or_whole(
    placer: &mut Placer<'_>,
    pod_sets: &[PodSet],
    whole: &[Allocation],
    window: Window,
    preference: Preference,
    in_waves: impl FnOnce(&mut Placer<'_>) -> Option<()>,
) -> Option<()> {
    if pod_sets.iter().all(|pod_set| pod_set.gangs == 1) {
        return rigid(placer, whole, window, preference);
    }
    let mark = placer.progress.placed.len();
    let waved = placer.attempt(in_waves).map(|()| placer.undo_to(mark));
    let whole = rigid(placer, whole, window, preference);
    let whole = whole.map(|()| placer.undo_to(mark));
    let best = whole.into_iter().chain(waved).min_by_key(|placement| {
        extent(placement).map(|span| match preference {
            Earliest => span.end,
            Latest => -span.start,
        })
    })?;
    placer.progress.placed.extend(best);
    Some(())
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
