//! A small random world, and the rules of a placement checked the slow way: second by second.

use std::{collections::BTreeMap, sync::Arc};

use fastrand::Rng;

use crate::engine::{
    Allocation, Arrangement, BookUpTo, CapacitySpec, Charge, Demand, Ledger, PodSet, QueueInput,
    QueuePath, QueueTree, Search, SearchError, Sharing, Span, Time, Window,
};

const RESOURCES: [&str; 2] = ["fpga", "gpu"];
/// Nothing is booked before 0 or after this.
const END: Time = 30;

/// For each pod set, when each of its gangs starts, in order.
pub type Starts = Vec<Vec<Time>>;

/// One limit on one resource: what it leaves free in each window of `width` seconds.
#[derive(Debug)]
struct Room {
    resource: &'static str,
    width: Time,
    /// By the window's last second. In hundredths, so that percentages are exact.
    free: Vec<i64>,
}

impl Room {
    /// Takes `gangs` gangs (or gives them back), and says whether the windows they touch hold them.
    fn take(&mut self, pod_set: &PodSet, start: Time, gangs: i64) -> bool {
        let amount = 100 * gangs * pod_set.pod.get(self.resource) * i64::from(pod_set.gang_size);
        let end = start + pod_set.duration;
        let mut fits = true;
        for last in start..end + self.width - 1 {
            let overlap = end.min(last + 1) - start.max(last + 1 - self.width);
            self.free[last as usize] -= amount * overlap;
            fits &= amount == 0 || self.free[last as usize] >= 0;
        }
        fits
    }
}

pub struct World {
    path: Arc<QueuePath>,
    ledger: Ledger,
    rooms: Vec<Room>,
}

impl World {
    /// Two teams that may each book most of a pool, with capacity windows, limits on sharing, and
    /// bookings by two namespaces that may already break any of them.
    pub fn random(rng: &mut Rng, with_average: bool) -> Self {
        let pool = shares(rng, "[fpga=8,gpu=10]", with_average);
        let team = shares(rng, "[fpga=6,gpu=7]", with_average);
        let rival = CapacitySpec::default();
        let input = |parent: Option<&str>, shares| QueueInput {
            parent: parent.map(Into::into),
            shares: Some(shares),
            ..QueueInput::default()
        };
        let tree = QueueTree::build(&BTreeMap::from([
            ("pool".into(), input(None, &pool)),
            ("team".into(), input(Some("pool"), &team)),
            ("rival".into(), input(Some("pool"), &rival)),
        ]));

        let mut ledger = Ledger::default();
        let mut booked = Vec::new();
        for _ in 0..rng.usize(..9) {
            let queue = ["team", "rival"][rng.usize(..2)];
            let namespace = ["us", "them"][rng.usize(..2)];
            let (pod_set, start) = (pod_set(rng, 0, 1), rng.i64(0..END - 6));
            ledger.charge(Charge {
                is_series: false,
                accounts: &tree.path(queue).unwrap().accounts(&namespace.into()),
                allocations: &[pod_set.wave(start, 1)],
            });
            booked.push((queue, namespace, pod_set, start));
        }

        let path = tree.path("team").unwrap().clone();
        let mut rooms = Vec::new();
        for (ancestor, resource) in path.queues().flat_map(|l| RESOURCES.map(|r| (l, r))) {
            let capacity = |time| ancestor.bookable(ancestor.allotment.at(time)).get(resource);
            let mut limit = |width, only_ours: bool, allowed: &dyn Fn(Time) -> i64| {
                let mut room =
                    Room { resource, width, free: (0..END + width).map(allowed).collect() };
                for (queue, namespace, pod_set, start) in &booked {
                    let below = *ancestor.name == *"pool" || *ancestor.name == **queue;
                    if below && (!only_ours || *namespace == "us") {
                        room.take(pod_set, *start, 1);
                    }
                }
                rooms.push(room);
            };
            limit(1, false, &|time| 100 * capacity(time));
            let Some(sharing) = ancestor.sharing else {
                continue;
            };
            if let Some(peak) = sharing.peak {
                limit(1, true, &|time| peak.percent_of(100) * capacity(time));
            }
            if let Some(average) = sharing.average {
                let allowance = average.percent_of(100) * capacity(-1) * sharing.window;
                limit(sharing.window, true, &|_| allowance);
            }
        }
        Self { path, ledger, rooms }
    }

    /// What the search finds, once it is known to be valid and to have left the ledger as it was.
    pub fn search(&mut self, demand: &Demand, window: Window) -> Option<Starts> {
        let before = self.ledger.contents();
        let mut search = Search::new(&mut self.ledger, &self.path, &"us".into(), 0);
        let outcome = search.place(demand, window);
        let allocations = search.finish();
        assert_eq!(self.ledger.contents(), before);
        assert_ne!(outcome, Err(SearchError::OutOfSteps));
        assert_eq!(outcome.is_err(), allocations.is_empty());
        outcome.ok()?;

        let starts: Starts =
            (demand.pod_sets.iter()).map(|pod_set| starts_of(pod_set, &allocations)).collect();
        let gangs = || {
            let each = demand.pod_sets.iter().zip(&starts);
            each.flat_map(|(pod_set, starts)| starts.iter().map(move |start| (pod_set, *start)))
        };
        assert!(is_arranged(demand, window, &starts), "{demand:?} {starts:?}");
        for (pod_set, start) in gangs() {
            assert!(self.take(pod_set, start, 1), "{demand:?} {starts:?}");
        }
        for (pod_set, start) in gangs() {
            self.take(pod_set, start, -1);
        }
        Some(starts)
    }

    /// Shows `visit` every valid placement, until it returns true. Says whether it did.
    pub fn exhaust(
        &mut self,
        demand: &Demand,
        window: Window,
        visit: &mut dyn FnMut(&Starts) -> bool,
    ) -> bool {
        let mut starts = vec![Vec::new(); demand.pod_sets.len()];
        let gangs = |index: usize| vec![index; demand.pod_sets[index].gangs as usize];
        let each = (0..demand.pod_sets.len()).map(gangs);
        let choices = match demand.arrangement {
            Arrangement::Any => each.collect(),
            _ => vec![each.flatten().collect()],
        };
        (choices.iter()).any(|gangs| self.extend(demand, window, gangs, &mut starts, visit))
    }

    fn extend(
        &mut self,
        demand: &Demand,
        window: Window,
        gangs: &[usize],
        starts: &mut Starts,
        visit: &mut dyn FnMut(&Starts) -> bool,
    ) -> bool {
        let Some((&index, rest)) = gangs.split_first() else {
            return is_arranged(demand, window, starts) && visit(starts);
        };
        let pod_set = &demand.pod_sets[index];
        let first = starts[index].last().copied().unwrap_or(window.from);
        (first..=window.until - pod_set.duration).any(|start| {
            starts[index].push(start);
            let found = is_in_order(demand, starts) && {
                let fits = self.take(pod_set, start, 1);
                let found = fits && self.extend(demand, window, rest, starts, visit);
                self.take(pod_set, start, -1);
                found
            };
            starts[index].pop();
            found
        })
    }

    fn take(&mut self, pod_set: &PodSet, start: Time, gangs: i64) -> bool {
        let mut fits = true;
        for room in &mut self.rooms {
            fits &= room.take(pod_set, start, gangs);
        }
        fits
    }
}

fn shares(rng: &mut Rng, capacity: &str, with_average: bool) -> CapacitySpec {
    let start = rng.i64(0..END - 6);
    let window = (
        Span::new(start, start + rng.i64(1..6)),
        format!("[gpu={}]", rng.u32(..13)).parse().unwrap(),
    );
    let percent = |rng: &mut Rng, least| rng.u32(least..=100).to_string().parse().ok();
    let (width, average, peak) = (rng.i64(1..12), percent(rng, 20), percent(rng, 50));
    let sharing = Sharing {
        window: width,
        average: if with_average { average } else { None },
        peak: if rng.bool() { peak } else { None },
    };
    CapacitySpec {
        capacity: capacity.parse().unwrap(),
        windows: rng.bool().then_some(window).into_iter().collect(),
        book_up_to: Some([BookUpTo::Guaranteed, BookUpTo::Maximum][rng.usize(..2)]),
        sharing: rng.bool().then_some(sharing),
        ..CapacitySpec::default()
    }
}

pub fn pod_set(rng: &mut Rng, index: usize, gangs: u32) -> PodSet {
    PodSet {
        name: index.to_string().into(),
        pod: [("fpga", rng.i64(0..3)), ("gpu", rng.i64(1..3))].into_iter().collect(),
        gang_size: rng.u32(1..3),
        gangs,
        duration: rng.i64(1..6),
    }
}

pub fn window(rng: &mut Rng, demand: &Demand, most_slack: Time) -> Window {
    let from = rng.i64(0..8);
    let until = END.min(from + demand.shortest() + rng.i64(0..=most_slack));
    Window::free(from, until)
}

fn starts_of(pod_set: &PodSet, allocations: &[Allocation]) -> Vec<Time> {
    let waves = allocations.iter().filter(|a| a.request == pod_set.name);
    let gangs = waves.flat_map(|wave| {
        let gangs = wave.count / pod_set.gang_size;
        assert_eq!(*wave, pod_set.wave(wave.span.start, gangs));
        vec![wave.span.start; gangs as usize]
    });
    gangs.collect()
}

/// The part of the arrangement that a placement must obey even while it is incomplete.
fn is_in_order(demand: &Demand, starts: &Starts) -> bool {
    (starts.windows(2).zip(&demand.pod_sets)).all(|(pair, earlier)| {
        let (Some(last), Some(next)) = (pair[0].last(), pair[1].first()) else {
            return true;
        };
        match demand.arrangement {
            Arrangement::Together => pair[0][0] == *next,
            Arrangement::Ordered => last + earlier.duration <= *next,
            Arrangement::OrderedNoGap => last + earlier.duration == *next,
            Arrangement::Independent | Arrangement::Any => true,
        }
    })
}

fn is_arranged(demand: &Demand, window: Window, starts: &Starts) -> bool {
    let placed = || demand.pod_sets.iter().zip(starts).filter(|(_, s)| !s.is_empty());
    let wanted = match demand.arrangement {
        Arrangement::Any => 1,
        _ => demand.pod_sets.len(),
    };
    let is_whole = |(pod_set, starts): (&PodSet, &Vec<Time>)| {
        let unbroken = starts.windows(2).all(|w| w[1] <= w[0] + pod_set.duration);
        starts.len() == pod_set.gangs as usize
            && window.from <= starts[0]
            && starts[starts.len() - 1] + pod_set.duration <= window.until
            && (unbroken || demand.arrangement != Arrangement::OrderedNoGap)
    };
    placed().count() == wanted
        && placed().all(is_whole)
        && is_in_order(demand, starts)
        && (!window.pinned || placed().take(1).all(|(_, starts)| starts[0] == window.from))
}
