//! The amount-seconds that a namespace holds within a window of time, as the window slides.

use crate::engine::{Seconds, Span, Time, Timeline};

#[derive(Clone, Copy)]
pub(super) struct WindowLoad<'a> {
    /// What is in the ledger, and what the search has placed so far.
    pub parts: [&'a Timeline; 2],
    pub width: Seconds,
}

/// One position of the window, with all that is held before each of its edges.
#[derive(Clone, Copy)]
struct Position {
    start: Time,
    before: [i128; 2],
}

impl Position {
    const fn held(self) -> i128 {
        self.before[1] - self.before[0]
    }
}

/// The positions from the first up to, but not including, the last.
#[derive(Clone, Copy)]
pub(super) struct Positions {
    ends: [Position; 2],
    /// Of these positions, or of a wider range that they are part of.
    slopes: Option<Slopes>,
}

/// The most that a window gains, and loses, with each second that it slides.
#[derive(Clone, Copy)]
struct Slopes {
    rise: i128,
    fall: i128,
    /// Of the range of positions that they were read for.
    length: Seconds,
}

/// Slopes are costly to read, so they serve until a range is this many times narrower.
const NARROWER: Seconds = 6;

impl Positions {
    pub const fn starts(self) -> Span {
        Span::new(self.ends[0].start, self.ends[1].start)
    }

    pub const fn held_at_first(self) -> i128 {
        self.ends[0].held()
    }

    /// Within one window as wide as all of them together.
    pub const fn held_in_all(self) -> i128 {
        self.ends[1].before[1] - self.ends[0].before[0]
    }

    /// No less than the most at any one of them.
    pub fn most_held(self) -> i128 {
        let Some(Slopes { rise, fall, .. }) = self.slopes else { return self.held_in_all() };
        let [first, last] = self.ends.map(Position::held);
        if rise <= 0 || fall <= 0 {
            return first.max(last);
        }
        // It is at its most if it rises as fast as it can, until it must fall to reach the last.
        let rising_for =
            (last - first + fall * i128::from(self.starts().length())) / (rise + fall) + 1;
        self.held_in_all().min(first + rise * rising_for)
    }

    pub fn needs_slopes(self) -> bool {
        self.slopes.is_none_or(|slopes| slopes.length / NARROWER >= self.starts().length())
    }
}

impl WindowLoad<'_> {
    pub fn within(self, span: Span) -> i128 {
        self.parts.iter().map(|part| part.area(span)).sum()
    }

    pub fn positions(self, starts: Span) -> Positions {
        Positions {
            ends: [starts.start, starts.end].map(|start| self.position(start)),
            slopes: None,
        }
    }

    pub fn halves(self, Positions { ends: [first, last], slopes }: Positions) -> [Positions; 2] {
        let middle = self.position(first.start.midpoint(last.start));
        [[first, middle], [middle, last]].map(|ends| Positions { ends, slopes })
    }

    /// As the window slides, it gains with each second the level at its end, less that at its start.
    pub fn with_slopes(self, positions: Positions) -> Positions {
        let (starts, mut rise, mut fall) = (positions.starts(), 0, 0);
        for levels in self.parts.iter().filter(|part| !part.is_empty()) {
            let (least_leaving, most_leaving) = levels.range(starts);
            let (least_entering, most_entering) = levels.range(starts.shifted(self.width));
            rise += most_entering - least_leaving;
            fall += most_leaving - least_entering;
        }
        Positions { slopes: Some(Slopes { rise, fall, length: starts.length() }), ..positions }
    }

    fn position(self, start: Time) -> Position {
        let before = |time| self.parts.iter().map(|part| part.area_until(time)).sum();
        Position { start, before: [start, start + self.width].map(before) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::timeline::Part;

    #[test]
    fn no_position_holds_more_than_the_bounds() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..2000 {
            let lines = [(); 2].map(|()| {
                let mut part = |_| -> Part {
                    let start = rng.i64(0..80);
                    (Span::new(start, start + rng.i64(1..30)), rng.i128(1..9))
                };
                let parts: Vec<_> = (0..5).map(&mut part).collect();
                let mut levels = Timeline::EMPTY;
                levels.add_all(&parts);
                levels
            });
            let parts = lines.each_ref();
            let (load, first) = (WindowLoad { parts, width: rng.i64(1..50) }, rng.i64(-20..80));
            let starts = Span::new(first, first + rng.i64(1..40));
            let each =
                (starts.start..starts.end).map(|it| load.within(Span::new(it, it + load.width)));
            let (most, positions) = (each.max().unwrap(), load.positions(starts));
            let positions = load.with_slopes(positions);
            assert!(most <= positions.most_held());
            for half in load.halves(positions) {
                let mut each = (half.starts().start..half.starts().end)
                    .map(|it| Span::new(it, it + load.width));
                assert!(each.all(|window| load.within(window) <= half.most_held()));
            }
        }
    }
}
