//! The steps of a timeline, in a B+ tree ordered by time.
//!
//! Levels count from the start of their leaf or branch, so a change touches one path. A branch knows
//! the highest and lowest level below each child, so a query skips all that cannot matter and costs
//! O(log n). A short timeline, such as a node's, is one flat array. Levels are 128 bits wide, so that
//! no sum of amounts can overflow.
//!
//! The area up to a time is that time multiplied by the level then, less the *moment*: the sum of each
//! change so far multiplied by its own time. A branch knows the moment before each child.

use crate::engine::{Span, Time};

/// The most steps in a leaf. The tests' widths are small, to give them deep trees.
pub const LEAF_WIDTH: usize = if cfg!(test) { 4 } else { 64 };
/// Fewer, because a child is large and each change reads all that are beside it.
const BRANCH_WIDTH: usize = if cfg!(test) { 4 } else { 16 };

/// Wider than the years that a timestamp can name, and narrow enough to multiply amounts by.
const COUNTED: Span = Span::new(-1 << 39, 1 << 39);

/// Only the root is ever empty.
#[derive(Clone, Debug)]
pub enum Tree {
    Leaf(Vec<Step>),
    Branch(Vec<Child>),
}

/// The level from `time` on, which differs from the one before.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(8))]
pub struct Step {
    pub time: Time,
    pub level: i128,
}

#[derive(Clone, Debug)]
pub struct Child {
    first: Time,
    /// The level before `first`, which those in `tree` and the two below count from.
    base: i128,
    highest: i128,
    lowest: i128,
    /// Of the changes in the earlier children.
    moment: i128,
    tree: Tree,
}

/// Of one change. It may wrap for amounts that nobody asks the area of.
fn moment(time: Time, change: i128) -> i128 {
    change.wrapping_mul(time.clamp(COUNTED.start, COUNTED.end).into())
}

/// The level after `steps`, and the moment of their changes from the level `before`.
fn level_and_moment<'a>(steps: impl IntoIterator<Item = &'a Step>, before: i128) -> (i128, i128) {
    steps.into_iter().fold((before, 0), |(level, sum), step| {
        (step.level, sum.wrapping_add(moment(step.time, step.level - level)))
    })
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
    pub fn of(steps: &[Step], base: i128) -> Self {
        if steps.len() <= LEAF_WIDTH {
            let from_base = |step: &Step| Step { level: step.level - base, ..*step };
            return Self::Leaf(steps.iter().map(from_base).collect());
        }
        let mut each = LEAF_WIDTH;
        while each * BRANCH_WIDTH < steps.len() {
            each *= BRANCH_WIDTH;
        }
        let (mut before, mut moment) = (base, 0_i128);
        let children = steps.chunks(each).map(|steps| {
            let child = Child::new(before - base, moment, Self::of(steps, before));
            let (level, own) = level_and_moment(steps, before);
            (before, moment) = (level, moment.wrapping_add(own));
            child
        });
        Self::Branch(children.collect())
    }

    pub fn count_steps(&self) -> usize {
        match self {
            Self::Leaf(steps) => steps.len(),
            Self::Branch(children) => children.iter().map(|it| it.tree.count_steps()).sum(),
        }
    }

    pub const fn len(&self) -> usize {
        match self {
            Self::Leaf(steps) => steps.len(),
            Self::Branch(children) => children.len(),
        }
    }

    const fn is_too_wide(&self) -> bool {
        match self {
            Self::Leaf(steps) => steps.len() > LEAF_WIDTH,
            Self::Branch(children) => children.len() > BRANCH_WIDTH,
        }
    }

    pub fn at(&self, time: Time) -> i128 {
        let (steps, base, _) = self.leaf_at(time);
        base + level_before(steps, reached(steps, time))
    }

    pub fn area_until(&self, time: Time) -> i128 {
        let time = time.min(COUNTED.end - 1);
        let (steps, base, earlier) = self.leaf_at(time);
        let (level, own) = level_and_moment(steps.iter().take_while(|step| step.time <= time), 0);
        moment(time, base + level).wrapping_sub(earlier).wrapping_sub(own)
    }

    /// The leaf that decides the level at `time`, with the level and the moment before it.
    fn leaf_at(&self, time: Time) -> (&[Step], i128, i128) {
        let (mut tree, mut base, mut moment) = (self, 0, 0_i128);
        loop {
            match tree {
                Self::Leaf(steps) => return (steps, base, moment),
                Self::Branch(children) => {
                    let child = &children[child_at(children, time)];
                    (tree, base) = (&child.tree, base + child.base);
                    moment = moment.wrapping_add(child.moment);
                }
            }
        }
    }

    /// Visits the level at the start of `span` and each new one within it, until `visit` gives
    /// something. It may leave out levels if `matters` is false of their lowest and highest.
    pub fn walk<T>(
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

    pub fn last_above(&self, span: Span, limit: i128) -> Option<Time> {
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

    pub fn peak(&self, span: Span) -> i128 {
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

    pub fn range(&self, span: Span) -> (i128, i128) {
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
    pub fn adjust(&mut self, changes: &[(Time, i128)]) {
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
                let moments = changes.iter().map(|(time, change)| moment(*time, *change));
                let moments = moments.fold(0, i128::wrapping_add);
                for later in &mut children[index + 1..] {
                    later.base += total;
                    later.moment = later.moment.wrapping_add(moments);
                }
                let Child { base, moment, tree, .. } = &mut children[index];
                tree.adjust(changes);
                let later = tree.is_too_wide().then(|| tree.split()).map(|later| Child {
                    base: *base + later.base,
                    moment: moment.wrapping_add(later.moment),
                    ..later
                });
                let changed =
                    (tree.len() > 0).then(|| Child::new(*base, *moment, std::mem::take(tree)));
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

    /// Adds a level if it is too wide, and drops those that have one child.
    pub fn rebalance_as_root(&mut self) {
        if self.is_too_wide() {
            let later = self.split();
            *self = Self::Branch(vec![Child::new(0, 0, std::mem::take(self)), later]);
        }
        while let Self::Branch(children) = self
            && children.len() <= 1
        {
            *self = children.pop().map(|only| only.tree).unwrap_or_default();
        }
    }

    /// Takes off the later half.
    fn split(&mut self) -> Child {
        match self {
            Self::Leaf(steps) => {
                let mut later = steps.split_off(LEAF_WIDTH / 2);
                steps.shrink_to_fit();
                let (base, moment) = level_and_moment(&*steps, 0);
                for step in &mut later {
                    step.level -= base;
                }
                Child::new(base, moment, Self::Leaf(later))
            }
            Self::Branch(children) => {
                let mut later = children.split_off(BRANCH_WIDTH / 2);
                let Child { base, moment, .. } = later[0];
                for child in &mut later {
                    child.base -= base;
                    child.moment = child.moment.wrapping_sub(moment);
                }
                Child::new(base, moment, Self::Branch(later))
            }
        }
    }
}

impl Child {
    /// `tree` is not empty.
    fn new(base: i128, moment: i128, tree: Tree) -> Self {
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
        Self { first, base, highest, lowest, moment, tree }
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
mod tests {
    use super::*;

    #[test]
    fn stays_balanced_when_filled_in_order() {
        let mut root = Tree::default();
        for n in 0..4096 {
            root.adjust(&[(2 * n, 1), (2 * n + 1, -1)]);
            root.rebalance_as_root();
        }
        fn below<'a>(tree: &&'a Tree) -> Option<&'a Tree> {
            match tree {
                Tree::Leaf(_) => None,
                Tree::Branch(children) => children.last().map(|child| &child.tree),
            }
        }
        assert!(std::iter::successors(Some(&root), below).count() <= 13);
    }
}
