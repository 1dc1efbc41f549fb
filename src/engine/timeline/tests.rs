//! The timeline against an array of every second.

use super::*;
use crate::engine::{NEVER, Stacked};

#[test]
fn agrees_with_an_array_of_every_second() {
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut span = {
            let mut rng = rng.fork();
            move || {
                let start = rng.i64(0..63);
                Span::new(start, rng.i64(start + 1..64))
            }
        };
        let (mut timeline, mut levels, mut held) = (Timeline::default(), [0; 65], Vec::new());
        for _ in 0..100 {
            let (changed, amount) = if held.is_empty() || rng.u8(..3) > 0 {
                held.push((span(), rng.i128(1..5)));
                held[held.len() - 1]
            } else {
                let (span, amount) = held.swap_remove(rng.usize(..held.len()));
                (span, -amount)
            };
            timeline.add(changed, amount);
            for time in changed.start..changed.end {
                levels[time as usize] += amount;
            }

            let (span, limit) = (span(), rng.i128(-1..40));
            let level = |time: &Time| levels[*time as usize];
            let times = || span.start..span.end;
            assert_eq!(timeline.peak(span), times().map(|t| level(&t)).max().unwrap());
            assert_eq!(timeline.first_above(span, limit), times().find(|t| level(t) > limit));
            assert_eq!(timeline.first_at_most(span, limit), times().find(|t| level(t) <= limit));
            let changes = || times().filter(|t| *t == span.start || level(t) != level(&(t - 1)));
            assert_eq!(timeline.last_above(span, limit), changes().rfind(|t| level(t) > limit));
            assert_eq!(timeline.steps(span), Vec::from_iter(changes().map(|t| (t, level(&t)))));
            let later = (span.start + 1..65).find(|t| level(t) != level(&(t - 1)));
            assert_eq!(timeline.next_change(span.start), later);
            let area = times().map(|t| (level(&t) - limit).max(0)).sum::<i128>();
            assert_eq!(timeline.area_above(span, limit), area);
            assert_eq!(timeline.area(span), times().map(|t| level(&t)).sum::<i128>());
            let stays_low =
                |from: &Time| (*from..from + span.length()).all(|t| level(&t.min(64)) <= limit);
            let stretch = (span.start..65).find(stays_low).unwrap_or(NEVER);
            let guess = |max_steps| {
                Stacked::from(&timeline).first_stretch_at_most(
                    span.start,
                    span.length(),
                    limit,
                    max_steps,
                )
            };
            assert_eq!(guess(usize::MAX), stretch);
            assert!(guess(3) <= stretch && (guess(3) > span.start || stretch == span.start));
        }
        for (span, amount) in held {
            timeline.add(span, -amount);
        }
        assert!(timeline.is_empty());
    }
}

#[test]
fn adding_many_at_once_is_as_adding_each() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut at_once, mut each, mut held) = (Timeline::default(), Timeline::default(), Vec::new());
    for _ in 0..200 {
        let mut parts: Vec<_> = (0..rng.usize(..40))
            .map(|_| (Span::new(rng.i64(0..300), rng.i64(0..300)), rng.i128(1..5)))
            .collect();
        let released = std::mem::replace(&mut held, parts.clone());
        parts.extend(released.into_iter().map(|(span, amount): Part| (span, -amount)));
        at_once.add_all(&parts);
        parts.iter().for_each(|(span, amount)| each.add(*span, *amount));
        let span = Span::new(rng.i64(-5..150), rng.i64(150..305));
        assert_eq!(at_once.steps(span), each.steps(span));
        assert_eq!([at_once.area(span), each.area(span)], [each.area_above(span, 0); 2]);
        let (low, high) = at_once.range(span);
        assert!(each.steps(span).iter().all(|(_, level)| (low..=high).contains(level)));
        assert_eq!((at_once.peak(span), at_once.is_empty()), (each.peak(span), each.is_empty()));
    }
}

#[test]
fn a_range_is_close_to_the_levels_within_its_span() {
    let mut rising = Timeline::default();
    (0..8192).for_each(|time| rising.add(Span::new(time, 8192), 1));
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let (start, length) = (rng.i64(0..3000), rng.i64(1..1000));
        let (low, high) = rising.range(Span::new(start, start + length));
        assert!(high - low < 5 * i128::from(length), "{low} to {high} for {length} from {start}");
    }
}
