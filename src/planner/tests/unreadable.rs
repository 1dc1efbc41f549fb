//! A booking that cannot be read is never treated as empty, and never rewritten.

use serde_json::{Value, json};

use super::world::{T0, World, gpus, hour};
use crate::{
    api::limits,
    engine::{Allocation, HOUR, Resources, Span},
    planner::state::{Booking, PackedSpec},
};

/// What the message must name, and the edit of the status.
type Damage = (&'static str, fn(&mut Value));

/// A pool of 8 GPUs that a daily series fills from 01:00 to 02:00, and another pool beside it.
fn damaged(damage: impl FnOnce(&mut Value)) -> World {
    let mut world = World::new("capacity: {gpu: 8}, horizon: 3d");
    world.queue("other", "capacity: {gpu: 8}");
    world.book("daily", &format!("recurrence: {{schedule: '0 1 * * *'}}, {}", gpus(8, "1h")));
    world.edit_status("daily", damage);
    let booking = world.status("daily")["booking"].clone();
    world.restart();

    assert_eq!(world.status("daily")["booking"], booking);
    assert_eq!(world.status("daily")["reason"], "UnreadableBooking");
    for (type_, status) in [("Ready", "False"), ("AtRisk", "True")] {
        assert_eq!(world.condition("daily", type_)["status"], status);
    }
    assert_eq!(world.heard("daily"), ["Admitted", "UnreadableBooking"]);
    assert_eq!(&*world.planner.counts(world.now).unreadable[0].name, "daily");
    let writes = world.writes;
    world.restart();
    assert_eq!(world.writes, writes);
    world
}

#[test]
fn one_whose_spec_is_from_a_newer_version_keeps_its_room() {
    let damages: [Damage; 4] = [
        ("requestPolicy", |own| own["booking"]["spec"]["requestPolicy"] = json!("Newer")),
        ("onConflict", |own| {
            own["booking"]["spec"]["recurrence"]["onConflict"] = json!("Newer");
            own["phase"] = json!("Newer");
        }),
        ("timeZone", |own| own["booking"]["spec"]["recurrence"]["timeZone"] = json!("Mars/Base")),
        ("skippedCount", |own| own["booking"]["skippedCount"] = json!(1_u64 << 40)),
    ];
    for (field, damage) in damages {
        let mut world = damaged(damage);
        assert!(world.message("daily").contains(field), "{}", world.message("daily"));
        assert_eq!(world.book_at("clash", 25, &gpus(1, "1h")), "Waitlisted/Overcommit");
        assert_eq!(world.book_at("beside", 2, &gpus(8, "1h")), "Admitted");
        world.delete("daily");
        assert_eq!(world.state("clash"), "Admitted");
    }
}

#[test]
fn one_whose_room_cannot_be_read_closes_its_pool_and_no_other() {
    let damages: [Damage; 4] = [
        ("repeatAfter", |own| own["booking"]["allocations"][0]["repeatAfter"] = json!("daily")),
        ("limit", |own| own["booking"]["allocations"][0]["repeatAfter"] = json!("1s*999999999")),
        ("request", |own| own["booking"]["allocations"][0]["request"] = json!("unknown")),
        ("status.booking", |own| own["booking"] = json!({"spec": 7})),
    ];
    for (field, damage) in damages {
        let mut intact = Value::Null;
        let mut world = damaged(|status| {
            intact = status["booking"].clone();
            damage(status);
        });
        assert!(world.message("daily").contains(field), "{}", world.message("daily"));
        assert_eq!(world.book_at("here", 2, &gpus(8, "1h")), "Waitlisted/PoolUnreadable");
        let elsewhere = format!("queueName: other, {}", gpus(8, "1h"));
        assert_eq!(world.book_at("elsewhere", 1, &elsewhere), "Admitted");

        world.edit_status("daily", |status| status["booking"] = intact);
        world.pass(0);
        assert_eq!([world.state("daily"), world.state("here")], ["Admitted", "Admitted"]);
        assert!(world.planner.counts(world.now).unreadable.is_empty());
    }
}

#[test]
fn one_that_is_completed_closes_its_pool_only_if_its_end_is_still_to_come() {
    for (passed, state) in [(0, "Waitlisted/PoolUnreadable"), (2 * HOUR, "Admitted")] {
        let mut world = World::new("capacity: {gpu: 8}");
        world.book_at("job", 1, &gpus(8, "1h"));
        world.pass(passed);
        world.edit_status("job", |status| {
            status["phase"] = json!("Completed");
            status["booking"]["allocations"][0]["repeatAfter"] = json!("daily");
        });
        world.restart();
        assert_eq!(world.book_at("other", 3, &gpus(8, "1h")), state);
    }
}

#[test]
fn a_series_of_very_many_waves_reads_back() {
    let request = json!({"name": "w", "resources": {"gpu": 16}, "count": 160, "gangSize": 1, "duration": "20s"});
    let spec = json!({"queueName": "pool", "recurrence": {"schedule": "0 * * * *"}, "requests": [request]});
    let wave = Allocation {
        span: Span::new(T0, T0 + 20),
        request: "w".into(),
        origin: T0,
        pod: Resources::from_iter([("gpu", 16)]),
        count: 1,
        nodes: Default::default(),
    };
    let offsets = (0..2106).flat_map(|tick| (0..160).map(move |index| tick * HOUR + index * 20));
    let booking = Booking {
        spec: PackedSpec::new(&serde_json::from_value(spec).unwrap()),
        queues: vec!["pool".into()],
        idle: Default::default(),
        waves: offsets.map(|offset| wave.shifted(offset)).collect(),
        series: Some(Box::default()),
    };
    assert_eq!(booking.waves.len(), 336_960);
    let stored = booking.encode();
    assert_eq!(stored.allocations[0].start.to_string(), hour(0));
    assert!(serde_json::to_vec(&stored).unwrap().len() < limits::STATUS_BYTES);
    assert!(Booking::decode(&stored).unwrap() == booking);
}

#[test]
fn in_a_shortage_it_is_the_others_that_give_way() {
    let mut world = World::with_nodes(2, "");
    for name in ["older", "newer"] {
        world.book_at(name, 1, &gpus(8, "1h"));
    }
    world
        .edit_status("newer", |status| status["booking"]["spec"]["requestPolicy"] = json!("Newer"));
    world.node("n1", 0);
    assert_eq!(world.condition("older", "AtRisk")["reason"], "CapacityLost");
}

#[test]
fn a_booking_that_could_move_but_for_one_that_cannot_be_read_says_so_and_stays() {
    let mut world = World::with_nodes(3, "placement: Nodes");
    for name in ["job", "broken"] {
        world.book_at(name, 1, "requests: [{name: w, resources: {gpu: 8}, duration: 1h}]");
    }
    world.edit_status("broken", |status| status["booking"]["allocations"][0]["count"] = json!(0));
    world.node("n0", 0);
    world.pass_until(1, -60);
    let message = world.condition("job", "AtRisk")["message"].as_str().unwrap();
    assert!(message.contains("cannot be read") && message.contains("it stays booked"), "{message}");
    world.delete("broken");
    assert_eq!(world.state("job"), "Admitted");
}
