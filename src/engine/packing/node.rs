//! A node as packing sees it, and the choice of nodes that a pod may use.

use std::{fmt, sync::Arc};

use crate::engine::{NodeName, Resources};

/// Made by [`NodeLoads::register`](super::NodeLoads::register), and of use only with those loads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub name: NodeName,
    /// Its position in its pool, by which a [`NodeFilter`] can look up what else is known of it.
    pub index: usize,
    pub room: Resources,
    /// It has a taint that is not its pool's.
    pub is_tainted: bool,
    /// How many kinds of node its pool has more of.
    pub scarcity: usize,
    /// Its position in the loads, which all pools share.
    pub(super) row: usize,
}

/// Says which nodes a pod may go on. Cheap to clone.
#[derive(Clone)]
pub struct NodeFilter(Arc<dyn Fn(&Node) -> bool + Send + Sync>);

impl NodeFilter {
    pub fn new(admits: impl Fn(&Node) -> bool + Send + Sync + 'static) -> Self {
        Self(Arc::new(admits))
    }

    pub fn admits(&self, node: &Node) -> bool {
        (self.0)(node)
    }
}

impl fmt::Debug for NodeFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NodeFilter").finish_non_exhaustive()
    }
}
