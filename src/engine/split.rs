//! Dividing one parent's capacity among its children, each resource on its own.

use std::cmp::Reverse;

use super::{Amount, Capacity, CapacityVector, Name, Resources, Share};

/// What a queue has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Allotment {
    /// Its own. Siblings' guarantees never add up to more than their parent's.
    pub guaranteed: Resources,
    /// Its ceiling, never below its guarantee or above its parent's ceiling.
    pub maximum: Resources,
}

/// The outcome of [`split`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Split {
    /// One for each child, in the order given.
    pub children: Vec<Allotment>,
    /// Each child, by its index, that got less of a resource than it asked for because the
    /// children together asked for more than there is.
    pub scaled_down: Vec<(usize, Name)>,
}

/// Splits `parent` among `children`, each given as its capacity and its maximum.
///
/// Absolute amounts are served first, percentages are of what those leave, and weights share the
/// rest. What a maximum cuts off passes to the later kinds. An odd unit on which two weights
/// tie goes to the earlier child, so give them in order of name.
pub fn split(parent: &Allotment, children: &[(&CapacityVector, &CapacityVector)]) -> Split {
    let mut columns = vec![(Vec::new(), Vec::new()); children.len()];
    let mut scaled_down = Vec::new();
    for (resource, ceiling) in parent.maximum.iter() {
        let specs: Vec<_> = children
            .iter()
            .map(|(capacity, maximum)| ChildSpec::of(resource, capacity, maximum, ceiling))
            .collect();
        let grants = divide(parent.guaranteed.get(resource), &specs);
        for (index, ((spec, grant), column)) in
            specs.iter().zip(grants).zip(&mut columns).enumerate()
        {
            column.0.push((resource.clone(), grant.amount));
            column.1.push((resource.clone(), spec.maximum));
            if grant.scaled_down {
                scaled_down.push((index, resource.clone()));
            }
        }
    }
    // Asking for a resource that the parent has never heard of is most often a typo.
    for (index, (capacity, _)) in children.iter().enumerate() {
        let known = |resource: &Name| parent.maximum.iter().any(|(name, _)| name == resource);
        let unknown = capacity
            .named
            .iter()
            .filter(|(resource, capacity)| **capacity != Capacity::Absolute(0) && !known(resource));
        scaled_down.extend(unknown.map(|(resource, _)| (index, resource.clone())));
    }
    let allotments = columns.into_iter().map(|(guaranteed, maximum)| Allotment {
        guaranteed: guaranteed.into_iter().collect(),
        maximum: maximum.into_iter().collect(),
    });
    Split { children: allotments.collect(), scaled_down }
}

/// How much of `whole` a capacity without siblings stands for; by default, all of it.
pub(super) fn limit(capacity: Option<Capacity>, whole: Amount) -> Amount {
    match capacity {
        Some(Capacity::Absolute(amount)) => amount.clamp(0, whole),
        Some(Capacity::Percent(share)) => share.percent_of(whole).min(whole),
        Some(Capacity::Weight(_)) | None => whole,
    }
}

/// What one child asks for, of one resource.
#[derive(PartialEq)]
pub(super) struct ChildSpec {
    capacity: Capacity,
    pub maximum: Amount,
}

impl ChildSpec {
    /// `ceiling` is the parent's maximum.
    pub fn of(
        resource: &str,
        capacity: &CapacityVector,
        maximum: &CapacityVector,
        ceiling: Amount,
    ) -> Self {
        Self {
            capacity: capacity.get(resource).unwrap_or(Capacity::Absolute(0)),
            maximum: limit(maximum.get(resource), ceiling),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Grant {
    pub amount: Amount,
    scaled_down: bool,
}

pub(super) fn divide(total: Amount, specs: &[ChildSpec]) -> Vec<Grant> {
    let mut kinds = [Vec::new(), Vec::new(), Vec::new()];
    for (index, spec) in specs.iter().enumerate() {
        match spec.capacity {
            Capacity::Absolute(amount) => kinds[0].push((index, i128::from(amount.max(0)))),
            Capacity::Percent(share) => kinds[1].push((index, share.units())),
            Capacity::Weight(share) => kinds[2].push((index, share.units())),
        }
    }
    let mut grants = vec![Grant::default(); specs.len()];
    let mut left = i128::from(total);
    // What each kind may add up to before it is scaled down. Weights are always scaled.
    let wholes = [Some(left), Some(Share::HUNDRED.units()), None];
    for (asks, whole) in kinds.iter().zip(wholes) {
        let sum: i128 = asks.iter().map(|(_, ask)| ask).sum();
        let divisor = sum.max(whole.unwrap_or(0)).max(1);
        let mut parts: Vec<_> = asks.iter().map(|(_, ask)| left * ask / divisor).collect();
        let odd_units = usize::try_from(left - parts.iter().sum::<i128>()).unwrap_or(0);
        if whole.is_none() && sum > 0 && odd_units > 0 {
            let remainder = |index: usize| left * asks[index].1 - parts[index] * divisor;
            let mut ranked: Vec<_> =
                (0..asks.len()).map(|index| (Reverse(remainder(index)), index)).collect();
            ranked.select_nth_unstable(odd_units - 1);
            for (_, index) in &ranked[..odd_units] {
                parts[*index] += 1;
            }
        }
        for (&(index, ask), part) in asks.iter().zip(parts) {
            let amount = Amount::try_from(part).unwrap_or(Amount::MAX).min(specs[index].maximum);
            let scaled_down = ask > 0 && whole.is_some_and(|whole| sum > whole);
            grants[index] = Grant { amount, scaled_down };
            left -= i128::from(amount);
        }
    }
    grants
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpus(total: Amount, children: &[(&str, &str)]) -> (Vec<Amount>, usize) {
        let vector = |text: &str| format!("[gpu={text}]").parse::<CapacityVector>().unwrap();
        let vectors: Vec<_> =
            children.iter().map(|(min, max)| (vector(min), vector(max))).collect();
        let pool = Resources::from_iter([("gpu", total)]);
        let parent = Allotment { guaranteed: pool.clone(), maximum: pool };
        let split =
            split(&parent, &vectors.iter().map(|(min, max)| (min, max)).collect::<Vec<_>>());
        let guarantees = split.children.iter().map(|child| child.guaranteed.get("gpu"));
        (guarantees.collect(), split.scaled_down.len())
    }

    #[test]
    fn absolutes_then_percentages_then_weights() {
        let all = "100%";
        assert_eq!(gpus(64, &[("1w", all), ("50%", all), ("16", all)]), (vec![24, 24, 16], 0));
        assert_eq!(gpus(10, &[("15", all), ("5", all), ("1w", all)]), (vec![7, 2, 1], 2));
        assert_eq!(gpus(10, &[("150%", all), ("50%", all)]), (vec![7, 2], 2));
        assert_eq!(gpus(10, &[("1w", all), ("1w", all), ("1w", all)]), (vec![4, 3, 3], 0));
        assert_eq!(gpus(10, &[("0w", all), ("0w", all)]), (vec![0, 0], 0));
        assert_eq!(gpus(10, &[("8", "0"), ("1w", all)]), (vec![0, 10], 0));
    }

    #[test]
    fn children_never_exceed_their_parent() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..3000 {
            let scale = [10, 1 << 40, i64::MAX][rng.usize(..3)];
            let total = rng.i64(0..=scale);
            let specs: Vec<_> = (0..rng.usize(1..7))
                .map(|_| {
                    let share = format!("{}.{}", rng.u32(..120), rng.u32(..1000)).parse().unwrap();
                    let kinds = [
                        Capacity::Absolute(rng.i64(0..=scale)),
                        Capacity::Percent(share),
                        Capacity::Weight(share),
                    ];
                    let maximum = if rng.bool() { total } else { rng.i64(0..=total) };
                    ChildSpec { capacity: kinds[rng.usize(..3)], maximum }
                })
                .collect();
            let grants = divide(total, &specs);
            assert!(grants.iter().map(|g| i128::from(g.amount)).sum::<i128>() <= total.into());
            assert!(grants.iter().zip(&specs).all(|(g, c)| (0..=c.maximum).contains(&g.amount)));
        }
    }
}
