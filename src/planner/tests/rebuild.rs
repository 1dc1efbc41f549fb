//! After any sequence of events, the planner equals one rebuilt from what it stored. On the way,
//! writes land late, out of order or never, and no stored state has a node or the pool overbooked.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::world::World;
use crate::{
    api::{Booking, Timestamp},
    engine::{Account, HOUR, MINUTE, Name, Time},
    planner::{Input, Kind, Outcome, Write},
};

const NODES: usize = 4;

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn reservation(rng: &mut Rng, now: Time) -> String {
    let soon = |rng: &mut Rng| Timestamp(now / 600 * 600 + 600 * rng.i64(-2..30));
    let requests = (0..rng.usize(1..3)).map(|index| {
        let (count, gang) = [(1, 1), (2, 2), (3, 3), (4, 2), (6, 1)][rng.usize(..5)];
        let (gpus, minutes) = (pick(rng, &["1", "2", "3", "5", "8"]), 10 * rng.u32(1..9));
        format!("{{name: r{index}, count: {count}, gangSize: {gang}, resources: {{gpu: {gpus}}}, duration: {minutes}m}}")
    });
    let requests = requests.collect::<Vec<_>>().join(", ");
    let timing = match rng.u8(..7) {
        0 | 1 => format!("start: {}", soon(rng)),
        2 => format!("earliestStart: {}", soon(rng)),
        3 | 4 => format!(
            "deadline: {}, timePreference: {}",
            soon(rng),
            pick(rng, &["Earliest", "Latest"])
        ),
        5 => format!(
            "recurrence: {{schedule: '0 */4 * * *', onConflict: {}}}",
            pick(rng, &["Skip", "Refuse"])
        ),
        _ => "recurrence: {schedule: '0 1 * * *', finishBy: '06:00', onConflict: Skip}".into(),
    };
    let policy = pick(rng, &["Together", "Independent", "Any", "Ordered", "OrderedNoGap"]);
    let (queue, priority) = (pick(rng, &["red", "red", "blue"]), rng.u8(..3));
    format!(
        "queueName: {queue}, priority: {priority}, requestPolicy: {policy}, requests: [{requests}], {timing}"
    )
}

fn queue(rng: &mut Rng, now: Time) -> String {
    let window = format!(
        "capacityWindows: [{{start: {}, end: {}, capacity: {{gpu: 4}}}}]",
        Timestamp(now + HOUR),
        Timestamp(now + 2 * HOUR)
    );
    let more = pick(
        rng,
        &["", "", "state: Closed", "sharing: {window: 6h, average: 40%, peak: 75%}", &window],
    )
    .to_owned();
    let (capacity, limit) =
        (pick(rng, &["1w", "3w", "50%", "16"]), pick(rng, &["Maximum", "Guaranteed"]));
    format!("parentName: pool, capacity: {{gpu: {capacity}}}, bookUpTo: {limit}, {more}")
}

fn pool(names_nodes: bool) -> String {
    format!(
        "horizon: 1d, maxPriority: 2, placement: {}",
        if names_nodes { "Nodes" } else { "Pool" }
    )
}

/// By its own arithmetic. Nodes only ever come and go whole, so none may hold more than 8.
fn assert_nothing_overbooked(world: &World) {
    let mut changes = BTreeMap::<(String, Time), i64>::new();
    for object in world.objects.values().filter(|object| object["status"]["booking"].is_object()) {
        let booking: Booking = serde_json::from_value(object["status"]["booking"].clone()).unwrap();
        for wave in booking.waves().unwrap() {
            assert!(wave.nodes.is_empty() || wave.pods_with_nodes() == wave.count);
            let nodes = wave.nodes.iter().map(|(node, pods)| (node.to_string(), *pods));
            for (holder, pods) in nodes.chain([("pool".into(), wave.count)]) {
                let gpus = wave.pod.get("gpu") * i64::from(pods);
                *changes.entry((holder.clone(), wave.span.start)).or_default() += gpus;
                *changes.entry((holder, wave.span.end)).or_default() -= gpus;
            }
        }
    }
    let mut level = 0;
    for ((holder, time), change) in changes {
        level += change;
        assert!(level <= if holder == "pool" { 8 * NODES as i64 } else { 8 }, "{holder} at {time}");
    }
}

fn disturb(world: &mut World, rng: &mut Rng) {
    let name = format!("{}/r{}", pick(rng, &["a", "b"]), rng.u8(..6));
    match rng.u8(..20) {
        0..10 => world.submit(&name, &reservation(rng, world.now)),
        10 | 11 => world.remove(Kind::Reservation, &name),
        12 => world.queue(pick(rng, &["red", "blue"]), &queue(rng, world.now)),
        13 if rng.bool() => world.remove(Kind::Queue, pick(rng, &["red", "blue"])),
        13 => world.queue("pool", &format!("nodeSelector: {{}}, {}", pool(rng.bool()))),
        14..17 => world.put_node(
            &format!("n{}", rng.usize(..NODES)),
            if rng.u8(..3) == 0 { 0 } else { 8 },
            &[],
        ),
        _ => world.now += rng.i64(0..50 * MINUTE),
    }
}

fn deliver(world: &mut World, rng: &mut Rng, write: Write) {
    match rng.u8(..8) {
        0 => world.observe(Input::Written(write.target, Outcome::Refused)),
        _ => world.store(write, rng.bool()),
    }
    assert_nothing_overbooked(world);
}

/// Without the past of tenants: records keep that of deleted bookings only as sums.
fn levels(world: &World) -> BTreeMap<(Account, Name), Vec<(Time, i128)>> {
    let mut levels = world.planner.term.store.ledger().contents();
    levels.retain(|(account, _), steps| {
        if matches!(account, Account::Tenant { .. }) {
            let past = steps.partition_point(|(time, _)| *time <= world.now);
            steps.drain(..past);
        }
        !steps.is_empty()
    });
    levels
}

fn run(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let mut world = World::with_nodes(NODES, &pool(seed % 2 == 1));
    for name in ["red", "blue"] {
        world.queue(name, "parentName: pool, capacity: {gpu: 1w}, bookUpTo: Maximum");
    }
    for _ in 0..5 {
        let mut in_flight = Vec::new();
        for _ in 0..12 {
            disturb(&mut world, &mut rng);
            in_flight.extend(world.planner.step(world.now, rng.usize(1..8)));
            rng.shuffle(&mut in_flight);
            for write in in_flight.split_off(rng.usize(..=in_flight.len())) {
                deliver(&mut world, &mut rng, write);
            }
        }
        in_flight.into_iter().for_each(|write| deliver(&mut world, &mut rng, write));
        // Long enough for every backoff, and for the grace of a notice that was stored late.
        world.pass(200);
        assert_nothing_overbooked(&world);

        world.write_records();
        let (ledger, objects) = (levels(&world), world.objects.clone());
        let incremental = std::mem::take(&mut world.planner);
        world.restart();

        for (key, object) in objects.iter().filter(|((kind, _), _)| *kind == Kind::Reservation) {
            // A request or an edit that waits for room may get another no, once its window has shrunk.
            let (phase, reason) = (&object["status"]["phase"], &object["status"]["reason"]);
            let fields: &[&str] = if phase == "Waitlisted" {
                &["booking", "start", "end"]
            } else if reason == "Overcommit" || reason == "Fragmented" {
                &["booking", "start", "end", "phase"]
            } else {
                &["booking", "start", "end", "phase", "reason"]
            };
            for field in fields {
                assert_eq!(
                    world.objects[key]["status"][field],
                    object["status"][field],
                    "seed {seed} at {}: {field} of {object}",
                    Timestamp(world.now)
                );
            }
        }
        assert_eq!(levels(&world), ledger, "seed {seed}");
        if world.objects == objects {
            world.planner = incremental;
        }
    }
}

#[test]
fn the_incremental_planner_equals_one_rebuilt() {
    let seeds = std::env::var("SEEDS").map_or(10, |count| count.parse().unwrap());
    (0..seeds).for_each(run);
}
