//! The amount-seconds that a timeline holds within any span, in O(log n).
//!
//! The integral up to a time is that time multiplied by the level then, plus an offset that changes
//! only where the level does. So the offsets are a second timeline.

use super::{Seconds, Span, Time, Timeline};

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

    /// No less than the most within any window of `width` that begins in `starts`. As the window
    /// slides, it gains no more than the level at its end exceeds that at its start.
    pub fn most_within(self, starts: Span, width: Seconds) -> i128 {
        let [first, last] = [starts.start, starts.end - 1]
            .map(|start| self.within(Span::new(start, start + width)));
        let (least_leaving, most_leaving) = self.levels.range(starts);
        let (least_entering, most_entering) = self.levels.range(starts.shifted(width));
        let (rise, fall) =
            ((most_entering - least_leaving).max(0), (most_leaving - least_entering).max(0));
        // Each window is within half of `starts` of the first or of the last.
        let half = i128::from(starts.length() / 2);
        (first + rise * half).max(last + fall * half)
    }

    pub fn within(self, span: Span) -> i128 {
        self.until(span.end) - self.until(span.start)
    }

    fn until(self, time: Time) -> i128 {
        let time = time.min(COUNTED.end - 1);
        i128::from(time) * self.levels.at(time) + self.offsets.at(time)
    }
}
