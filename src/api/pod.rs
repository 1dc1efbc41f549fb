//! What a Pod costs, as the scheduler counts it.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::v1::{Container, Pod, ResourceRequirements},
    apimachinery::pkg::api::resource::Quantity,
};

use crate::engine::{Amount, Name, Resources, Rounding, Unit};

/// The node of a live DaemonSet or static pod, and what the pod takes from it, its slot included.
pub fn node_overhead(pod: &Pod) -> Option<(Name, Resources)> {
    let mut owners = pod.metadata.owner_references.iter().flatten();
    let mirrors = |key: &String| key == "kubernetes.io/config.mirror";
    let fixture = owners.any(|owner| matches!(owner.kind.as_str(), "DaemonSet" | "Node"))
        || pod
            .metadata
            .annotations
            .iter()
            .flat_map(BTreeMap::keys)
            .any(mirrors);
    let phase = pod
        .status
        .as_ref()
        .and_then(|status| status.phase.as_deref());
    let node = pod.spec.as_ref()?.node_name.as_deref()?;
    (fixture && !matches!(phase, Some("Succeeded" | "Failed"))).then(|| {
        (
            node.into(),
            [&pod_cost(pod), &Resources::from_iter([("pods", 1)])]
                .into_iter()
                .sum(),
        )
    })
}

/// The sum for each node.
pub fn overhead_by_node<'a>(
    pods: impl IntoIterator<Item = &'a (Name, Resources)>,
) -> BTreeMap<Name, Resources> {
    let mut nodes = BTreeMap::<Name, Vec<&Resources>>::new();
    for (node, cost) in pods {
        nodes.entry(node.clone()).or_default().push(cost);
    }
    nodes
        .into_iter()
        .map(|(node, costs)| (node, costs.into_iter().sum()))
        .collect()
}

/// The larger of what the pod needs while it starts and while it runs, with its overhead.
pub fn pod_cost(pod: &Pod) -> Resources {
    let Some(spec) = &pod.spec else {
        return Resources::default();
    };
    let (mut sidecars, mut starting) = (Resources::default(), Resources::default());
    for container in spec.init_containers.iter().flatten() {
        let so_far: Resources = [&sidecars, &container_cost(pod, container)]
            .into_iter()
            .sum();
        match container.restart_policy.as_deref() {
            Some("Always") => sidecars = so_far,
            _ => starting = larger(&starting, &so_far),
        }
    }
    let apps: Vec<_> = spec
        .containers
        .iter()
        .map(|app| container_cost(pod, app))
        .collect();
    let containers = larger(&starting, &apps.iter().chain([&sidecars]).sum());

    let pod_level = amounts(
        spec.resources
            .as_ref()
            .and_then(|all| all.requests.as_ref()),
    );
    let others = containers
        .iter()
        .filter(|(name, _)| pod_level.iter().all(|(own, _)| own != *name));
    let overhead = amounts(spec.overhead.as_ref());
    others
        .chain(pod_level.iter())
        .chain(overhead.iter())
        .map(|(name, n)| (name.clone(), n))
        .collect()
}

/// During a resize a container holds the largest of what it asks for, has, and was allotted.
fn container_cost(pod: &Pod, container: &Container) -> Resources {
    let asked = container
        .resources
        .as_ref()
        .map(requests)
        .unwrap_or_default();
    let Some(status) = &pod.status else {
        return asked;
    };
    let mut all = status
        .container_statuses
        .iter()
        .chain(&status.init_container_statuses)
        .flatten();
    let Some(own) = all.find(|own| own.name == container.name && own.resources.is_some()) else {
        return asked;
    };
    let running = amounts(own.resources.as_ref().and_then(|all| all.requests.as_ref()));
    let held = larger(&running, &amounts(own.allocated_resources.as_ref()));
    let infeasible = status.conditions.iter().flatten().any(|condition| {
        condition.type_ == "PodResizePending" && condition.reason.as_deref() == Some("Infeasible")
    });
    if infeasible {
        held
    } else {
        larger(&held, &asked)
    }
}

/// The API server copies a limit into a missing request; a file may not have.
fn requests(requirements: &ResourceRequirements) -> Resources {
    let mut quantities = requirements.limits.clone().unwrap_or_default();
    quantities.extend(requirements.requests.clone().unwrap_or_default());
    amounts(Some(&quantities))
}

/// An amount too large to read costs the most that there is.
fn amounts(quantities: Option<&BTreeMap<String, Quantity>>) -> Resources {
    let amount = |name: &str, text: &str| {
        Unit::of(name)
            .parse(text, Rounding::Up)
            .unwrap_or(Amount::MAX)
    };
    quantities
        .into_iter()
        .flatten()
        .map(|(name, q)| (name.as_str(), amount(name, &q.0)))
        .collect()
}

fn larger(a: &Resources, b: &Resources) -> Resources {
    [a, &b.less(a)].into_iter().sum()
}
