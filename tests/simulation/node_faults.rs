//! What happens to nodes on an ordinary day.

use serde_json::{Value, json};

use crate::{
    promises::{
        stored::items,
        timestamp,
        workload::{self, NODES, STOPPED_BY_OWNER},
    },
    store::Key,
    world::World,
};

/// Each also undoes an earlier fault of that node.
pub fn inflict(world: &mut World) {
    let name = world.rng.choice(NODES).unwrap();
    let key = Key::of(&workload::node(name, true));
    let taint = |key: &str| json!({"taints": [{"key": key, "effect": "NoSchedule"}]});
    let (what, spec, ready) = match world.rng.u8(..10) {
        0 => ("cordons", json!({"unschedulable": true}), "True"),
        1 => ("drains", json!({"unschedulable": true}), "True"),
        2 => ("taints", taint("node.kubernetes.io/disk-pressure"), "True"),
        3 => ("taints", taint("example.com/broken"), "True"),
        // Its pods run on, unlike those of a node that is down.
        4 => ("nodes out of touch", json!({}), "Unknown"),
        5 => return plan_maintenance(world, name),
        _ => ("returns of nodes", json!({}), "True"),
    };
    world.record_fault(what, name);
    world.store.update(&key, |node| {
        (node["spec"], node["status"]["conditions"][0]["status"]) = (spec, json!(ready));
    });
    if what == "drains" {
        let there = world.store.list("pods").filter(|pod| pod["spec"]["nodeName"] == name);
        for pod in there.map(Key::of).collect::<Vec<_>>() {
            world.store.update(&pod, |pod| {
                pod["metadata"]["annotations"][STOPPED_BY_OWNER] = json!("drained")
            });
            world.store.terminate(&pod, &Value::Null);
        }
    }
}

fn plan_maintenance(world: &mut World, node: &str) {
    let start = world.time.now() + world.rng.i64(0..240);
    let end = start + world.rng.i64(20..180);
    world.record_fault("maintenance", format_args!("{node} from {start} to {end}"));
    let entry = json!({"name": node, "nodeNames": [node], "start": timestamp(start), "end": timestamp(end)});
    let mut rack = rack(world);
    let others = items(&rack["spec"]["maintenance"]).filter(|other| other["name"] != node);
    rack["spec"]["maintenance"] = others.cloned().chain([entry]).collect();
    world.store.apply(rack);
}

pub fn cancel_maintenance(world: &mut World) {
    let mut rack = rack(world);
    rack["spec"].as_object_mut().unwrap().remove("maintenance");
    world.store.apply(rack);
}

pub fn mend_all(world: &mut World) {
    cancel_maintenance(world);
    for name in NODES {
        let node = workload::node(name, true);
        world.store.update(&Key::of(&node), |stored| {
            stored.as_object_mut().unwrap().remove("spec");
            stored["status"] = node["status"].clone();
        });
    }
}

/// The root that has nodes.
pub fn rack(world: &World) -> Value {
    world.store.list("queues").find(|queue| queue["metadata"]["name"] == "rack").unwrap().clone()
}
