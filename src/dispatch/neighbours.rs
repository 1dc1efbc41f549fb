//! Which nodes a pod must keep off because of the pods that are there, whatever room they leave.

use std::collections::{BTreeMap, BTreeSet};

use super::{coverage::Coverage, ids::NodeIx, snapshot::RootSnapshot};
use crate::model::PodInfo;

#[derive(Clone, Default)]
pub(super) struct Neighbours {
    /// The [keys](crate::model::Conflicts::key) of the pods on each node.
    keys: BTreeSet<(u64, NodeIx)>,
    /// The lowest priority of the booked pods on each node, of all and of those that may conflict.
    lowest: BTreeMap<NodeIx, [i32; 2]>,
    has_conflicting: bool,
}

impl Neighbours {
    pub fn of(root: &RootSnapshot<'_>, coverage: &Coverage) -> Self {
        let mut all = Self::default();
        for (index, node) in root.nodes.iter_enumerated() {
            all.keys.extend(node.foreign_keys.iter().map(|key| (*key, index)));
        }
        for (index, pod) in root.pods.iter_enumerated() {
            match (pod.node, coverage.pods[index]) {
                (Some(node), Some(_)) => all.add_booked(pod.info, node),
                (Some(node), None) => {
                    all.keys.extend(pod.info.conflicts.key.map(|key| (key, node)))
                }
                (None, _) => {}
            }
        }
        all
    }

    pub fn add_booked(&mut self, pod: &PodInfo, node: NodeIx) {
        self.keys.extend(pod.conflicts.key.map(|key| (key, node)));
        let [of_all, of_conflicting] = self.lowest.entry(node).or_insert([i32::MAX; 2]);
        *of_all = pod.priority.min(*of_all);
        if pod.conflicts.are_possible {
            self.has_conflicting = true;
            *of_conflicting = pod.priority.min(*of_conflicting);
        }
    }

    /// In order. For most pods there are none, and that is known at once.
    pub fn excluded_nodes(&self, pod: &PodInfo) -> impl Iterator<Item = NodeIx> + use<> {
        let mut nodes = BTreeSet::new();
        if let Some(key) = pod.conflicts.key {
            let same =
                self.keys.range((key, NodeIx::from(0))..).take_while(|(other, _)| *other == key);
            nodes.extend(same.map(|(_, node)| *node));
        }
        if pod.conflicts.are_possible || self.has_conflicting {
            nodes.extend(self.lowest.keys().filter(|node| self.exclude(pod, **node)));
        }
        nodes.into_iter()
    }

    /// Whether the scheduler would refuse `pod` there, or might preempt a booked pod for it.
    pub fn exclude(&self, pod: &PodInfo, node: NodeIx) -> bool {
        let might_preempt = |[of_all, of_conflicting]: &[i32; 2]| {
            pod.priority > if pod.conflicts.are_possible { *of_all } else { *of_conflicting }
        };
        pod.conflicts.key.is_some_and(|key| self.keys.contains(&(key, node)))
            || (pod.may_preempt && self.lowest.get(&node).is_some_and(might_preempt))
    }
}
