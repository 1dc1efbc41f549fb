mod booked;
mod lending;
mod patches;
mod reclaiming;
mod world;

use serde_json::json;
use world::{World, cost, is_held};

use crate::model::PodInfo;

/// Bookings on named nodes come and go while borrowers of every size, each replaced when it is
/// evicted, keep the pool full, and the operator restarts.
#[test]
fn booked_pods_always_bind_on_time_and_nothing_is_evicted_without_a_booking() {
    for seed in 0..3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut world = World::new(3, true);
        world.root.lead_time = 20;
        for node in ["n0", "n1", "n2"] {
            let mut start = random.i64(25..60);
            while start < 200 {
                let (end, size) = (start + random.i64(40..60), 1 << random.u32(0..4));
                let name = format!("{node}-at-{start}");
                world.book(&name, (start, end), (1, size), &[node]);
                world.join(&name, &name, size);
                start = end + random.i64(0..2) * 30;
            }
        }
        for now in 0..200 {
            world.now = now;
            if world.held().iter().filter(|pod| pod.starts_with('b')).count() < 4 {
                world.borrow(
                    &format!("b{now}"),
                    ["a", "b"][random.usize(..2)],
                    1 << random.u32(0..4),
                );
            }
            if random.u8(..20) == 0 {
                world.restart();
            }
            let evicted = world.evicted.len();
            world.step();
            let mut starts = world.bookings.iter().map(|booking| booking.waves[0].span.start);
            assert!(
                world.evicted.len() == evicted
                    || starts.any(|start| (now..=now + 20).contains(&start)),
                "seed {seed}: an eviction at {now}"
            );
            for booking in &world.bookings {
                let wave = &booking.waves[0];
                if now == wave.span.start {
                    let node = world.node_of(&booking.name);
                    assert_eq!(node, Some(&*wave.nodes[0].0), "seed {seed}: {}", booking.name);
                }
            }
            let released = world.pods.values().filter(|pod| !is_held(pod));
            assert!(released.map(cost).sum::<i64>() <= 24, "seed {seed} at {now}");
            assert!(world.risks().is_empty(), "seed {seed} at {now}");
        }
    }
}

#[test]
#[ignore = "a measurement: make bench-pods"]
fn the_memory_of_fifty_thousand_pods() {
    let resident = |field: &str| -> u64 {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        line.split_whitespace().next().unwrap().parse::<u64>().unwrap() / 1024
    };
    let mut world = World::new(5000, true);
    let before = resident("VmRSS:");
    for n in 0..50_000 {
        let toleration = |key| json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300});
        let requests =
            json!({"cpu": "1", "memory": "8Gi", "ephemeral-storage": "1Gi", world::GPU: "1"});
        let mut pod = json!({
            "metadata": {
                "namespace": "machine-learning",
                "name": format!("training-run-of-a-large-model-worker-{n}"),
                "uid": format!("{n:036}"),
                "resourceVersion": "1",
                "labels": {"laycan.dev/queue": "a"},
            },
            "spec": {
                "containers": [{"name": "app", "resources": {"requests": requests}}],
                "tolerations": [toleration("node.kubernetes.io/not-ready"), toleration("node.kubernetes.io/unreachable")],
            },
        });
        if n < 40_000 {
            pod["spec"]["nodeName"] = json!(format!("n{}", n % 5000));
            pod["metadata"]["annotations"] =
                json!({"laycan.dev/released": r#"{"queues":["pool","a"]}"#});
        } else {
            pod["spec"]["schedulingGates"] = json!([{"name": "laycan.dev/admission"}]);
        }
        world.dispatcher.observe(PodInfo::of(serde_json::from_value(pod).unwrap()).unwrap());
    }
    let kept = resident("VmRSS:") - before;
    world.book("train", (30, 100), (1, 8), &["n0"]);
    let plan = world.run_cycle(100);
    let peak = resident("VmHWM:") - before;
    println!("50,000 pods: {kept} MiB kept, {peak} MiB at the peak of a cycle");
    assert_eq!((plan.actions.len(), plan.gated), (8, 10_000));
    assert!(peak < 100);
}
