//! Keeping pods within one *domain*: the nodes that agree on some labels, such as those of one rack.

use std::{collections::BTreeMap, sync::Arc};

use super::Node;
use crate::engine::{Name, NodeName};

/// A pool's nodes and domains, each known by its position.
#[derive(Debug, Default)]
pub struct Domains {
    /// `None` for a node that lacks one of the labels.
    of_node: Vec<Option<usize>>,
    /// Of the nodes that take no new pods, but may still have some.
    of_away: BTreeMap<NodeName, Option<usize>>,
    pub(super) members: Vec<Vec<usize>>,
}

impl Domains {
    /// From each node's values of the labels.
    pub fn new<'a, K: Ord>(
        present: impl Iterator<Item = Option<K>>,
        away: impl Iterator<Item = (&'a NodeName, Option<K>)>,
    ) -> Self {
        let mut positions = BTreeMap::new();
        let mut position = |key| {
            let next = positions.len();
            *positions.entry(key).or_insert(next)
        };
        let of_node: Vec<_> = present.map(|key| key.map(&mut position)).collect();
        let of_away = away.map(|(name, key)| (name.clone(), key.map(&mut position))).collect();
        let mut members = vec![Vec::new(); positions.len()];
        for (node, domain) in of_node.iter().enumerate() {
            if let Some(domain) = domain {
                members[*domain].push(node);
            }
        }
        Self { of_node, of_away, members }
    }

    /// As [`Self::of`], if there is such a node.
    pub(super) fn of_away(&self, node: &NodeName) -> Option<Option<usize>> {
        self.of_away.get(node).copied()
    }

    pub fn of(&self, node: &Node) -> Option<usize> {
        self.of_node[node.index]
    }

    /// The nodes of each domain.
    pub fn iter(&self) -> impl Iterator<Item = &[usize]> {
        self.members.iter().map(Vec::as_slice)
    }
}

#[derive(Clone, Debug)]
pub struct Colocation {
    pub domains: Arc<Domains>,
    /// The requests whose pods may go anywhere. Those of all others must be in one domain.
    pub exempt: Vec<Name>,
    /// Once it is known.
    pub domain: Option<usize>,
}

impl Colocation {
    pub fn applies_to(&self, request: &Name) -> bool {
        !self.exempt.contains(request)
    }

    pub(super) fn admits(&self, request: &Name, node: &Node) -> bool {
        !self.applies_to(request)
            || self.domains.of(node).is_some_and(|own| self.domain.is_none_or(|it| it == own))
    }
}
