//! Legal inputs that cost the planner the most, all under the root `pool`.

use laycan::{
    api::Timestamp,
    engine::{DAY, HOUR, MINUTE, Time},
};
use serde_json::{Value, json};

const GPU: &str = "nvidia.com/gpu";
/// The leaf in which they book, and a bystander too.
pub const LEAF: &str = "shared";
pub const NODES_PER_RACK: usize = 16;

pub struct Case {
    /// Each has 8 GPUs, 96 CPUs and 1 TiB, and the label `rack`.
    pub nodes: usize,
    pub queues: Vec<(String, Value)>,
    /// The specs of Reservations in one namespace.
    pub requests: Vec<Value>,
    /// Done once those have been decided.
    pub then: Then,
}

#[derive(Debug)]
pub enum Then {
    Nothing,
    /// Under another root, and then under this one.
    NodesJoin,
    DeleteTheFirst,
    AskForSlack,
    /// The root is given this spec.
    EditTheRoot(Value),
    /// So many of them, from the first on.
    NodesHave(NodeFault, usize),
}

#[derive(Clone, Copy, Debug)]
pub enum NodeFault {
    Cordon,
    Taint,
    /// It has 7 left.
    LostGpu,
}

/// What it is, the size that it is shown at, and how to make it at any size from the first midnight.
pub type Input = (&'static str, usize, fn(usize, Time) -> Case);

pub const INPUTS: [Input; 28] = [
    ("An hourly series of whole nodes, on all of # named nodes", 256, series_on_all_nodes),
    ("# sibling Queues with 32 capacity windows each, and nodes join", 200, |size, day| {
        siblings(size, 32, day)
    }),
    ("# sibling Queues with one window each, and nodes join", 1000, |size, day| {
        siblings(size, 1, day)
    }),
    ("An hourly series of # stages, and its `slack`", 16, |size, _| Case {
        then: Then::AskForSlack,
        ..in_sum(64, json!({}), vec![hourly_stages(size)])
    }),
    ("# hourly series of 16 stages", 100, |size, _| {
        in_sum(1000, json!({}), vec![hourly_stages(16); size])
    }),
    ("An hourly `Skip` series of # waves", 256, series_of_waves),
    ("The same with # waves, the most that one booking may have", 22, series_of_waves),
    (
        "An hourly series with a launcher, on # named nodes that have other bookings",
        256,
        series_among_others,
    ),
    ("# hourly series under `sharing`", 10, |size, _| {
        in_sum(64, sharing(), vec![hourly(vec![pods("w", 1, 1, "10m")]); size])
    }),
    ("An hourly series of # stages under `sharing`", 16, |size, _| {
        in_sum(64, sharing(), vec![hourly_stages(size)])
    }),
    ("# waiting series of 16 stages, and a deletion", 20, costly_waiters),
    ("# waiters with flexible windows, and a deletion", 1000, flexible_waiters),
    ("# bookings in one namespace under `sharing`", 10_000, |size, day| {
        in_sum(size / 5, sharing(), (0..size).map(|seed| mixed(seed, day)).collect())
    }),
    ("The same, where # are more than the average allows", 10_000, |size, day| {
        in_sum(size / 12, sharing(), (0..size).map(|seed| mixed(seed, day)).collect())
    }),
    ("# bookings in mixed shapes", 10_000, |size, day| {
        in_sum(size / 30, json!({}), (0..size).map(|seed| mixed(seed, day)).collect())
    }),
    ("# bookings of 16 stages with `startEarly`, and a deletion", 1000, early_starters),
    ("# bookings of 8 nodes with `colocateBy`, on 256 nodes", 2000, colocated),
    ("# workloads behind one that ends, on 256 named nodes", 2000, workloads),
    ("64 maintenance entries over # bookings on 256 nodes", 5000, maintenance),
    ("# fragmented waiters on 256 nodes, and a deletion", 300, fragmented),
    ("An hourly series on # named nodes, and one is tainted", 256, |size, day| {
        with_a_spare_node(series_on_all_nodes(size, day), NodeFault::Taint)
    }),
    ("An hourly series of # stages in one rack, and a node is cordoned", 16, |size, _| {
        let series = with(hourly_stages(size), json!({"colocateBy": ["rack"]}));
        with_a_spare_node(case(256, named_root(), vec![series]), NodeFault::Cordon)
    }),
    ("Two hourly series that fill # named nodes, and each node loses a GPU", 200, series_in_halves),
    (
        "A daily series with `finishBy` on # named nodes, and half are cordoned",
        256,
        flexible_series,
    ),
    ("# bookings on 256 named nodes, and half are cordoned", 10_000, |size, day| {
        let requests = (0..size).map(|seed| mixed(seed, day)).collect();
        Case { then: Then::NodesHave(NodeFault::Cordon, 128), ..case(256, named_root(), requests) }
    }),
    ("An hourly series on # named nodes that is fragmented near its end", 256, fragmented_series),
    ("# hourly series of one pod, and the pool loses half", 200, |size, _| {
        let then = Then::EditTheRoot(in_sum(size / 2, json!({}), Vec::new()).queues.remove(0).1);
        Case { then, ..in_sum(size, json!({}), vec![hourly(vec![pods("w", 1, 1, "10m")]); size]) }
    }),
    (
        "An hourly series and a booking of 80 days fill # named nodes, and each loses a GPU",
        200,
        |size, day| {
            let mut case = series_in_halves(size, day);
            case.requests[1] =
                booking(vec![pods("w", size, 3, "80d")], json!({"start": Timestamp(day)}));
            case
        },
    ),
];

pub fn title((name, ..): &Input, size: usize) -> String {
    name.replace('#', &size.to_string())
}

fn pods(name: &str, count: usize, gpus: usize, duration: &str) -> Value {
    let resources = json!({GPU: gpus, "cpu": 8 * gpus, "memory": format!("{}Gi", 64 * gpus)});
    json!({"name": name, "count": count, "resources": resources, "duration": duration})
}

fn with(mut spec: Value, more: Value) -> Value {
    json_patch::merge(&mut spec, &more);
    spec
}

fn booking(requests: Vec<Value>, more: Value) -> Value {
    with(json!({"queueName": LEAF, "requests": requests}), more)
}

fn hourly(requests: Vec<Value>) -> Value {
    booking(requests, json!({"recurrence": {"schedule": "5 * * * *"}}))
}

fn stages(count: usize, gpus: usize, duration: &str) -> Vec<Value> {
    (0..count).map(|index| pods(&format!("s{index}"), 1 + index % 2, gpus, duration)).collect()
}

fn hourly_stages(count: usize) -> Value {
    with(hourly(stages(count, 1, "1m")), json!({"requestPolicy": "Ordered"}))
}

fn sharing() -> Value {
    json!({"sharing": {"window": "7d", "average": "25%", "peak": "75%"}})
}

fn case(nodes: usize, root: Value, requests: Vec<Value>) -> Case {
    let leaf = json!({"parentName": "pool", "bookUpTo": "Maximum"});
    let queues = vec![("pool".into(), root), (LEAF.into(), leaf)];
    Case { nodes, queues, requests, then: Then::Nothing }
}

fn in_sum(gpus: usize, more: Value, requests: Vec<Value>) -> Case {
    let capacity = pods("", 1, gpus, "")["resources"].take();
    case(0, with(json!({"capacity": capacity}), more), requests)
}

fn named_root() -> Value {
    let in_a_rack = json!({"matchExpressions": [{"key": "rack", "operator": "Exists"}]});
    json!({"nodeSelector": in_a_rack, "placement": "Nodes"})
}

fn series_on_all_nodes(nodes: usize, _: Time) -> Case {
    case(nodes, named_root(), vec![hourly(vec![pods("w", nodes, 8, "10m")])])
}

fn series_among_others(nodes: usize, day: Time) -> Case {
    let other = |index: usize| {
        let start = Timestamp(day + index as i64 * HOUR + 20 * MINUTE);
        booking(vec![pods("w", 1 + index % 7, 8, "30m")], json!({"start": start}))
    };
    let mut requests: Vec<_> = (0..4 * nodes).map(other).collect();
    requests.push(hourly(vec![pods("w", nodes, 7, "10m"), pods("launcher", 1, 1, "10m")]));
    case(nodes, named_root(), requests)
}

fn siblings(count: usize, windows: i64, day: Time) -> Case {
    let mut case = case(256, with(named_root(), json!({"placement": "Pool"})), Vec::new());
    case.queues.extend((0..count as i64).map(|sibling| {
        let window = |index| {
            let start = day + index * DAY + sibling * 60;
            let capacity = json!({"default": format!("{}w", 2 + index)});
            json!({"start": Timestamp(start), "end": Timestamp(start + 7 * HOUR + 1), "capacity": capacity})
        };
        let windows: Vec<_> = (0..windows).map(window).collect();
        let spec = json!({"parentName": "pool", "capacity": {"default": "1w"}, "capacityWindows": windows});
        (format!("q{sibling}"), spec)
    }));
    Case { then: Then::NodesJoin, ..case }
}

fn series_of_waves(waves: usize, _: Time) -> Case {
    let request = with(pods("w", waves, 8, "10s"), json!({"gangSize": 1}));
    let series = with(hourly(vec![request]), json!({"recurrence": {"onConflict": "Skip"}}));
    in_sum(9, json!({}), vec![series])
}

fn then_a_deletion(case: Case) -> Case {
    Case { then: Then::DeleteTheFirst, ..case }
}

/// Each fits but for one hour near the horizon.
fn costly_waiters(count: usize, day: Time) -> Case {
    let full =
        |days| booking(vec![pods("w", 8, 8, "1h")], json!({"start": Timestamp(day + days * DAY)}));
    let mut requests = vec![full(1), full(85)];
    requests.extend(vec![hourly_stages(16); count]);
    then_a_deletion(in_sum(64, json!({}), requests))
}

/// A booking every two hours leaves no gap that is long enough.
fn flexible_waiters(count: usize, day: Time) -> Case {
    let small = booking(vec![pods("w", 1, 1, "1m")], json!({"start": Timestamp(day + DAY)}));
    let series = json!({"recurrence": {"schedule": "5 */2 * * *"}});
    let mut requests = vec![small, booking(vec![pods("w", 1, 1, "1m")], series)];
    requests.extend(vec![booking(vec![pods("w", 8, 8, "3h")], json!({})); count]);
    then_a_deletion(in_sum(64, json!({}), requests))
}

/// A fixed start, a window, waves or stages, within 80 days.
fn mixed(seed: usize, day: Time) -> Value {
    let mut rng = fastrand::Rng::with_seed(seed as u64);
    let start = day + MINUTE * rng.i64(0..80 * DAY / MINUTE);
    let (gpus, duration) = (1 << rng.u32(..4), format!("{}h", rng.u32(1..=12)));
    let one = pods("w", rng.usize(1..=2), gpus, &duration);
    let window = json!({"earliestStart": Timestamp(start), "deadline": Timestamp(start + 3 * DAY)});
    match rng.u8(..5) {
        0 | 1 => booking(vec![one], json!({"start": Timestamp(start)})),
        2 => booking(vec![one], window),
        3 => booking(vec![with(one, json!({"count": 4, "gangSize": 1}))], window),
        _ => booking(stages(3, gpus, "2h"), with(window, json!({"requestPolicy": "Ordered"}))),
    }
}

fn early_starters(count: usize, _: Time) -> Case {
    let mut requests = vec![booking(vec![pods("w", 7, 8, "1d")], json!({}))];
    let more = json!({"requestPolicy": "Ordered", "startEarly": true});
    requests.extend(vec![booking(stages(16, 8, "10m"), more); count]);
    then_a_deletion(in_sum(65, json!({}), requests))
}

fn colocated(count: usize, _: Time) -> Case {
    let one = |index| {
        booking(
            vec![pods("w", 8, 8, &format!("{}h", 1 + index % 12))],
            json!({"colocateBy": ["rack"]}),
        )
    };
    case(256, named_root(), (0..count).map(one).collect())
}

/// What a Job books: as soon as may be, and sooner if room comes free.
fn workloads(count: usize, _: Time) -> Case {
    let mut requests = vec![booking(vec![pods("w", 255, 8, "1d")], json!({}))];
    requests.extend((0..count).map(|index| {
        let request = pods("w", 2 + index % 7, 8, &format!("{}m", 30 + index % 300));
        booking(vec![request], json!({"startEarly": true, "atEnd": "Stop"}))
    }));
    then_a_deletion(case(256, named_root(), requests))
}

fn maintenance(count: usize, day: Time) -> Case {
    let entry = |index: i64| {
        let (start, rack) = (day + index * DAY, format!("r{}", index % 16));
        json!({
            "name": format!("m{index}"), "nodeSelector": {"matchLabels": {"rack": rack}},
            "start": Timestamp(start), "end": Timestamp(start + 20 * HOUR),
        })
    };
    let root = with(named_root(), json!({"maintenance": Vec::from_iter((0..64).map(entry))}));
    let requests = (0..count).map(|seed| mixed(seed, day)).collect();
    Case { then: Then::EditTheRoot(root), ..case(256, named_root(), requests) }
}

/// Every node has three GPUs free, and each waiter needs four.
fn fragmented(count: usize, day: Time) -> Case {
    let one =
        |gpus| booking(vec![pods("w", 1, gpus, "4h")], json!({"start": Timestamp(day + DAY)}));
    let mut requests = vec![one(1)];
    requests.extend(vec![one(5); 256]);
    requests.extend(vec![one(4); count]);
    then_a_deletion(case(256, named_root(), requests))
}

fn with_a_spare_node(case: Case, fault: NodeFault) -> Case {
    Case { nodes: case.nodes + 1, then: Then::NodesHave(fault, 1), ..case }
}

fn series_in_halves(nodes: usize, _: Time) -> Case {
    let half = |gpus| hourly(vec![pods("w", nodes, gpus, "10m")]);
    let case = case(nodes, named_root(), vec![half(5), half(3)]);
    Case { then: Then::NodesHave(NodeFault::LostGpu, nodes), ..case }
}

fn flexible_series(nodes: usize, _: Time) -> Case {
    let daily = json!({"recurrence": {"schedule": "5 0 * * *", "finishBy": "23:59"}});
    let series = booking(vec![pods("w", nodes, 8, "10m")], daily);
    let then = Then::NodesHave(NodeFault::Cordon, nodes / 2);
    Case { then, ..case(nodes, named_root(), vec![series]) }
}

/// On its 80th day every node has three GPUs free, and each of its pods needs four.
fn fragmented_series(nodes: usize, day: Time) -> Case {
    let start = json!({"start": Timestamp(day + 80 * DAY)});
    let in_the_way = booking(vec![pods("w", nodes, 5, "4h")], start);
    case(nodes, named_root(), vec![in_the_way, hourly(vec![pods("w", nodes / 2, 4, "10m")])])
}
