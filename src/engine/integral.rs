//! The amount-seconds that a timeline holds within any span, in O(log n).
//!
//! The integral up to a time is that time multiplied by the level then, plus an offset that changes
//! only where the level does. So the offsets are a second timeline.

use super::{Span, Time, Timeline};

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

    /// By how much the offset changes when the level rises by 1 at `time`.
    pub fn offset_of_rise(time: Time) -> i128 {
        -i128::from(time.clamp(COUNTED.start, COUNTED.end))
    }

    pub fn within(self, span: Span) -> i128 {
        self.until(span.end) - self.until(span.start)
    }

    /// All that it holds before `time`.
    pub fn until(self, time: Time) -> i128 {
        let time = time.min(COUNTED.end - 1);
        i128::from(time) * self.levels.at(time) + self.offsets.at(time)
    }
}
