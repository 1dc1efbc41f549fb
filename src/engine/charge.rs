//! What bookings take from the ledger, gathered by the timeline that it goes to.

use std::{collections::BTreeMap, ops::Range, slice};

use foldhash::HashMap;

use super::{
    Account, Allocation, Name, NodeName, Span,
    resources::POD_SLOTS,
    timeline::{Part, edges, levels},
};

/// Some allocations, and where they are charged besides the nodes that they name.
#[derive(Clone, Copy, Debug, Default)]
pub struct Charge<'a> {
    pub accounts: &'a [Account],
    pub allocations: &'a [Allocation],
    /// Its nodes then share their timelines. It must be released as it was charged.
    pub is_series: bool,
}

/// What `waves` take from their nodes, and from no queue.
pub const fn on_nodes(waves: &[Allocation]) -> Charge<'_> {
    Charge { accounts: &[], allocations: waves, is_series: false }
}

/// So many pods of an allocation; fewer than none where they are released.
type Pods<'a> = (&'a Allocation, i128);

/// What one pod of `allocation` takes from `account`.
fn each_pod<'a>(
    account: &Account,
    allocation: &'a Allocation,
) -> impl Iterator<Item = (&'a Name, i128)> + use<'a> {
    let counts_resources = !matches!(account, Account::PodSlots(_));
    let counts_slots =
        matches!(account, Account::PodSlots(_) | Account::Node(_) | Account::AlikeNodes(_));
    let resources = allocation.pod.iter().filter(move |(_, each)| counts_resources && *each > 0);
    resources.chain(counts_slots.then(|| (&*POD_SLOTS, 1))).map(|(name, each)| (name, each.into()))
}

/// Calls `line` for each resource that `charges`, each with its sign, take from some accounts alike.
pub(super) fn for_each_line(
    charges: &[(Charge<'_>, i128)],
    mut line: impl FnMut(&[Account], &Name, &[Part]),
) {
    if charges.iter().all(|(charge, _)| charge.allocations.is_empty()) {
        return;
    }
    // The usual case, in which there is nothing to gather.
    if let [(Charge { accounts, allocations: [only], is_series: false }, sign)] = charges {
        let mut emit = |account: &Account, pods: u32| {
            for (resource, each) in each_pod(account, only) {
                line(
                    slice::from_ref(account),
                    resource,
                    &[(only.span, sign * i128::from(pods) * each)],
                );
            }
        };
        accounts.iter().for_each(|account| emit(account, only.count));
        only.nodes.iter().for_each(|(node, pods)| emit(&Account::Node(node.clone()), *pods));
        return;
    }
    for (accounts, all) in pods_by_accounts(charges) {
        let Some(account) = accounts.first() else { continue };
        let mut by_resource = Vec::<(&Name, Vec<Part>)>::new();
        for (allocation, pods) in &all {
            for (resource, each) in each_pod(account, allocation) {
                let part = (allocation.span, pods * each);
                match by_resource.iter_mut().find(|(name, _)| *name == resource) {
                    Some((_, parts)) => parts.push(part),
                    None => by_resource.push((resource, vec![part])),
                }
            }
        }
        for (resource, parts) in by_resource {
            // Then no account has to put them in order.
            let parts = if accounts.len() > 1 { summed(&parts) } else { parts };
            line(&accounts, resource, &parts);
        }
    }
}

/// The same levels, as parts that are in order and do not overlap.
fn summed(parts: &[Part]) -> Vec<Part> {
    let levels = levels(edges(parts).collect());
    let parts = levels.windows(2).map(|pair| (Span::new(pair[0].0, pair[1].0), pair[0].1));
    parts.filter(|(_, amount)| *amount != 0).collect()
}

/// The accounts that `charges` name, in groups that count the same pods in the same way.
fn alike_accounts<'a>(
    charges: &[(Charge<'a>, i128)],
) -> impl Iterator<Item = (Vec<Account>, Vec<Pods<'a>>)> {
    let mut charges_to = BTreeMap::<&Account, Vec<usize>>::new();
    for (index, (charge, _)) in charges.iter().enumerate() {
        charge
            .accounts
            .iter()
            .for_each(|account| charges_to.entry(account).or_default().push(index));
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (account, indices) in charges_to {
        groups
            .entry((matches!(account, Account::PodSlots(_)), indices))
            .or_default()
            .push(account.clone());
    }
    groups.into_iter().map(|((_, indices), accounts)| {
        let pods = indices.into_iter().flat_map(|index| {
            let (charge, sign) = charges[index];
            charge.allocations.iter().map(move |it| (it, sign * i128::from(it.count)))
        });
        (accounts, pods.collect())
    })
}

fn pods_by_accounts<'a>(charges: &[(Charge<'a>, i128)]) -> Vec<(Vec<Account>, Vec<Pods<'a>>)> {
    let mut by_node = HashMap::<&NodeName, Vec<Pods<'_>>>::default();
    let mut of_series = Vec::new();
    for (Charge { allocations, is_series, .. }, sign) in charges {
        for allocation in allocations.iter().filter(|it| !it.nodes.is_empty()) {
            if *is_series {
                of_series.push((allocation, *sign));
                continue;
            }
            for (node, pods) in &allocation.nodes {
                by_node.entry(node).or_default().push((allocation, sign * i128::from(*pods)));
            }
        }
    }

    let nodes = by_node.into_iter().map(|(node, pods)| (vec![Account::Node(node.clone())], pods));
    let alike = alike_nodes(of_series.iter().map(|(wave, _)| *wave)).map(|(nodes, waves)| {
        let pods = waves.into_iter().map(|(index, pods)| {
            let (wave, sign) = of_series[index];
            (wave, sign * i128::from(pods))
        });
        (vec![Account::AlikeNodes(nodes.into())], pods.collect())
    });
    alike_accounts(charges).chain(nodes).chain(alike).collect()
}

/// The nodes of `waves`, in groups on each node of which they have the same pods. With each group
/// come the positions of the waves that are there, in order, and how many pods each has on one node.
pub fn alike_nodes<'a>(
    waves: impl Iterator<Item = &'a Allocation>,
) -> impl Iterator<Item = (Vec<NodeName>, Vec<(usize, u32)>)> {
    // Each list of nodes is gone through once, however many waves share it.
    let (mut lists, mut known) = (Vec::<Vec<usize>>::new(), HashMap::default());
    let mut by_node = HashMap::<&NodeName, Vec<(usize, u32)>>::default();
    for (index, wave) in waves.enumerate().filter(|(_, wave)| !wave.nodes.is_empty()) {
        let list = *known.entry(wave.nodes.identity()).or_insert(lists.len());
        if list == lists.len() {
            lists.push(Vec::new());
            wave.nodes
                .iter()
                .for_each(|(node, pods)| by_node.entry(node).or_default().push((list, *pods)));
        }
        lists[list].push(index);
    }
    let mut groups = HashMap::<_, Vec<_>>::default();
    for (node, in_lists) in by_node {
        groups.entry(in_lists).or_default().push(node.clone());
    }
    groups.into_iter().map(move |(in_lists, nodes)| {
        let waves = in_lists
            .into_iter()
            .flat_map(|(list, pods)| lists[list].iter().map(move |wave| (*wave, pods)));
        let mut waves: Vec<_> = waves.collect();
        waves.sort();
        (nodes, waves)
    })
}

/// Where one charge differs from another.
#[derive(Clone, Debug, Default)]
pub struct ChargeDelta {
    lines: Vec<(Account, Name, Range<usize>)>,
    /// Negative where the new charge is the smaller.
    parts: Vec<Part>,
}

impl ChargeDelta {
    pub fn between(old: Charge<'_>, new: Charge<'_>) -> Self {
        let mut delta = Self::default();
        // The usual case, which has nothing to cancel out.
        if old.allocations.is_empty() {
            for_each_line(&[(new, 1)], |accounts, resource, parts| {
                delta.push(accounts, resource, parts)
            });
            return delta;
        }
        let (only_old, only_new);
        let (mut old, mut new) = (old, new);
        if (old.accounts, old.is_series) == (new.accounts, new.is_series) {
            (only_old, only_new) = without_common(old.allocations, new.allocations);
            (old.allocations, new.allocations) = (&only_old, &only_new);
        }
        for_each_line(&[(old, -1), (new, 1)], |accounts, resource, parts| {
            delta.push(accounts, resource, &summed(parts));
        });
        delta
    }

    /// When the new charge holds more of something, from the first such second to the last.
    pub fn taken(&self) -> Option<Span> {
        self.parts.iter().filter(|part| part.1 > 0).map(|part| part.0).reduce(Span::hull)
    }

    /// When the new charge holds less of something, from the first such second to the last.
    pub fn freed(&self) -> Option<Span> {
        self.parts.iter().filter(|part| part.1 < 0).map(|part| part.0).reduce(Span::hull)
    }

    /// In how many spans of how many timelines they differ.
    pub fn size(&self) -> usize {
        self.lines.iter().map(|(.., range)| range.len()).sum()
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = (&Account, &Name, &[Part])> {
        let lines = self.lines.iter();
        lines.map(|(account, resource, range)| (account, resource, &self.parts[range.clone()]))
    }

    fn push(&mut self, accounts: &[Account], resource: &Name, parts: &[Part]) {
        let first = self.parts.len();
        self.parts.extend(parts);
        let range = first..self.parts.len();
        self.lines.extend(accounts.iter().map(|it| (it.clone(), resource.clone(), range.clone())));
    }
}

/// What is only in `old`, and what only in `new`. Unless both are sorted, some that both have remain.
fn without_common(old: &[Allocation], new: &[Allocation]) -> (Vec<Allocation>, Vec<Allocation>) {
    let (mut only_old, mut only_new) = (Vec::new(), Vec::new());
    let mut new = new.iter().peekable();
    for one in old {
        only_new.extend(std::iter::from_fn(|| new.next_if(|next| *next < one)).cloned());
        if new.next_if_eq(&one).is_none() {
            only_old.push(one.clone());
        }
    }
    only_new.extend(new.cloned());
    (only_old, only_new)
}
