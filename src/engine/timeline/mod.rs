//! How much of one resource is booked over time.
//!
//! A B+ tree of steps, ordered by time. Levels count from the start of their leaf or branch, so a
//! change touches one path. A branch knows the highest and lowest level below each child, so a query
//! skips all that cannot matter and costs O(log n). A short timeline, such as a node's, is one flat
//! array. Levels are 128 bits wide, so that no sum of amounts can overflow.

use super::{Span, Time};

/// The most steps in a leaf, and children in a branch. The tests' is small, to give them deep trees.
const WIDTH: usize = if cfg!(test) { 4 } else { 64 };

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

/// Only the root is ever empty.
#[derive(Clone, Debug)]
enum Tree {
    Leaf(Vec<Step>),
    Branch(Vec<Child>),
}

/// The level from `time` on, which differs from the one before.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(8))]
struct Step {
    time: Time,
    level: i128,
}

#[derive(Clone, Debug)]
struct Child {
    first: Time,
    /// The level before `first`, which those in `tree` and the two below count from.
    base: i128,
    highest: i128,
    lowest: i128,
    tree: Tree,
}

impl Timeline {
    pub(super) const EMPTY: Self = Self { root: Tree::Leaf(Vec::new()) };

    /// Raises the level by `amount` throughout `span`. A negative amount lowers it.
    pub fn add(&mut self, span: Span, amount: i128) {
        self.add_all(&[(span, amount)]);
    }

    /// As [`Self::add`] for each of `parts`, but in one pass if they are many.
    pub(super) fn add_all(&mut self, parts: &[Part]) {
        self.add_scaled(parts, |_| 1);
    }

    /// The same, with each change of level multiplied by the `scale` of its time.
    pub(super) fn add_scaled(&mut self, parts: &[Part], scale: impl Fn(Time) -> i128) {
        let scaled = |(time, change): (Time, i128)| (time, change * scale(time));
        if parts.len() < WIDTH || parts.len() * 16 < self.root.count_steps() {
            for (span, amount) in parts.iter().filter(|it| !it.0.is_empty() && it.1 != 0) {
                self.adjust([(span.start, *amount), (span.end, -amount)].map(scaled));
            }
            return;
        }
        let (mut changes, mut before) = (Vec::with_capacity(2 * parts.len()), 0);
        self.walk(Span::new(Time::MIN, Time::MAX), |time, level| {
            changes.push((time, level - std::mem::replace(&mut before, level)));
            None::<()>
        });
        changes.extend(edges(parts).map(scaled));
        let steps = levels(changes).into_iter().map(|(time, level)| Step { time, level });
        self.root = Tree::of(&steps.collect::<Vec<_>>(), 0);
    }

    /// Whether the level is 0 at all times.
    pub const fn is_empty(&self) -> bool {
        self.root.len() == 0
    }

    /// The level at `time`.
    pub fn at(&self, time: Time) -> i128 {
        let (mut tree, mut base) = (&self.root, 0);
        loop {
            match tree {
                Tree::Leaf(steps) => return base + level_before(steps, reached(steps, time)),
                Tree::Branch(children) => {
                    let child = &children[child_at(children, time)];
                    (tree, base) = (&child.tree, base + child.base);
                }
            }
        }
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
        if self.root.len() > WIDTH {
            let later = self.root.split();
            let earlier = Child::new(0, std::mem::take(&mut self.root));
            self.root = Tree::Branch(vec![earlier, later]);
        }
        while let Tree::Branch(children) = &mut self.root
            && children.len() <= 1
        {
            self.root = children.pop().map(|only| only.tree).unwrap_or_default();
        }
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

fn widen((lowest, highest): (i128, i128), (low, high): (i128, i128)) -> (i128, i128) {
    (lowest.min(low), highest.max(high))
}

/// As `partition_point`, but it waits for memory twice, where bisecting waits at each halving.
fn count_leading<T>(items: &[T], passes: impl Fn(&T) -> bool) -> usize {
    const STRIDE: usize = if cfg!(test) { 2 } else { 8 };
    let (chunks, _) = items.as_chunks::<STRIDE>();
    let whole = STRIDE * chunks.iter().filter(|chunk| passes(&chunk[STRIDE - 1])).count();
    whole + items[whole..].iter().take(STRIDE - 1).filter(|item| passes(item)).count()
}

/// How many steps have been taken at `time`.
fn reached(steps: &[Step], time: Time) -> usize {
    count_leading(steps, |step| step.time <= time)
}

fn level_before(steps: &[Step], index: usize) -> i128 {
    index.checked_sub(1).map_or(0, |last| steps[last].level)
}

/// Raises every level from `time` on.
fn adjust_steps(steps: &mut Vec<Step>, time: Time, change: i128) {
    let index = count_leading(steps, |step| step.time < time);
    let before = level_before(steps, index);
    if steps.get(index).is_none_or(|step| step.time != time) {
        // Doubling would waste a third of the ledger's memory.
        if steps.len() == steps.capacity() {
            steps.reserve_exact(2 + steps.len() / 4);
        }
        steps.insert(index, Step { time, level: before });
    }
    for step in &mut steps[index..] {
        step.level += change;
    }
    if { steps[index].level } == before {
        steps.remove(index);
    }
}

/// The child that decides the level at `time`.
fn child_at(children: &[Child], time: Time) -> usize {
    match children {
        // A series is placed in order of time, and a sliding window reaches far past both ends.
        [.., last] if last.first <= time => children.len() - 1,
        [_, second, ..] if time < second.first => 0,
        _ => count_leading(children, |child| child.first <= time).saturating_sub(1),
    }
}

/// The steps strictly inside `span`, and the level at its start.
fn inside(steps: &[Step], span: Span) -> (i128, impl Iterator<Item = &Step>) {
    let index = reached(steps, span.start);
    (level_before(steps, index), steps[index..].iter().take_while(move |s| s.time < span.end))
}

/// The children that decide a level within `span`, each with its part of `span`.
fn touching(
    children: &[Child],
    span: Span,
) -> impl DoubleEndedIterator<Item = (&Child, Span)> + ExactSizeIterator {
    let first = child_at(children, span.start);
    let last = first + child_at(&children[first..], span.end.saturating_sub(1));
    (first..last + 1).map(move |index| {
        let child = &children[index];
        (child, Span::new(if index == first { span.start } else { child.first }, span.end))
    })
}

impl Default for Tree {
    fn default() -> Self {
        Self::Leaf(Vec::new())
    }
}

impl Tree {
    /// With the levels of `steps`, less `base`.
    fn of(steps: &[Step], base: i128) -> Self {
        if steps.len() <= WIDTH {
            let from_base = |step: &Step| Step { level: step.level - base, ..*step };
            return Self::Leaf(steps.iter().map(from_base).collect());
        }
        let mut each = WIDTH;
        while each * WIDTH < steps.len() {
            each *= WIDTH;
        }
        let mut before = base;
        let children = steps.chunks(each).map(|steps| {
            let child = Child::new(before - base, Self::of(steps, before));
            before = level_before(steps, steps.len());
            child
        });
        Self::Branch(children.collect())
    }

    fn count_steps(&self) -> usize {
        match self {
            Self::Leaf(steps) => steps.len(),
            Self::Branch(children) => children.iter().map(|it| it.tree.count_steps()).sum(),
        }
    }

    const fn len(&self) -> usize {
        match self {
            Self::Leaf(steps) => steps.len(),
            Self::Branch(children) => children.len(),
        }
    }

    /// Visits the level at the start of `span` and each new one within it, until `visit` gives
    /// something. It may leave out levels if `matters` is false of their lowest and highest.
    fn walk<T>(
        &self,
        base: i128,
        span: Span,
        matters: &impl Fn(i128, i128) -> bool,
        visit: &mut impl FnMut(Time, i128) -> Option<T>,
    ) -> Option<T> {
        match self {
            Self::Leaf(steps) => {
                let (level, mut steps) = inside(steps, span);
                visit(span.start, base + level)
                    .or_else(|| steps.find_map(|step| visit(step.time, base + step.level)))
            }
            Self::Branch(children) => touching(children, span).find_map(|(child, part)| {
                let (base, (lowest, highest)) = (base + child.base, child.range(part));
                matters(base + lowest, base + highest)
                    .then(|| child.tree.walk(base, part, matters, visit))?
            }),
        }
    }

    fn last_above(&self, span: Span, limit: i128) -> Option<Time> {
        match self {
            Self::Leaf(steps) => {
                let end = reached(steps, span.start.max(span.end.saturating_sub(1)));
                for step in steps[..end].iter().rev() {
                    if { step.level } > limit {
                        return Some(span.start.max(step.time));
                    } else if step.time <= span.start {
                        return None;
                    }
                }
                (limit < 0).then_some(span.start)
            }
            Self::Branch(children) => touching(children, span).rev().find_map(|(child, part)| {
                let limit = limit.saturating_sub(child.base);
                (child.range(part).1 > limit).then(|| child.tree.last_above(part, limit))?
            }),
        }
    }

    fn peak(&self, span: Span) -> i128 {
        match self {
            Self::Leaf(steps) => {
                let (level, steps) = inside(steps, span);
                steps.fold(level, |peak, step| peak.max(step.level))
            }
            Self::Branch(children) => {
                let mut children = touching(children, span);
                let ends = [children.next(), children.next_back()].into_iter().flatten();
                let ends = ends.map(|(child, part)| child.base + child.tree.peak(part));
                ends.chain(children.map(|(child, _)| child.base + child.highest)).max().unwrap_or(0)
            }
        }
    }

    fn range(&self, span: Span) -> (i128, i128) {
        match self {
            Self::Leaf(steps) => {
                let (level, steps) = inside(steps, span);
                steps.map(|step| (step.level, step.level)).fold((level, level), widen)
            }
            Self::Branch(children) => {
                let children = touching(children, span);
                let is_wide = children.len() > 2;
                let ranges = children.map(|(child, part)| {
                    let (low, high) =
                        if is_wide { child.range(part) } else { child.tree.range(part) };
                    (child.base + low, child.base + high)
                });
                ranges.reduce(widen).unwrap_or((0, 0))
            }
        }
    }

    /// For each of one or two `changes`, raises every level from its time on. It may be left empty,
    /// or too wide.
    fn adjust(&mut self, changes: &[(Time, i128)]) {
        match self {
            Self::Leaf(steps) => {
                changes.iter().for_each(|(time, change)| adjust_steps(steps, *time, *change));
            }
            Self::Branch(children) => {
                // The two ends of a span are mostly in one child, and then cost one descent.
                let index = child_at(children, changes[0].0);
                let next = children.get(index + 1).map(|child| child.first);
                if changes.iter().any(|(time, _)| next.is_some_and(|next| next <= *time)) {
                    return changes.chunks(1).for_each(|one| self.adjust(one));
                }
                let total: i128 = changes.iter().map(|(_, change)| change).sum();
                if total != 0 {
                    children[index + 1..].iter_mut().for_each(|later| later.base += total);
                }
                let Child { base, tree, .. } = &mut children[index];
                tree.adjust(changes);
                let later = (tree.len() > WIDTH).then(|| tree.split());
                let later = later.map(|later| Child { base: *base + later.base, ..later });
                let changed = (tree.len() > 0).then(|| Child::new(*base, std::mem::take(tree)));
                match changed {
                    Some(changed) => children[index] = changed,
                    None => {
                        children.remove(index);
                    }
                }
                if let Some(later) = later {
                    children.insert(index + 1, later);
                }
            }
        }
    }

    /// Takes off the later half.
    fn split(&mut self) -> Child {
        match self {
            Self::Leaf(steps) => {
                let mut later = steps.split_off(WIDTH / 2);
                steps.shrink_to_fit();
                let base = level_before(steps, WIDTH / 2);
                for step in &mut later {
                    step.level -= base;
                }
                Child::new(base, Self::Leaf(later))
            }
            Self::Branch(children) => {
                let mut later = children.split_off(WIDTH / 2);
                let base = later[0].base;
                for child in &mut later {
                    child.base -= base;
                }
                Child::new(base, Self::Branch(later))
            }
        }
    }
}

impl Child {
    /// `tree` is not empty.
    fn new(base: i128, tree: Tree) -> Self {
        let nothing = (i128::MAX, i128::MIN);

        let (first, (lowest, highest)) = match &tree {
            Tree::Leaf(steps) => {
                (steps[0].time, steps.iter().map(|s| (s.level, s.level)).fold(nothing, widen))
            }
            Tree::Branch(children) => {
                let ranges = children.iter().map(|c| (c.base + c.lowest, c.base + c.highest));
                (children[0].first, ranges.fold(nothing, widen))
            }
        };
        Self { first, base, highest, lowest, tree }
    }

    /// Bounds on its levels within `span`, which may begin before the first step of all.
    fn range(&self, span: Span) -> (i128, i128) {
        if span.start < self.first {
            (self.lowest.min(0), self.highest.max(0))
        } else {
            (self.lowest, self.highest)
        }
    }
}

#[cfg(test)]
mod tests;
