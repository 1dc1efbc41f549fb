//! Packing against exhaustive search, on a few small nodes.

use fastrand::Rng;

use super::*;
use crate::engine::{
    Arrangement, Branch, Demand, Job, Preference, Search, Shares, Tree, Window, extent,
};

const END: Time = 24;

struct Case {
    floor: Floor,
    booked: Vec<Allocation>,
}

fn pod(rng: &mut Rng) -> Resources {
    Resources::from_iter([("gpu", rng.i64(1..=6)), ("cpu", rng.i64(1..=6))])
}

impl Case {
    fn new(rng: &mut Rng) -> Self {
        let nodes = (0..rng.usize(2..=4)).map(|index| Node {
            name: format!("n{index}").into(),
            room: Resources::from_iter([("gpu", 8), ("cpu", rng.i64(6..=12)), ("pods", 4)]),
            labels: Arc::default(),
        });
        let mut case = Self {
            floor: Floor { nodes: nodes.collect(), ..Floor::default() },
            booked: Vec::new(),
        };
        for _ in 0..rng.usize(..12) {
            let start = rng.i64(0..END - 1);
            let node = case.floor.nodes[rng.usize(..case.floor.nodes.len())].name.clone();
            let span = Span::new(start, rng.i64(start + 1..END));
            case.try_hold(Allocation {
                span,
                request: "other".into(),
                origin: start,
                pod: pod(rng),
                count: 1,
                nodes: vec![(node, 1)],
            });
        }
        case
    }

    /// Second by second.
    fn is_sound(&self) -> bool {
        self.floor.nodes.iter().all(|node| {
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

    fn try_hold(&mut self, wave: Allocation) -> bool {
        self.booked.push(wave);
        self.is_sound() || self.booked.pop().is_none()
    }

    /// Tries every node for every pod.
    fn can_hold(&mut self, pods: &[Allocation], first_node: usize) -> bool {
        let Some((pod, rest)) = pods.split_first() else {
            return true;
        };
        (first_node..self.floor.nodes.len()).any(|index| {
            let held = self.try_hold(pod.seated([(self.floor.nodes[index].name.clone(), 1)]));
            let fits =
                held && self.can_hold(rest, if rest.first() == Some(pod) { index } else { 0 });
            self.booked.truncate(self.booked.len() - usize::from(held));
            fits
        })
    }

    fn fits(&mut self, demands: &[Demand], start: Time) -> bool {
        let pods = demands
            .iter()
            .flat_map(|d| vec![Allocation { count: 1, ..d.wave(start, 1) }; d.gang_size as usize]);
        self.can_hold(&pods.collect::<Vec<_>>(), 0)
    }

    /// The start that the search finds, having checked its placement.
    fn place(&mut self, demands: &[Demand], window: Window) -> Option<Time> {
        let shares =
            Shares { capacity: "[gpu=1000,cpu=1000]".parse().unwrap(), ..Shares::default() };
        let tree = Tree::build(
            &[("pool".into(), Branch { shares: Some(&shares), ..Branch::default() })].into(),
        );
        let mut ledger = Ledger::default();
        ledger.charge(on_nodes(&self.booked));
        let before = ledger.contents();
        let mut search = Search::new(&mut ledger, tree.route("pool").unwrap(), &"us".into(), 0);
        search.seat_on(&self.floor);
        let job = Job {
            demands: demands.to_vec(),
            arrangement: Arrangement::Together,
            preference: Preference::Earliest,
        };
        let outcome = search.place(&job, window);
        let waves = search.finish();
        assert_eq!(ledger.contents(), before);
        outcome.ok()?;
        assert!(waves.iter().all(|wave| wave.seats() == wave.count && self.try_hold(wave.clone())));
        self.booked.truncate(self.booked.len() - waves.len());
        extent(&waves).map(|span| span.start)
    }
}

fn demand(rng: &mut Rng, index: usize, most: u32) -> Demand {
    Demand {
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
        let (mut case, demands) = (Case::new(&mut rng), [demand(&mut rng, 0, 5)]);
        let expected = (0..=END).find(|start| case.fits(&demands, *start));
        assert_eq!(case.place(&demands, Window::free(0, NEVER)), expected, "seed {seed}");
    }
}

/// `docs/nodes.md` quotes what this prints with `CASES=4000`.
#[test]
fn mixed_pods_are_seldom_missed() {
    let cases = std::env::var("CASES").map_or(300, |count| count.parse().unwrap());
    let (mut possible, mut missed) = (0, 0);
    for seed in 0..cases {
        let mut rng = Rng::with_seed(seed);
        let mut case = Case::new(&mut rng);
        let demands: Vec<_> =
            (0..rng.usize(2..=3)).map(|index| demand(&mut rng, index, 2)).collect();
        let start = rng.i64(0..END);
        if case.fits(&demands, start) {
            possible += 1;
            missed += u32::from(case.place(&demands, Window::pinned(start, NEVER)).is_none());
        }
    }
    println!("missed {missed} of the {possible} packings that exist");
    assert!(possible > cases / 5 && u64::from(missed) * 20 < possible);
}
