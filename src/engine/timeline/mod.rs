//! How much of one resource is booked over time.

mod tree;

use tree::{LEAF_WIDTH, Step, Tree};

use super::{Span, Time};

/// A step function of time that is 0 until something is added.
///
/// ```
/// use laycan::engine::{Span, Timeline};
///
/// let mut gpus = Timeline::default();
/// gpus.add(Span::new(0, 60), 8);
/// gpus.add(Span::new(30, 90), 4);
/// assert_eq!(gpus.peak(Span::new(0, 90)), 12);
/// assert_eq!(gpus.first_above(Span::new(0, 90), 8), Some(30));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    root: Tree,
}

impl Timeline {
    pub(super) const EMPTY: Self = Self { root: Tree::Leaf(Vec::new()) };

    /// Raises the level by `amount` throughout `span`. A negative amount lowers it.
    pub fn add(&mut self, span: Span, amount: i128) {
        self.add_all(&[(span, amount)]);
    }

    /// As [`Self::add`] for each of `parts`, but in one pass if they are many.
    pub(super) fn add_all(&mut self, parts: &[Part]) {
        if parts.len() < LEAF_WIDTH || parts.len() * 16 < self.root.count_steps() {
            for (span, amount) in parts.iter().filter(|it| !it.0.is_empty() && it.1 != 0) {
                self.adjust([(span.start, *amount), (span.end, -amount)]);
            }
            return;
        }
        let (mut changes, mut before) = (Vec::with_capacity(2 * parts.len()), 0);
        self.walk(Span::new(Time::MIN, Time::MAX), |time, level| {
            changes.push((time, level - std::mem::replace(&mut before, level)));
            None::<()>
        });
        changes.extend(edges(parts));
        let steps = levels(changes).into_iter().map(|(time, level)| Step { time, level });
        self.root = Tree::of(&steps.collect::<Vec<_>>(), 0);
    }

    /// Whether the level is 0 at all times.
    pub const fn is_empty(&self) -> bool {
        self.root.len() == 0
    }

    /// The level at `time`.
    pub fn at(&self, time: Time) -> i128 {
        self.root.at(time)
    }

    /// The levels, summed over the seconds of `span`.
    pub(super) fn area(&self, span: Span) -> i128 {
        self.area_until(span.end) - self.area_until(span.start)
    }

    pub(super) fn area_until(&self, time: Time) -> i128 {
        self.root.area_until(time)
    }

    /// The highest level within `span`.
    pub fn peak(&self, span: Span) -> i128 {
        self.root.peak(span)
    }

    /// No level within `span` is below the first or above the second. They are close, but not exact.
    pub(super) fn range(&self, span: Span) -> (i128, i128) {
        self.root.range(span)
    }

    /// The first instant within `span` at which the level is above `limit`.
    pub fn first_above(&self, span: Span, limit: i128) -> Option<Time> {
        self.first(span, |_, highest| highest > limit)
    }

    /// The first instant within `span` at which the level is `limit` or less.
    pub fn first_at_most(&self, span: Span, limit: i128) -> Option<Time> {
        self.first(span, |lowest, _| lowest <= limit)
    }

    /// An instant in the last stretch of `span` in which the level is above `limit`.
    pub(super) fn last_above(&self, span: Span, limit: i128) -> Option<Time> {
        self.root.last_above(span, limit)
    }

    /// The first change of level after `time`.
    pub fn next_change(&self, time: Time) -> Option<Time> {
        self.walk(Span::since(time), |since, _| (since > time).then_some(since))
    }

    /// The level at the start of `span`, then each new level within it.
    pub fn steps(&self, span: Span) -> Vec<(Time, i128)> {
        let mut steps = Vec::new();
        self.walk(span, |time, level| {
            steps.push((time, level));
            None::<()>
        });
        steps
    }

    /// The level at the start of `span`, and by how much it changes at each step within it, unless
    /// there are more than `most` of those.
    pub(super) fn few_changes(&self, span: Span, most: usize) -> Option<Vec<(Time, i128)>> {
        let (mut changes, mut before) = (Vec::with_capacity(most + 2), 0);
        let too_many = self.walk(span, |time, level| {
            changes.push((time, level - std::mem::replace(&mut before, level)));
            (changes.len() > most + 1).then_some(())
        });
        too_many.is_none().then_some(changes)
    }

    /// By how much the level is above `threshold`, summed over the seconds of `span`.
    pub(super) fn area_above(&self, span: Span, threshold: i128) -> i128 {
        let (mut area, mut since, mut height) = (0_i128, span.start, 0_i128);
        let mut advance = |time: Time, level: i128| {
            area = area.wrapping_add(height.wrapping_mul((time - since).into()));
            (since, height) = (time, (level - threshold).max(0));
            None::<()>
        };
        self.walk(span, &mut advance);
        advance(span.end, 0);
        area
    }

    /// Visits the level at the start of `span` and each new one within it, until `visit` gives something.
    pub(super) fn walk<T>(
        &self,
        span: Span,
        mut visit: impl FnMut(Time, i128) -> Option<T>,
    ) -> Option<T> {
        self.root.walk(0, span, &|_, _| true, &mut visit)
    }

    /// `passes` is given the lowest and highest of some levels, and says whether any of them does.
    fn first(&self, span: Span, passes: impl Fn(i128, i128) -> bool) -> Option<Time> {
        let mut visit = |time, level| (!span.is_empty() && passes(level, level)).then_some(time);
        self.root.walk(0, span, &passes, &mut visit)
    }

    fn adjust(&mut self, changes: [(Time, i128); 2]) {
        self.root.adjust(&changes);
        self.root.rebalance_as_root();
    }
}

/// An amount throughout a span.
pub(super) type Part = (Span, i128);

/// By how much `parts` change a level, and when.
pub(super) fn edges(parts: &[Part]) -> impl Iterator<Item = (Time, i128)> {
    let parts = parts.iter().filter(|(span, _)| !span.is_empty());
    parts.flat_map(|(span, amount)| [(span.start, *amount), (span.end, -amount)])
}

/// Each new level that `changes` lead to, in order of time.
pub(super) fn levels(mut changes: Vec<(Time, i128)>) -> Vec<(Time, i128)> {
    changes.sort_by_key(|(time, _)| *time);
    changes.dedup_by(|next, last| {
        if next.0 == last.0 {
            last.1 += next.1;
        }
        next.0 == last.0
    });
    let mut level = 0;
    changes.retain_mut(|(_, change)| {
        level += *change;
        std::mem::replace(change, level) != 0
    });
    changes
}

#[cfg(test)]
mod tests;
