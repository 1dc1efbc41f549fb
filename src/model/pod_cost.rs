//! What a Pod costs, as the scheduler counts it.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::v1::{Container, Pod, ResourceRequirements},
    apimachinery::pkg::api::resource::Quantity,
};

use crate::engine::{Amount, Resources, Rounding, Unit};

/// The resource of which every pod takes one from its node.
pub const POD_SLOTS: &str = "pods";

pub(crate) fn cost_with_slot(pod: &Pod) -> Resources {
    let slot = Resources::from_iter([(POD_SLOTS, 1)]);
    [&pod_cost(pod), &slot].into_iter().sum()
}

/// The larger of what the pod needs while it starts and while it runs, with its overhead.
pub fn pod_cost(pod: &Pod) -> Resources {
    let Some(spec) = &pod.spec else {
        return Resources::default();
    };
    let (mut sidecars, mut starting) = (Resources::default(), Resources::default());
    for container in spec.init_containers.iter().flatten() {
        let so_far: Resources = [&sidecars, &container_cost(pod, container)].into_iter().sum();
        match container.restart_policy.as_deref() {
            Some("Always") => sidecars = so_far,
            _ => starting = larger(&starting, &so_far),
        }
    }
    let apps: Vec<_> = spec.containers.iter().map(|app| container_cost(pod, app)).collect();
    let containers = larger(&starting, &apps.iter().chain([&sidecars]).sum());

    let asked = amounts(spec.resources.as_ref().and_then(|all| all.requests.as_ref()));
    let status = pod.status.as_ref();
    let resized =
        status.and_then(|status| Some((status.resources.as_ref()?, &status.allocated_resources)));
    let pod_level = match resized {
        Some((running, allotted)) => {
            let held = during_resize(pod, &asked, running, allotted.as_ref());
            asked.iter().map(|(name, _)| (name.clone(), held.get(name))).collect()
        }
        None => asked,
    };
    let others =
        containers.iter().filter(|(name, _)| pod_level.iter().all(|(listed, _)| listed != *name));
    let overhead = amounts(spec.overhead.as_ref());
    others
        .chain(pod_level.iter())
        .chain(overhead.iter())
        .map(|(name, n)| (name.clone(), n))
        .collect()
}

fn container_cost(pod: &Pod, container: &Container) -> Resources {
    let asked = container.resources.as_ref().map(requests).unwrap_or_default();
    let statuses = pod.status.iter();
    let statuses =
        statuses.flat_map(|all| all.container_statuses.iter().chain(&all.init_container_statuses));
    let status = statuses.flatten().find(|status| status.name == container.name);
    match status.and_then(|status| Some((status.resources.as_ref()?, &status.allocated_resources)))
    {
        Some((running, allotted)) => during_resize(pod, &asked, running, allotted.as_ref()),
        None => asked,
    }
}

/// The largest of what is asked for, in force and allotted; but what can never be granted is not asked.
fn during_resize(
    pod: &Pod,
    asked: &Resources,
    running: &ResourceRequirements,
    allotted: Option<&BTreeMap<String, Quantity>>,
) -> Resources {
    let held = larger(&amounts(running.requests.as_ref()), &amounts(allotted));
    let mut conditions = pod.status.iter().flat_map(|all| &all.conditions).flatten();
    let infeasible = conditions.any(|condition| {
        condition.type_ == "PodResizePending" && condition.reason.as_deref() == Some("Infeasible")
    });
    if infeasible { held } else { larger(&held, asked) }
}

/// The API server copies a limit into a missing request; a file may not have.
fn requests(requirements: &ResourceRequirements) -> Resources {
    let mut quantities = requirements.limits.clone().unwrap_or_default();
    quantities.extend(requirements.requests.clone().unwrap_or_default());
    amounts(Some(&quantities))
}

/// An amount too large to read costs the most that there is.
fn amounts(quantities: Option<&BTreeMap<String, Quantity>>) -> Resources {
    let amount =
        |name: &str, text: &str| Unit::of(name).parse(text, Rounding::Up).unwrap_or(Amount::MAX);
    quantities.into_iter().flatten().map(|(name, q)| (name.as_str(), amount(name, &q.0))).collect()
}

fn larger(a: &Resources, b: &Resources) -> Resources {
    [a, &b.less(a)].into_iter().sum()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn app(cpu: &str) -> Value {
        json!({"name": "app", "resources": {"requests": {"cpu": cpu}}})
    }

    fn init(cpu: &str) -> Value {
        json!({"name": "init", "resources": {"requests": {"cpu": cpu}}})
    }

    fn sidecar(cpu: &str) -> Value {
        json!({"name": "side", "restartPolicy": "Always", "resources": {"requests": {"cpu": cpu}}})
    }

    fn cost(spec: &Value, status: &Value) -> String {
        pod_cost(&serde_json::from_value(json!({"spec": spec, "status": status})).unwrap())
            .to_string()
    }

    #[test]
    fn a_pod_costs_what_the_scheduler_counts() {
        let gpus = json!({"limits": {"nvidia.com/gpu": "8"}});
        for (spec, expected) in [
            (json!({"containers": [app("1"), app("2")]}), "3 cpu"),
            (json!({"containers": [app("1"), app("2")], "initContainers": [init("6")]}), "6 cpu"),
            (json!({"containers": [app("1")], "initContainers": [init("4"), init("3")]}), "4 cpu"),
            (
                json!({"containers": [app("2")], "initContainers": [sidecar("1"), init("5")]}),
                "6 cpu",
            ),
            (
                json!({"containers": [app("2")], "initContainers": [init("5"), sidecar("1")]}),
                "5 cpu",
            ),
            (
                json!({
                    "containers": [{"name": "app", "resources": gpus}],
                    "initContainers": [{"name": "side", "restartPolicy": "Always", "resources": gpus}],
                }),
                "16 nvidia.com/gpu",
            ),
            (
                json!({
                    "containers": [app("1"), {"name": "other", "resources": gpus}],
                    "resources": {"requests": {"cpu": "4"}},
                    "overhead": {"cpu": "250m"},
                }),
                "4250m cpu, 8 nvidia.com/gpu",
            ),
            (
                json!({"containers": [{"name": "app", "resources": {"limits": {"cpu": "2"}}}]}),
                "2 cpu",
            ),
            (json!({"containers": [app("100u")]}), "1m cpu"),
        ] {
            assert_eq!(cost(&spec, &json!({})), expected, "{spec}");
        }
    }

    #[test]
    fn a_resize_costs_the_larger_side_unless_it_is_infeasible() {
        for (asked, running, pending, expected) in [
            ("1", "4", "", "4 cpu"),
            ("4", "1", "Deferred", "4 cpu"),
            ("100", "2", "Infeasible", "2 cpu"),
        ] {
            let conditions =
                json!([{"type": "PodResizePending", "status": "True", "reason": pending}]);
            let status = json!({"containerStatuses": [app(running)], "conditions": conditions});
            assert_eq!(cost(&json!({"containers": [app(asked)]}), &status), expected);

            let spec = json!({"containers": [app("1m")], "resources": app(asked)["resources"]});
            let status = json!({"resources": app(running)["resources"], "conditions": conditions});
            assert_eq!(cost(&spec, &status), expected, "at the pod's level");
        }
    }
}
