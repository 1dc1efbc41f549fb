//! The amount-seconds that a timeline holds within any span, in O(log n).
//!
//! The integral up to a time is that time multiplied by the level then, plus an offset that changes
//! only where the level does. So the offsets are a second timeline.

use super::{Span, Time, Timeline, timeline::Part};

/// Wider than the years that a timestamp can name, and narrow enough to multiply amounts by.
const COUNTED: Span = Span::new(-1 << 39, 1 << 39);

#[derive(Clone, Copy)]
pub(super) struct Integral<'a> {
    pub levels: &'a Timeline,
    offsets: &'a Timeline,
}

impl<'a> Integral<'a> {
    pub fn new(levels: Option<&'a Timeline>, offsets: Option<&'a Timeline>) -> Self {
        static NOTHING: Timeline = Timeline::EMPTY;
        Self { levels: levels.unwrap_or(&NOTHING), offsets: offsets.unwrap_or(&NOTHING) }
    }

    /// What must be added to the offsets when `parts` are added to the levels.
    pub fn offsets(parts: &[Part]) -> Vec<Part> {
        let of_part = |&(span, amount): &Part| {
            let span = span.intersection(COUNTED);
            let amount = if span.is_empty() { 0 } else { amount };
            let (start, length) = (i128::from(span.start), i128::from(span.length()));
            [(span, -amount * start), (Span::new(span.end, Time::MAX - 1), amount * length)]
        };
        parts.iter().flat_map(of_part).collect()
    }

    pub fn within(self, span: Span) -> i128 {
        self.until(span.end) - self.until(span.start)
    }

    fn until(self, time: Time) -> i128 {
        let time = time.min(COUNTED.end - 1);
        i128::from(time) * self.levels.at(time) + self.offsets.at(time)
    }
}
