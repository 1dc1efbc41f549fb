mod booked;
mod clearing;
mod cycle_time;
mod gangs;
mod job;
mod lending;
mod patches;
mod reclaiming;
mod waves;
mod workloads;
mod world;

use serde_json::json;
use world::{World, cost, is_held};

use crate::model::{PodInfo, calendar::AtEnd, workload::WorkloadOrder};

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

/// The same with gangs, whose evicted members are replaced, and with workloads that wait for a try.
#[test]
fn gangs_and_workloads_start_and_stop_whole_and_never_in_a_loop() {
    let (mut evictions, mut stops) = (0, 0);
    for seed in 0..6 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut world = World::new(3, seed % 2 == 0);
        world.root.lead_time = 20;
        for node in ["n0", "n1", "n2"] {
            let mut start = random.i64(60..120);
            while start < 240 {
                let (end, name) = (start + random.i64(40..60), format!("{node}at{start}"));
                world.book(&name, (start, end), (1, 8), &[node]);
                world.bookings.last_mut().unwrap().at_end = AtEnd::Stop(end);
                world.join(&name, &name, 8);
                start = end + random.i64(30..90);
            }
        }
        let gangs = ["g0", "g1"].map(|name| (name, random.u32(2..4), 1 << random.u32(1..4)));
        let mut quiet_until = None;
        for now in 0..240 {
            let before = (world.version, world.request.clone(), world.standing_orders.clone());
            world.now = now;
            for (name, count, size) in gangs {
                let live = world.live_pods(name);
                if random.u8(..40) == 0 {
                    live.iter().for_each(|pod| world.remove(pod));
                } else if live.len() < count as usize {
                    world.join_gang(name, now, count, size);
                }
            }
            if let Some(name) = world.jobs.keys().next().cloned()
                && random.u8(..60) == 0
            {
                world.finish(&name);
            }
            if world.jobs.len() < 3 {
                let start = 10_000 + 100 * now;
                let pods = (random.u32(1..3), 1 << random.u32(1..4));
                world.submit(&format!("w{now}"), (start, start + 35), pods, &[]);
            }
            if random.u8(..40) == 0 {
                world.restart();
                quiet_until = None;
            }
            let is_quiet = world.version == before.0 && quiet_until.is_some_and(|time| now < time);
            let (evicted, held) = (world.evicted.len(), world.held().len());
            world.step();
            if is_quiet {
                assert_eq!(world.standing_orders, before.2, "seed {seed} at {now}");
                assert_eq!(
                    (world.evicted.len(), world.held().len()),
                    (evicted, held),
                    "seed {seed} at {now}"
                );
            }
            let is_settled = world.version == before.0 && world.request == before.1;
            quiet_until = world.next_change.filter(|_| is_settled);
            check_whole_and_on_time(&world, &gangs, seed);
        }
        assert!(world.victims().iter().all(|pod| !pod.starts_with('w')), "seed {seed}");
        for (stopped_at, name, _) in world.orders.iter().filter(|one| one.2 == WorkloadOrder::Stop)
        {
            let earlier = world.orders.iter().rfind(|one| one.1 == *name && one.0 < *stopped_at);
            // Sums do not show which node a booking will need, so only named nodes make a gap sure.
            let gap = if world.root.names_nodes { 15 } else { 1 };
            assert!(stopped_at - earlier.unwrap().0 >= gap, "seed {seed}: {:?}", world.orders());
            let mut starts = world.bookings.iter().map(|booking| booking.waves[0].span.start);
            assert!(starts.any(|start| start == stopped_at + 20), "seed {seed} at {stopped_at}");
            stops += 1;
        }
        evictions += world.victims().iter().filter(|pod| pod.starts_with('g')).count();
    }
    assert!(evictions > 0 && stops > 0, "{evictions} evictions and {stops} stops");
}

fn check_whole_and_on_time(world: &World, gangs: &[(&str, u32, i64)], seed: u64) {
    let now = world.now;
    let jobs = world.jobs.iter().map(|(name, job)| (&**name, job.pods_to_create));
    for (name, count) in gangs.iter().map(|(name, count, _)| (*name, *count as usize)).chain(jobs) {
        let live = world.live_pods(name);
        let released = live.iter().filter(|pod| !is_held(&world.pods[*pod])).count();
        assert!(released == 0 || released == count, "seed {seed} at {now}: {released} of {name}");
        assert_eq!(world.nodes_of(name).len(), released, "seed {seed} at {now}: {name}");
    }
    for booking in world.bookings.iter().filter(|booking| booking.waves[0].span.contains(now)) {
        assert!(world.node_of(&booking.name).is_some(), "seed {seed} at {now}: {}", booking.name);
    }
    assert!(world.risks().is_empty(), "seed {seed} at {now}");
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
