//! How much of one resource is booked over time.
//!
//! An AVL tree of changes, ordered by time. Each node knows the sum of the changes below it and the
//! highest and lowest level that they reach, so a query skips every subtree that cannot matter and
//! costs O(log n). Levels are 128 bits wide, so that no sum of amounts can overflow.

use std::cmp::Ordering;

use super::{NEVER, Span, Time};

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
    root: Link,
}

type Link = Option<Box<Node>>;

#[derive(Clone, Debug)]
struct Node {
    time: Time,
    change: i128,
    /// Of this subtree's changes; `highest` and `lowest` are of its prefix sums.
    sum: i128,
    highest: i128,
    lowest: i128,
    height: u8,
    left: Link,
    right: Link,
}

impl Timeline {
    pub(super) const EMPTY: Self = Self { root: None };

    /// Raises the level by `amount` throughout `span`. A negative amount lowers it.
    pub fn add(&mut self, span: Span, amount: i128) {
        if !span.is_empty() && amount != 0 {
            adjust(&mut self.root, span.start, amount);
            adjust(&mut self.root, span.end, -amount);
        }
    }

    /// Whether the level is 0 at all times.
    pub const fn is_empty(&self) -> bool {
        self.root.is_none()
    }

    /// The level at `time`.
    pub fn at(&self, time: Time) -> i128 {
        let (mut link, mut level) = (&self.root, 0);
        while let Some(node) = link {
            if node.time <= time {
                level += sum(&node.left) + node.change;
                link = &node.right;
            } else {
                link = &node.left;
            }
        }
        level
    }

    /// The highest level within `span`.
    pub fn peak(&self, span: Span) -> i128 {
        let mut peak = self.at(span.start);
        raise_to_peak(&self.root, 0, span, &mut peak);
        peak
    }

    /// The first instant within `span` at which the level is above `limit`.
    pub fn first_above(&self, span: Span, limit: i128) -> Option<Time> {
        self.first(span, &|_, highest| highest > limit)
    }

    /// The first instant within `span` at which the level is `limit` or less.
    pub fn first_at_most(&self, span: Span, limit: i128) -> Option<Time> {
        self.first(span, &|lowest, _| lowest <= limit)
    }

    /// An instant in the last stretch of `span` in which the level is above `limit`.
    pub(super) fn last_above(&self, span: Span, limit: i128) -> Option<Time> {
        find(&self.root, 0, span, true, &|_, highest| highest > limit)
            .or_else(|| (self.at(span.start) > limit).then_some(span.start))
    }

    /// The first change of level after `time`.
    pub fn next_change(&self, time: Time) -> Option<Time> {
        find(&self.root, 0, Span::new(time, NEVER), false, &|_, _| true)
    }

    /// The level at the start of `span`, then each new level within it.
    pub fn steps(&self, span: Span) -> Vec<(Time, i128)> {
        let mut steps = vec![(span.start, self.at(span.start))];
        collect(&self.root, 0, span, &mut steps);
        steps
    }

    fn first(&self, span: Span, test: &impl Fn(i128, i128) -> bool) -> Option<Time> {
        let level = self.at(span.start);
        if !span.is_empty() && test(level, level) {
            return Some(span.start);
        }
        find(&self.root, 0, span, false, test)
    }
}

fn sum(link: &Link) -> i128 {
    link.as_ref().map_or(0, |node| node.sum)
}

fn height(link: &Link) -> u8 {
    link.as_ref().map_or(0, |node| node.height)
}

/// The first or last change strictly inside `span` to a level that passes `test`, which is given
/// the lowest and highest of some levels and says whether any of them passes.
fn find(
    link: &Link,
    before: i128,
    span: Span,
    last: bool,
    test: &impl Fn(i128, i128) -> bool,
) -> Option<Time> {
    let node = link.as_ref().filter(|node| test(before + node.lowest, before + node.highest))?;
    let level = before + sum(&node.left) + node.change;
    let left = || find(&node.left, before, span, last, test);
    let right = || find(&node.right, level, span, last, test);
    let here = || test(level, level).then_some(node.time);
    if node.time <= span.start {
        right()
    } else if node.time >= span.end {
        left()
    } else if last {
        right().or_else(here).or_else(left)
    } else {
        left().or_else(here).or_else(right)
    }
}

fn raise_to_peak(link: &Link, before: i128, span: Span, peak: &mut i128) {
    let Some(node) = link.as_ref().filter(|node| before + node.highest > *peak) else {
        return;
    };
    if span == super::ALWAYS {
        *peak = before + node.highest;
        return;
    }
    let level = before + sum(&node.left) + node.change;
    if node.time <= span.start {
        raise_to_peak(&node.right, level, span, peak);
    } else if node.time >= span.end {
        raise_to_peak(&node.left, before, span, peak);
    } else {
        // Each side is now bounded at one end only, and soon at neither.
        *peak = level.max(*peak);
        raise_to_peak(&node.left, before, Span::new(span.start, NEVER), peak);
        raise_to_peak(&node.right, level, Span::new(-NEVER, span.end), peak);
    }
}

fn collect(link: &Link, before: i128, span: Span, steps: &mut Vec<(Time, i128)>) {
    let Some(node) = link else { return };
    let level = before + sum(&node.left) + node.change;
    if node.time > span.start {
        collect(&node.left, before, span, steps);
        if node.time < span.end {
            steps.push((node.time, level));
        }
    }
    if node.time < span.end {
        collect(&node.right, level, span, steps);
    }
}

fn adjust(link: &mut Link, time: Time, change: i128) {
    let Some(node) = link else {
        let (sum, highest, lowest) = (change, change, change);
        let leaf = Node { time, change, sum, highest, lowest, height: 1, left: None, right: None };
        *link = Some(Box::new(leaf));
        return;
    };
    match time.cmp(&node.time) {
        Ordering::Less => adjust(&mut node.left, time, change),
        Ordering::Greater => adjust(&mut node.right, time, change),
        Ordering::Equal => node.change += change,
    }
    if node.change == 0 {
        let Some(successor) = take_first(&mut node.right) else {
            *link = node.left.take();
            return;
        };
        (node.time, node.change) = successor;
    }
    rebalance(node);
}

fn take_first(link: &mut Link) -> Option<(Time, i128)> {
    let node = link.as_mut()?;
    if let Some(first) = take_first(&mut node.left) {
        rebalance(node);
        return Some(first);
    }
    let first = (node.time, node.change);
    *link = node.right.take();
    Some(first)
}

fn rebalance(node: &mut Box<Node>) {
    let (left, right) = (height(&node.left), height(&node.right));
    if left > right + 1 {
        if let Some(child) = node.left.as_mut().filter(|c| height(&c.right) > height(&c.left)) {
            rotate_left(child);
        }
        rotate_right(node);
    } else if right > left + 1 {
        if let Some(child) = node.right.as_mut().filter(|c| height(&c.left) > height(&c.right)) {
            rotate_right(child);
        }
        rotate_left(node);
    } else {
        node.summarize();
    }
}

fn rotate_left(node: &mut Box<Node>) {
    let Some(mut pivot) = node.right.take() else {
        return;
    };
    node.right = pivot.left.take();
    node.summarize();
    node.left = Some(std::mem::replace(node, pivot));
    node.summarize();
}

fn rotate_right(node: &mut Box<Node>) {
    let Some(mut pivot) = node.left.take() else {
        return;
    };
    node.left = pivot.right.take();
    node.summarize();
    node.right = Some(std::mem::replace(node, pivot));
    node.summarize();
}

impl Node {
    fn summarize(&mut self) {
        let level = sum(&self.left) + self.change;
        (self.highest, self.lowest) = (level, level);
        for (child, before) in [(&self.left, 0), (&self.right, level)] {
            if let Some(child) = child {
                self.highest = self.highest.max(before + child.highest);
                self.lowest = self.lowest.min(before + child.lowest);
            }
        }
        self.sum = level + sum(&self.right);
        self.height = 1 + height(&self.left).max(height(&self.right));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
                (changed.start..changed.end).for_each(|time| levels[time as usize] += amount);

                let (span, limit) = (span(), rng.i128(0..40));
                let level = |time: &Time| levels[*time as usize];
                let times = || span.start..span.end;
                assert_eq!(timeline.peak(span), times().map(|t| level(&t)).max().unwrap());
                assert_eq!(timeline.first_above(span, limit), times().find(|t| level(t) > limit));
                assert_eq!(
                    timeline.first_at_most(span, limit),
                    times().find(|t| level(t) <= limit)
                );
                let changes =
                    || times().filter(|t| *t == span.start || level(t) != level(&(t - 1)));
                assert_eq!(timeline.last_above(span, limit), changes().rfind(|t| level(t) > limit));
                assert_eq!(timeline.steps(span), Vec::from_iter(changes().map(|t| (t, level(&t)))));
            }
            held.into_iter().for_each(|(span, amount)| timeline.add(span, -amount));
            assert!(timeline.is_empty());
        }
    }

    #[test]
    fn stays_balanced_when_filled_in_order() {
        let mut timeline = Timeline::default();
        (0..4096).for_each(|n| timeline.add(Span::new(2 * n, 2 * n + 1), 1));
        assert!(height(&timeline.root) <= 15);
    }
}
