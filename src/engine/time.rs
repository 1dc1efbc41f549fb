//! Instants, intervals, durations and step functions.

/// An instant, in whole seconds since the Unix epoch.
pub type Time = i64;
/// A length of time.
pub type Seconds = i64;

pub const MINUTE: Seconds = 60;
pub const HOUR: Seconds = 60 * MINUTE;
pub const DAY: Seconds = 24 * HOUR;

/// Later than any real instant, yet small enough that sums of a few cannot overflow.
pub const NEVER: Time = i64::MAX / 8;
pub const ALWAYS: Span = Span::new(-NEVER, NEVER);

/// The half-open interval `[start, end)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The first second inside.
    pub start: Time,
    /// The first second outside.
    pub end: Time,
}

impl Span {
    /// The interval from `start` up to, but not including, `end`.
    pub const fn new(start: Time, end: Time) -> Self {
        Self { start, end }
    }

    /// Whether it holds no second.
    pub const fn is_empty(self) -> bool {
        self.end <= self.start
    }

    /// How many seconds it holds.
    pub fn length(self) -> Seconds {
        self.end.saturating_sub(self.start).max(0)
    }

    /// Whether `time` is inside.
    pub const fn contains(self, time: Time) -> bool {
        self.start <= time && time < self.end
    }

    /// The seconds that are in both, which may be none.
    pub fn intersection(self, other: Self) -> Self {
        Self::new(self.start.max(other.start), self.end.min(other.end))
    }

    /// Whether they share a second.
    pub fn overlaps(self, other: Self) -> bool {
        !self.intersection(other).is_empty()
    }

    /// The shortest interval that covers both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.start.min(other.start), self.end.max(other.end))
    }

    /// The same time, as spans that are in order and do not touch.
    pub(crate) fn join_all(spans: impl Iterator<Item = Self>) -> Vec<Self> {
        let mut spans = Vec::from_iter(spans);
        spans.sort();
        spans.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            if touches {
                *last = last.hull(*next);
            }
            touches
        });
        spans
    }

    pub(crate) const fn shifted(self, by: Seconds) -> Self {
        Self::new(self.start + by, self.end + by)
    }

    pub(crate) const fn since(start: Time) -> Self {
        Self::new(start, NEVER)
    }
}

/// A value that changes at a few instants.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Steps<T> {
    first: T,
    changes: Vec<(Time, T)>,
}

impl<T: PartialEq> Steps<T> {
    pub const fn constant(value: T) -> Self {
        Self { first: value, changes: Vec::new() }
    }

    /// Sets the value from `time` on. Times must be given in ascending order.
    pub fn change(&mut self, time: Time, value: T) {
        if *self.changes.last().map_or(&self.first, |(_, last)| last) != value {
            self.changes.push((time, value));
        }
    }

    /// The value before the first change.
    pub const fn first(&self) -> &T {
        &self.first
    }

    pub fn at(&self, time: Time) -> &T {
        self.step(self.index_at(time)).1
    }

    /// The stretches of one value that make up `span`, in order.
    pub fn within(&self, span: Span) -> impl DoubleEndedIterator<Item = (Span, &T)> {
        (self.index_at(span.start)..=self.index_at(span.end - 1)).map(move |index| {
            let (stretch, value) = self.step(index);
            (stretch.intersection(span), value)
        })
    }

    pub fn change_times(&self) -> impl Iterator<Item = Time> {
        self.changes.iter().map(|(time, _)| *time)
    }

    /// The first change after `time`, or [`NEVER`].
    pub fn next_change(&self, time: Time) -> Time {
        self.step(self.index_at(time)).0.end
    }

    fn index_at(&self, time: Time) -> usize {
        self.changes.partition_point(|(since, _)| *since <= time)
    }

    fn step(&self, index: usize) -> (Span, &T) {
        let end = self.changes.get(index).map_or(NEVER, |(time, _)| *time);
        match index.checked_sub(1).and_then(|index| self.changes.get(index)) {
            Some((start, value)) => (Span::new(*start, end), value),
            None => (Span::new(-NEVER, end), &self.first),
        }
    }
}

const UNITS: [(char, Seconds); 4] = [('d', DAY), ('h', HOUR), ('m', MINUTE), ('s', 1)];

/// Reads `45s`, `1h30m` or `3d`: whole numbers, larger units first. A day is 24 hours.
pub fn parse_duration(text: &str) -> Option<Seconds> {
    let (mut rest, mut total) = (text, 0);
    for (letter, seconds) in UNITS {
        if let Some((number, after)) = rest.split_once(letter) {
            if !number.bytes().all(|byte| byte.is_ascii_digit()) {
                return None;
            }
            total += i64::from(number.parse::<u32>().ok()?) * seconds;
            rest = after;
        }
    }
    (rest.is_empty() && !text.is_empty()).then_some(total)
}

/// The inverse of [`parse_duration`].
pub fn format_duration(mut duration: Seconds) -> String {
    if duration <= 0 {
        return "0s".into();
    }
    let mut text = String::new();
    for (letter, seconds) in UNITS {
        if duration >= seconds {
            text += &format!("{}{letter}", duration / seconds);
            duration %= seconds;
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_and_print() {
        for (text, seconds) in [("45s", 45), ("1h30m", 5400), ("3d", 259_200), ("1d1s", 86_401)] {
            assert_eq!(parse_duration(text), Some(seconds));
            assert_eq!(format_duration(seconds), text);
        }
        assert_eq!(parse_duration("90m"), Some(5400));
        for bad in ["", "12", "h", "1.5h", "-1h", "+1h", "30m1h", "1h 30m", "1w", "99999999999d"] {
            assert_eq!(parse_duration(bad), None, "{bad}");
        }
    }

    #[test]
    fn steps_are_half_open() {
        let mut steps = Steps::constant('a');
        steps.change(10, 'b');
        steps.change(15, 'b');
        steps.change(20, 'a');
        let stretches: Vec<_> = steps.within(Span::new(5, 20)).collect();
        assert_eq!(stretches, [(Span::new(5, 10), &'a'), (Span::new(10, 20), &'b')]);
        assert_eq!((steps.next_change(10), steps.next_change(20)), (20, NEVER));
    }
}
