//! The sum of two timelines, read without adding them up.
//!
//! A series puts thousands of steps on each of its nodes, and the same on all of them. So nodes share
//! one timeline for their series, and each has another of its own for the rest.

use std::iter::successors;

use super::{NEVER, Seconds, Span, Time, Timeline};

/// Each method is that of [`Timeline`]. With both, it takes time for every step of `own` in its span.
#[derive(Clone, Copy)]
pub struct Stacked<'a> {
    pub(super) own: &'a Timeline,
    pub(super) shared: Option<&'a Timeline>,
}

impl<'a> From<&'a Timeline> for Stacked<'a> {
    fn from(own: &'a Timeline) -> Self {
        Self { own, shared: None }
    }
}

impl Stacked<'_> {
    pub const fn is_empty(self) -> bool {
        self.own.is_empty() && self.shared.is_none()
    }

    pub fn at(self, time: Time) -> i128 {
        self.own.at(time) + self.shared.map_or(0, |shared| shared.at(time))
    }

    #[inline]
    pub fn peak(self, span: Span) -> i128 {
        let Some(shared) = self.shared else { return self.own.peak(span) };
        self.stretches(span).map(|(span, own)| own + shared.peak(span)).max().unwrap_or(0)
    }

    #[inline]
    pub fn first_above(self, span: Span, limit: i128) -> Option<Time> {
        let Some(shared) = self.shared else { return self.own.first_above(span, limit) };
        self.stretches(span).find_map(|(span, own)| shared.first_above(span, limit - own))
    }

    pub fn next_change(self, time: Time) -> Option<Time> {
        let shared = self.shared.and_then(|shared| shared.next_change(time));
        self.own.next_change(time).into_iter().chain(shared).min()
    }

    pub fn steps(self, span: Span) -> Vec<(Time, i128)> {
        let Some(shared) = self.shared else { return self.own.steps(span) };
        let mut steps = Vec::new();
        for (span, own) in self.stretches(span) {
            steps.extend(shared.steps(span).into_iter().map(|(time, level)| (time, own + level)));
        }
        steps.dedup_by_key(|(_, level)| *level);
        steps
    }

    #[inline]
    pub(super) fn area_above(self, span: Span, threshold: i128) -> i128 {
        let Some(shared) = self.shared else { return self.own.area_above(span, threshold) };
        let areas =
            self.stretches(span).map(|(span, own)| shared.area_above(span, threshold - own));
        areas.fold(0, i128::wrapping_add)
    }

    /// The first time from `from` on at which the level stays at `limit` or less for `length`.
    /// Having looked at `max_steps` steps, it gives a time that is no later than that.
    pub(super) fn first_stretch_at_most(
        self,
        from: Time,
        length: Seconds,
        limit: i128,
        mut max_steps: usize,
    ) -> Time {
        let mut low_since = None;
        let mut visit = |time, level| {
            let start = low_since.unwrap_or(time);
            low_since = (level <= limit).then_some(start);
            max_steps = max_steps.saturating_sub(1);
            (time - start >= length || (max_steps == 0 && start > from)).then_some(start)
        };
        let found = match self.shared {
            None => self.own.walk(Span::since(from), visit),
            Some(shared) => self
                .stretches(Span::since(from))
                .find_map(|(span, own)| shared.walk(span, |time, level| visit(time, own + level))),
        };
        found.or(low_since).unwrap_or(NEVER)
    }

    /// The parts of `span` in which `own` has one level.
    fn stretches(self, span: Span) -> impl Iterator<Item = (Span, i128)> {
        let from = move |start| {
            Span::new(start, self.own.next_change(start).map_or(span.end, |end| end.min(span.end)))
        };
        let spans = successors(Some(from(span.start)), move |last| {
            (last.end < span.end).then(|| from(last.end))
        });
        spans.map(move |span| (span, self.own.at(span.start)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_as_one_timeline_with_all_that_both_have() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..300 {
            let mut random_span = || {
                let start = rng.i64(0..60);
                (Span::new(start, start + rng.i64(1..30)), rng.i128(-2..6))
            };
            let (mut layers, mut sum) =
                ([Timeline::default(), Timeline::default()], Timeline::default());
            for index in 0..12 {
                let (span, amount) = random_span();
                layers[index % 2].add(span, amount);
                sum.add(span, amount);
            }
            let (span, limit) = random_span();
            let read = |it: Stacked<'_>| {
                let levels = (it.at(span.start), it.peak(span), it.area_above(span, limit));
                let free = it.first_stretch_at_most(span.start, span.length(), limit.abs(), 99);
                (levels, it.first_above(span, limit), it.steps(span), free)
            };
            assert_eq!(
                read(Stacked { own: &layers[0], shared: Some(&layers[1]) }),
                read((&sum).into())
            );
        }
    }
}
