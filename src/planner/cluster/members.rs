//! What a root makes of the nodes that it selects: their room, their taints and their maintenance.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::core::v1::Taint;

use crate::{
    api::ParsedPool,
    engine::{NodeName, Resources, Time},
    model::{NodeInfo, TakenFromNode, calendar::PoolNode, devices::count_claims, tolerate_all},
};

/// A node that a root selects.
pub struct Selected<'a> {
    pub info: &'a Arc<NodeInfo>,
    /// It is usable, and has been for long enough.
    pub is_up: bool,
    pub devices: Resources,
    pub taken: TakenFromNode,
}

#[derive(Default)]
pub struct Members {
    pub present: BTreeMap<NodeName, PoolNode>,
    /// They hold nothing, and nobody has said when they will be back.
    pub away: BTreeMap<NodeName, PoolNode>,
    /// What pods that laycan does not manage take from each that is present, in order.
    pub unmanaged: Vec<Resources>,
}

/// `selected` is in order of name.
pub fn members(spec: &ParsedPool, selected: &[Selected<'_>], now: Time) -> Members {
    let mut members = Members::default();
    let common = common_taints(selected);
    for node in selected {
        let info = without_pool_taints(node.info, spec);
        // A device that is offered both ways is still one device.
        let all: Resources =
            [&info.allocatable, &node.devices.less(&info.allocatable)].into_iter().sum();
        // Kubernetes gives a pod that asks for a resource a toleration of the taint of that name.
        let is_own =
            |taint: &&Taint| !common.contains(taint) && info.allocatable.get(&taint.key) == 0;
        let mut maintenance = spec.maintenance_of(&info.name, &info.labels);
        maintenance.retain(|span| span.end > now);

        let is_cordoned_by_taint = spec.tolerations.is_some() && !info.taints.is_empty();
        // Its maintenance has taken it out already, and only until the end of that.
        let is_expected_back = maintenance.iter().any(|span| span.contains(now));
        let member = PoolNode {
            room: all.less(&count_claims(&node.taken.agents, &spec.devices)),
            own_taints: if is_expected_back {
                Vec::new()
            } else {
                info.taints.iter().filter(is_own).cloned().collect()
            },
            maintenance,
            info,
        };
        if is_expected_back || (node.is_up && !is_cordoned_by_taint) {
            members.unmanaged.push(count_claims(&node.taken.unmanaged, &spec.devices));
            members.present.insert(member.info.name.clone(), member);
        } else {
            members.away.insert(member.info.name.clone(), member);
        }
    }
    members
}

fn common_taints<'a>(nodes: &[Selected<'a>]) -> Vec<&'a Taint> {
    let of_first = nodes.first().into_iter().flat_map(|node| &node.info.taints);
    of_first.filter(|taint| nodes.iter().all(|node| node.info.taints.contains(taint))).collect()
}

fn without_pool_taints(info: &Arc<NodeInfo>, spec: &ParsedPool) -> Arc<NodeInfo> {
    let Some(tolerations) = spec.tolerations.as_ref().filter(|_| !info.taints.is_empty()) else {
        return info.clone();
    };
    let mut info = NodeInfo::clone(info);
    info.taints.retain(|taint| !tolerate_all(tolerations, std::slice::from_ref(taint)));
    Arc::new(info)
}
