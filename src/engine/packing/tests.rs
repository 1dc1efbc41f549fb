//! Packing against exhaustive search, on a few small nodes.

use fastrand::Rng;

use super::*;
use crate::engine::{
    Allocation, Arrangement, CapacitySpec, Demand, Ledger, NEVER, NodeName, PodSet, Preference,
    QueueInput, QueueTree, Resources, Search, Span, Time, Window, extent, on_nodes,
};

const END: Time = 24;

struct Case {
    pool: NodePool,
    /// With nothing booked.
    ledger: Ledger,
    booked: Vec<Allocation>,
}

fn pod(rng: &mut Rng) -> Resources {
    Resources::from_iter([("gpu", rng.i64(1..=6)), ("cpu", rng.i64(1..=6))])
}

impl Case {
    fn new(rng: &mut Rng) -> Self {
        let mut ledger = Ledger::default();
        let nodes = (0..rng.usize(2..=4)).map(|index| {
            let room = Resources::from_iter([("gpu", 8), ("cpu", rng.i64(6..=12)), ("pods", 4)]);
            ledger.nodes.register(&format!("n{index}").into(), index, room)
        });
        let mut case = Self {
            pool: NodePool { nodes: nodes.collect(), ..NodePool::default() },
            booked: Vec::new(),
            ledger,
        };
        for _ in 0..rng.usize(..12) {
            let start = rng.i64(0..END - 1);
            let node = case.pool.nodes[rng.usize(..case.pool.nodes.len())].name.clone();
            let span = Span::new(start, rng.i64(start + 1..END));
            case.try_book(Allocation {
                span,
                request: "other".into(),
                origin: start,
                pod: pod(rng),
                count: 1,
                nodes: [(node, 1)].into_iter().collect(),
            });
        }
        case
    }

    /// Second by second.
    fn is_within_capacity(&self) -> bool {
        self.pool.nodes.iter().all(|node| {
            (0..2 * END).all(|time| {
                let running = self.booked.iter().filter(|wave| wave.span.contains(time));
                let here = running.flat_map(|wave| {
                    wave.nodes
                        .iter()
                        .filter(|(name, _)| *name == node.name)
                        .map(move |(_, n)| (wave, *n))
                });
                let used = here.fold([0; 3], |[gpu, cpu, pods], (wave, n)| {
                    let n = i64::from(n);
                    [gpu + n * wave.pod.get("gpu"), cpu + n * wave.pod.get("cpu"), pods + n]
                });
                ["gpu", "cpu", "pods"]
                    .iter()
                    .zip(used)
                    .all(|(resource, used)| used <= node.room.get(resource))
            })
        })
    }

    fn try_book(&mut self, wave: Allocation) -> bool {
        self.booked.push(wave);
        let fits = self.is_within_capacity();
        if !fits {
            self.booked.pop();
        }
        fits
    }

    /// Tries every node for every pod.
    fn can_hold(&mut self, pods: &[Allocation], first_node: usize) -> bool {
        let Some((pod, rest)) = pods.split_first() else {
            return true;
        };
        (first_node..self.pool.nodes.len()).any(|index| {
            let held = self.try_book(pod.with_nodes([(self.pool.nodes[index].name.clone(), 1)]));
            let fits =
                held && self.can_hold(rest, if rest.first() == Some(pod) { index } else { 0 });
            self.booked.truncate(self.booked.len() - usize::from(held));
            fits
        })
    }

    fn fits(&mut self, pod_sets: &[PodSet], start: Time) -> bool {
        let pods = pod_sets
            .iter()
            .flat_map(|d| vec![Allocation { count: 1, ..d.wave(start, 1) }; d.gang_size as usize]);
        self.can_hold(&pods.collect::<Vec<_>>(), 0)
    }

    /// The start that the search finds, having checked its placement.
    fn place(&mut self, pod_sets: &[PodSet], window: Window) -> Option<Time> {
        let mut ledger = self.ledger.clone();
        ledger.charge(on_nodes(&self.booked));
        let before = ledger.contents();
        let waves = place(&mut ledger, &tree(), &self.pool, pod_sets, window);
        assert_eq!(ledger.contents(), before);
        let waves = waves?;
        assert!(
            waves
                .iter()
                .all(|wave| wave.pods_with_nodes() == wave.count && self.try_book(wave.clone()))
        );
        self.booked.truncate(self.booked.len() - waves.len());
        extent(&waves).map(|span| span.start)
    }
}

/// Its sums are never in the way.
fn tree() -> QueueTree {
    let shares = CapacitySpec {
        capacity: "[gpu=9999,cpu=9999]".parse().unwrap(),
        ..CapacitySpec::default()
    };
    QueueTree::build(
        &[("pool".into(), QueueInput { shares: Some(&shares), ..QueueInput::default() })].into(),
    )
}

fn place(
    ledger: &mut Ledger,
    tree: &QueueTree,
    pool: &NodePool,
    pod_sets: &[PodSet],
    window: Window,
) -> Option<Vec<Allocation>> {
    let mut search = Search::new(ledger, tree.path("pool").unwrap(), &"us".into(), 0);
    search.use_nodes_of(pool);
    let demand = Demand {
        pod_sets: pod_sets.to_vec(),
        arrangement: Arrangement::Together,
        preference: Preference::Earliest,
    };
    search.place(&demand, window).ok()?;
    Some(search.finish())
}

fn pod_set(rng: &mut Rng, index: usize, most: u32) -> PodSet {
    PodSet {
        name: format!("r{index}").into(),
        pod: pod(rng),
        gang_size: rng.u32(1..=most),
        gangs: 1,
        duration: rng.i64(1..8),
    }
}

#[test]
fn for_identical_pods_the_earliest_start_is_exact() {
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let (mut case, pod_sets) = (Case::new(&mut rng), [pod_set(&mut rng, 0, 5)]);
        let expected = (0..=END).find(|start| case.fits(&pod_sets, *start));
        assert_eq!(case.place(&pod_sets, Window::free(0, NEVER)), expected, "seed {seed}");
    }
}

/// `docs/performance.md` quotes what this prints with `CASES=4000`.
#[test]
fn mixed_pods_are_seldom_refused_when_they_fit() {
    let cases = std::env::var("CASES").map_or(300, |count| count.parse().unwrap());
    let (mut possible, mut missed) = (0, 0);
    for seed in 0..cases {
        let mut rng = Rng::with_seed(seed);
        let mut case = Case::new(&mut rng);
        let pod_sets: Vec<_> =
            (0..rng.usize(2..=3)).map(|index| pod_set(&mut rng, index, 2)).collect();
        let start = rng.i64(0..END);
        if case.fits(&pod_sets, start) {
            possible += 1;
            missed += u32::from(case.place(&pod_sets, Window::pinned(start, NEVER)).is_none());
        }
    }
    println!("missed {missed} of the {possible} packings that exist");
    assert!(possible > cases / 5 && u64::from(missed) * 20 < possible);
}

#[test]
fn moves_overbook_no_node_on_the_way_and_leave_room() {
    let mut helped = 0;
    for seed in 0..1500 {
        let mut rng = Rng::with_seed(seed);
        let (mut case, pod_set) = (Case::new(&mut rng), pod_set(&mut rng, 0, 3));
        let start = rng.i64(0..END);
        let mut ledger = case.ledger.clone();
        ledger.charge(on_nodes(&case.booked));
        let before = ledger.contents();
        // The first two may not move.
        let occupants = |node: &NodeName, span: Span| {
            let here = case.booked.iter().enumerate().skip(2);
            let here =
                here.filter(|(_, wave)| wave.nodes[0].0 == *node && wave.span.overlaps(span));
            Vec::from_iter(here.map(|(key, wave)| Occupant {
                key,
                span: wave.span,
                pod: wave.pod.clone(),
                pods: 1,
                selector: None,
            }))
        };
        let waves = [pod_set.wave(start, 1)];
        let moves = make_room(
            &case.pool,
            &mut ledger.nodes,
            &waves,
            occupants,
            Effort::Full,
            &mut 0,
            u64::MAX,
        );
        assert_eq!(ledger.contents(), before);
        let Some(moves) = moves else { continue };
        helped += u32::from(!moves.is_empty());
        for Move { key, from, to } in moves {
            assert_eq!(*case.booked[key].nodes, [(from, 1)], "seed {seed}");
            case.booked[key].nodes = [(to, 1)].into_iter().collect();
            assert!(case.is_within_capacity(), "seed {seed}");
        }
        assert!(case.fits(&[pod_set], start), "seed {seed}");
    }
    assert!(helped > 20, "{helped}");
}

/// Large enough for the prefilter, whose pages are made early and must keep up with all that follows.
#[test]
fn in_a_large_pool_the_earliest_start_is_still_exact() {
    let mut rng = Rng::with_seed(1);
    let (tree, mut ledger) = (tree(), Ledger::default());
    let register = |ledger: &mut Ledger, index: usize, gpus: i64| {
        let room = Resources::from_iter([("gpu", gpus)]);
        ledger.nodes.register(&format!("n{index:03}").into(), index, room)
    };
    let mut nodes: Vec<_> = (0..130).map(|index| register(&mut ledger, index, 8)).collect();
    let (mut booked, mut delayed) = (Vec::<Allocation>::new(), 0);
    for round in 0..150 {
        match rng.u8(..8) {
            0 if !booked.is_empty() => {
                ledger.release(on_nodes(&[booked.swap_remove(rng.usize(..booked.len()))]))
            }
            1 => {
                let index = rng.usize(..nodes.len());
                nodes[index] = register(&mut ledger, index, rng.i64(8..=20));
            }
            _ => {}
        }
        let pod_set = PodSet {
            name: "r".into(),
            pod: Resources::from_iter([("gpu", rng.i64(3..=8))]),
            gang_size: rng.u32(1..60),
            gangs: 1,
            duration: 900 * rng.i64(1..100) + rng.i64(-1..=1),
        };
        let from = 900 * rng.i64(200..300) + rng.i64(-1..=1);
        let needs = ledger.nodes.needs(&pod_set.pod);
        let mut starts: Vec<_> =
            booked.iter().map(|wave| wave.span.end.max(from)).chain([from]).collect();
        starts.sort_unstable();
        starts.dedup();
        let expected = starts.into_iter().find(|start| {
            let span = pod_set.wave(*start, 1).span;
            nodes.iter().map(|node| ledger.nodes.free_slots(node, &needs, span)).sum::<u32>()
                >= pod_set.gang_size
        });
        let pool = NodePool { nodes: nodes.clone().into(), ..NodePool::default() };
        let waves =
            place(&mut ledger, &tree, &pool, &[pod_set], Window::free(from, NEVER)).unwrap();
        assert_eq!(Some(waves[0].span.start), expected, "round {round}");
        delayed += u32::from(expected != Some(from));
        ledger.charge(on_nodes(&waves));
        booked.extend(waves);
    }
    assert!(delayed > 50, "{delayed}");
}

#[test]
fn nodes_with_thousands_of_pods_are_given_up_after_the_first_few() {
    let mut ledger = Ledger::default();
    let gpus = |count: i64| Resources::from_iter([("gpu", count)]);
    let nodes =
        (0..32).map(|index| ledger.nodes.register(&format!("n{index:02}").into(), index, gpus(8)));
    let pool = NodePool { nodes: nodes.collect(), ..NodePool::default() };
    let wave = |pod, start, duration| {
        PodSet { name: "r".into(), pod, gang_size: 1, gangs: 1, duration }.wave(start, 1)
    };
    let series = || (0..1000).map(|period| wave(gpus(1), 10 * period, 5));
    let four_on_each = || pool.nodes.iter().map(|node| (node.name.clone(), 4));
    for wave in series() {
        ledger.charge(on_nodes(&[wave.with_nodes(four_on_each())]));
    }
    let mut asked = 0;
    let occupants = |_: &NodeName, _| {
        asked += 1;
        Vec::from_iter(series().map(|Allocation { span, pod, .. }| Occupant {
            key: (),
            span,
            pod,
            pods: 4,
            selector: None,
        }))
    };
    let moves = make_room(
        &pool,
        &mut ledger.nodes,
        &[wave(gpus(8), 0, 10_000)],
        occupants,
        Effort::Full,
        &mut 0,
        u64::MAX,
    );
    assert_eq!((moves, asked), (None, 1));
}

#[test]
fn pods_go_only_to_the_nodes_that_their_filter_admits() {
    let mut ledger = Ledger::default();
    let gpus = Resources::from_iter([("gpu", 8)]);
    let nodes =
        (0..4).map(|index| ledger.nodes.register(&format!("n{index}").into(), index, gpus.clone()));
    let odd = NodeFilter::new(|node| node.index % 2 == 1);
    let pool = NodePool {
        nodes: nodes.collect(),
        selectors: [("r".into(), odd)].into(),
        ..NodePool::default()
    };
    let mut nodes_for = |gang_size| {
        let pod_set =
            PodSet { name: "r".into(), pod: gpus.clone(), gang_size, gangs: 1, duration: 5 };
        let waves = place(&mut ledger, &tree(), &pool, &[pod_set], Window::free(0, NEVER))?;
        Some(waves[0].nodes.to_vec())
    };
    assert_eq!(nodes_for(2), Some(vec![("n1".into(), 1), ("n3".into(), 1)]));
    assert_eq!(nodes_for(3), None);
}
