//! What a backlog adds to the time of a cycle.

use std::time::{Duration, Instant};

use super::world::World;
use crate::engine::{DAY, HOUR};

const NODES: usize = 128;
const BACKLOG: usize = 1000;

/// Each node runs `used` borrowers of one GPU.
fn pool(used: usize) -> World {
    let mut world = World::new(NODES, true);
    for n in 0..NODES * used {
        world.put(&format!("p{n}"), Some("b"), 1, &format!("n{}", n % NODES));
    }
    world
}

/// The quickest of many, none of which may find room for anything.
fn cycle_time(world: &mut World) -> Duration {
    let calendar = world.calendar();
    let times = (0..20).map(|_| {
        let began = Instant::now();
        let plan = world.dispatcher.run_cycle(&calendar, 0, usize::MAX);
        assert!(plan.actions.is_empty() && plan.workloads.orders.is_empty());
        began.elapsed()
    });
    times.min().unwrap()
}

#[test]
#[ignore = "a measurement: make bench-pods"]
fn the_time_of_a_cycle_with_a_backlog() {
    for (state, used) in [("full", 8), ("fragmented", 6)] {
        let (mut with_pods, mut with_workloads) = (pool(used), pool(used));
        for n in 0..BACKLOG {
            let (name, size) = (format!("job{n}"), [3, 4, 8][n % 3]);
            with_pods.borrow(&name, "a", size);
            with_workloads.submit(&name, (DAY, DAY + HOUR), (1, size), &[]);
        }
        let alone = cycle_time(&mut pool(used));
        println!(
            "a {state} pool: {alone:.1?} a cycle; {:.1} times that with {BACKLOG} gated pods, and \
             {:.1} with {BACKLOG} waiting workloads",
            cycle_time(&mut with_pods).div_duration_f64(alone),
            cycle_time(&mut with_workloads).div_duration_f64(alone),
        );
    }
}
