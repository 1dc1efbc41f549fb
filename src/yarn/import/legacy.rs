//! Where YARN's legacy queue mode, its default, makes something else of a tree than laycan does.

use std::collections::{BTreeMap, BTreeSet};

use super::{capacity::is_absolute, settings::Settings};
use crate::engine::{Capacity, CapacitySpec, CapacityVector, QueueInput, QueueName, QueueTree};

type Inputs<'a> = BTreeMap<QueueName, QueueInput<'a>>;

/// In millionths. YARN lets siblings miss 100% by this much.
const TOLERANCE: i64 = 500;
const WHOLE: i64 = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Percent,
    Weight,
    Absolute,
}

/// `None` for no capacity, which goes with every kind.
fn kind(capacity: &CapacityVector) -> Option<Kind> {
    match capacity.default {
        _ if is_absolute(capacity) => Some(Kind::Absolute),
        Some(share) if share.is_zero() => None,
        Some(Capacity::Weight(_)) => Some(Kind::Weight),
        other => other.map(|_| Kind::Percent),
    }
}

/// Such a file is not the one that a ResourceManager runs with.
pub(super) fn note_refusals(settings: &mut Settings, inputs: &Inputs<'_>) {
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for input in inputs.values() {
        if let Some((parent, shares)) = input.parent.as_ref().zip(input.shares) {
            families.entry(parent).or_default().push(&shares.capacity);
        }
    }
    for (name, children) in families {
        let kinds: BTreeSet<_> = children.iter().filter_map(|child| kind(child)).collect();
        let parent = inputs.get(name).filter(|parent| parent.parent.is_some());
        let parent_kind = parent.and_then(|parent| kind(&parent.shares?.capacity));
        let millionths = |child: &&CapacityVector| match child.default {
            Some(Capacity::Percent(share)) => share.percent_of(WHOLE),
            _ => 0,
        };
        let sum: i64 = children.iter().map(millionths).sum();
        let why = match Vec::from_iter(kinds)[..] {
            [_, _, ..] => "mix percentages, weights or absolute amounts",
            [Kind::Percent | Kind::Weight] if parent_kind == Some(Kind::Absolute) => {
                "are not absolute, as it is"
            }
            [Kind::Percent] if (sum - WHOLE).abs() > TOLERANCE => "do not sum to 100",
            _ => continue,
        };
        settings.note(name, format!("YARN would refuse its children, whose capacities {why}"));
    }
}

/// YARN goes on showing the whole capacity of such a queue, though it never gives more than the maximum.
pub(super) fn note_cut_guarantees(settings: &mut Settings, inputs: &Inputs<'_>, tree: &QueueTree) {
    let without_maximum = |input: &QueueInput<'_>| {
        let shares = input.shares?;
        Some(CapacitySpec { maximum: CapacityVector::default(), ..shares.clone() })
    };
    let shares: Vec<_> = inputs.values().map(without_maximum).collect();
    let unlimited = inputs.iter().zip(&shares).map(|((name, input), shares)| {
        (name.clone(), QueueInput { shares: shares.as_ref(), ..input.clone() })
    });
    let unlimited = QueueTree::build(&unlimited.collect::<BTreeMap<_, _>>());
    let is_cut = |name: &QueueName| {
        let Some((limited, unlimited)) = tree.path(name).zip(unlimited.path(name)) else {
            return false;
        };
        let (maximum, wanted) = (
            &limited.queue.allotment.first().maximum,
            &unlimited.queue.allotment.first().guaranteed,
        );
        wanted.iter().any(|(resource, amount)| amount > maximum.get(resource))
    };
    for (name, input) in inputs {
        // A maximum of another kind has a note of its own.
        let is_applied = |it: &CapacitySpec| {
            it.maximum != CapacityVector::default()
                && is_absolute(&it.maximum) == is_absolute(&it.capacity)
        };
        if input.shares.is_some_and(is_applied)
            && is_cut(name)
            && !input.parent.as_ref().is_some_and(is_cut)
        {
            settings.note(name, "its maximum is below its capacity, so it is guaranteed only that");
        }
    }
}
