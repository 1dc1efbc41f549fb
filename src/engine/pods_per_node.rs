//! The nodes of one wave.

use std::{ops::Deref, slice, sync::Arc};

use super::NodeName;

/// How many pods are on each node, in order of name. The occurrences of a series share one copy.
#[derive(Clone, Debug, Default, Eq)]
pub struct PodsPerNode(Arc<[(NodeName, u32)]>);

impl PodsPerNode {
    /// The same for two that share their copy.
    pub fn identity(&self) -> *const (NodeName, u32) {
        self.0.as_ptr()
    }
}

/// Adds up the pods of a repeated name, and leaves out the nodes that have none.
impl FromIterator<(NodeName, u32)> for PodsPerNode {
    fn from_iter<I: IntoIterator<Item = (NodeName, u32)>>(assigned: I) -> Self {
        let mut nodes: Vec<_> = assigned.into_iter().filter(|(_, pods)| *pods > 0).collect();
        nodes.sort_by(|a, b| a.0.cmp(&b.0));
        nodes.dedup_by(|next, last| {
            if next.0 == last.0 {
                last.1 = last.1.saturating_add(next.1);
            }
            next.0 == last.0
        });
        if nodes.is_empty() { Self::default() } else { Self(nodes.into()) }
    }
}

impl Deref for PodsPerNode {
    type Target = [(NodeName, u32)];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'a> IntoIterator for &'a PodsPerNode {
    type Item = &'a (NodeName, u32);
    type IntoIter = slice::Iter<'a, (NodeName, u32)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl PartialEq for PodsPerNode {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}

impl Ord for PodsPerNode {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        if Arc::ptr_eq(&self.0, &other.0) {
            std::cmp::Ordering::Equal
        } else {
            self.0.cmp(&other.0)
        }
    }
}

impl PartialOrd for PodsPerNode {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}
