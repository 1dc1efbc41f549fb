//! The nodes of a root with `placement: Nodes`, as the search knows them.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use super::members::Members;
use crate::{
    engine::{Colocation, Domains, Node, NodeFilter, NodeName, NodePool, Resources, Span},
    model::{NodeInfo, calendar::PoolNode, tolerate_all},
    planner::state::PackedSpec,
};

/// Where device plugins and clouds say which model of GPU a node has.
const MODEL_LABELS: [&str; 4] = [
    "nvidia.com/gpu.product",
    "amd.com/gpu.product-name",
    "cloud.google.com/gke-accelerator",
    "k8s.amazonaws.com/accelerator",
];
/// Users choose the labels, so there is no other bound.
const MAX_CACHED_DOMAINS: usize = 64;

/// Tells the ledger of a node, with its index in its pool, its room and its maintenance.
pub type RegisterNode<'a> = &'a mut dyn FnMut(&NodeName, usize, Resources, &[Span]) -> Node;

/// The lists are in order of name.
pub struct NamedNodes {
    /// Each with the room that unmanaged pods leave.
    nodes: Arc<[Node]>,
    members: Arc<[PoolNode]>,
    away: Vec<Arc<NodeInfo>>,
    has_tainted: bool,
    /// By the labels that make them.
    domains: RefCell<HashMap<Vec<String>, Arc<Domains>>>,
}

impl NamedNodes {
    pub fn new(members: &Members, register: RegisterNode<'_>) -> Self {
        let mut models = BTreeMap::<_, usize>::new();
        for model in members.present.values().filter_map(model_of) {
            *models.entry(model).or_default() += 1;
        }
        let mut nodes = Vec::new();
        for ((name, member), unmanaged) in members.present.iter().zip(&members.unmanaged) {
            let mut node =
                register(name, nodes.len(), member.room.less(unmanaged), &member.maintenance);
            node.is_tainted = !member.own_taints.is_empty();
            if let Some(model) = model_of(member) {
                node.scarcity = models.values().filter(|count| **count > models[model]).count();
            }
            nodes.push(node);
        }
        Self {
            has_tainted: nodes.iter().any(|node| node.is_tainted),
            nodes: nodes.into(),
            members: members.present.values().cloned().collect(),
            away: members.away.values().map(|node| node.info.clone()).collect(),
            domains: RefCell::default(),
        }
    }

    pub fn get(&self, name: &NodeName) -> Option<&Node> {
        self.nodes.get(self.nodes.binary_search_by(|node| node.name.cmp(name)).ok()?)
    }

    /// As `spec` may use them, if its pods must agree on the labels `colocate_by`.
    pub fn for_spec(&self, spec: &PackedSpec, colocate_by: &[String]) -> NodePool {
        let mut pool = NodePool {
            nodes: self.nodes.clone(),
            has_tainted: self.has_tainted,
            ..NodePool::default()
        };
        for (request, constraints) in &spec.constraints {
            if !constraints.selects_every_node() {
                let own = constraints.clone();
                pool.selectors
                    .insert(request.clone(), self.filter(move |node| own.selects(&node.info)));
            }
            if !constraints.tolerations.is_empty() {
                let own = constraints.clone();
                let tolerated =
                    self.filter(move |node| tolerate_all(&own.tolerations, &node.own_taints));
                pool.tolerated.insert(request.clone(), tolerated);
            }
        }
        pool.colocation = (!colocate_by.is_empty()).then(|| Colocation {
            domains: self.domains(colocate_by),
            exempt: spec.requests_without_devices.to_vec(),
            domain: None,
        });
        pool
    }

    pub fn filter(&self, admits: impl Fn(&PoolNode) -> bool + Send + Sync + 'static) -> NodeFilter {
        let members = self.members.clone();
        NodeFilter::new(move |node| admits(&members[node.index]))
    }

    fn domains(&self, labels: &[String]) -> Arc<Domains> {
        let mut known = self.domains.borrow_mut();
        if let Some(domains) = known.get(labels) {
            return domains.clone();
        }
        if known.len() == MAX_CACHED_DOMAINS {
            known.clear();
        }
        let present = self.members.iter().map(|node| node.info.values_of(labels));
        let away = self.away.iter().map(|node| (&node.name, node.values_of(labels)));
        let domains = Arc::new(Domains::new(present, away));
        known.insert(labels.to_vec(), domains.clone());
        domains
    }
}

fn model_of(node: &PoolNode) -> Option<&String> {
    MODEL_LABELS.iter().find_map(|key| node.info.labels.get(*key))
}
