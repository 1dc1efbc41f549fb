//! A small random world, and the rules of a placement checked the slow way: second by second.

use std::{collections::BTreeMap, sync::Arc};

use fastrand::Rng;

use crate::engine::{
    Allocation, Arrangement, BookUpTo, Branch, Claim, Demand, Job, Ledger, Miss, Name, Route,
    Search, Shares, Sharing, Span, Time, Tree, Window,
};

const RESOURCES: [&str; 2] = ["fpga", "gpu"];
/// Nothing is booked before 0 or after this.
const END: Time = 30;

/// For each demand, when each of its gangs starts, in order.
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
    fn take(&mut self, demand: &Demand, start: Time, gangs: i64) -> bool {
        let amount = 100 * gangs * demand.pod.get(self.resource) * i64::from(demand.gang_size);
        let end = start + demand.duration;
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
    route: Arc<Route>,
    ledger: Ledger,
    rooms: Vec<Room>,
}

impl World {
    /// Two teams that may each book most of a pool, with capacity windows, limits on sharing, and
    /// bookings by two namespaces that may already break any of them.
    pub fn random(rng: &mut Rng, with_average: bool) -> Self {
        let pool = shares(rng, "[fpga=8,gpu=10]", with_average);
        let team = shares(rng, "[fpga=6,gpu=7]", with_average);
        let rival = Shares::default();
        let branch = |parent: Option<&str>, shares| Branch {
            parent: parent.map(Name::from),
            shares: Some(shares),
            ..Branch::default()
        };
        let tree = Tree::build(&BTreeMap::from([
            ("pool".into(), branch(None, &pool)),
            ("team".into(), branch(Some("pool"), &team)),
            ("rival".into(), branch(Some("pool"), &rival)),
        ]));

        let mut ledger = Ledger::default();
        let mut booked = Vec::new();
        for _ in 0..rng.usize(..9) {
            let queue = ["team", "rival"][rng.usize(..2)];
            let namespace = ["us", "them"][rng.usize(..2)];
            let (demand, start) = (demand(rng, 0, 1), rng.i64(0..END - 6));
            ledger.charge(Claim {
                accounts: &tree.route(queue).unwrap().accounts(&namespace.into()),
                allocations: &[demand.wave(start, 1)],
            });
            booked.push((queue, namespace, demand, start));
        }

        let route = tree.route("team").unwrap().clone();
        let mut rooms = Vec::new();
        for (level, resource) in route.levels().flat_map(|l| RESOURCES.map(|r| (l, r))) {
            let capacity = |time| level.bookable(level.allotment.at(time)).get(resource);
            let mut limit = |width, only_ours: bool, allowed: &dyn Fn(Time) -> i64| {
                let mut room =
                    Room { resource, width, free: (0..END + width).map(allowed).collect() };
                for (queue, namespace, demand, start) in &booked {
                    let below = *level.name == *"pool" || *level.name == **queue;
                    if below && (!only_ours || *namespace == "us") {
                        room.take(demand, *start, 1);
                    }
                }
                rooms.push(room);
            };
            limit(1, false, &|time| 100 * capacity(time));
            let Some(sharing) = level.sharing else {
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
        Self { route, ledger, rooms }
    }

    /// What the search finds, once it is known to be valid and to have left the ledger as it was.
    pub fn search(&mut self, job: &Job, window: Window) -> Option<Starts> {
        let before = self.ledger.contents();
        let mut search = Search::new(&mut self.ledger, &self.route, &"us".into(), 0);
        let outcome = search.place(job, window);
        let allocations = search.finish();
        assert_eq!(self.ledger.contents(), before);
        assert_ne!(outcome, Err(Miss::OutOfSteps));
        assert_eq!(outcome.is_err(), allocations.is_empty());
        outcome.ok()?;

        let starts: Starts =
            (job.demands.iter()).map(|demand| starts_of(demand, &allocations)).collect();
        let gangs = || {
            let each = job.demands.iter().zip(&starts);
            each.flat_map(|(demand, starts)| starts.iter().map(move |start| (demand, *start)))
        };
        assert!(is_arranged(job, window, &starts), "{job:?} {starts:?}");
        for (demand, start) in gangs() {
            assert!(self.take(demand, start, 1), "{job:?} {starts:?}");
        }
        for (demand, start) in gangs() {
            self.take(demand, start, -1);
        }
        Some(starts)
    }

    /// Shows `visit` every valid placement, until it returns true. Says whether it did.
    pub fn exhaust(
        &mut self,
        job: &Job,
        window: Window,
        visit: &mut dyn FnMut(&Starts) -> bool,
    ) -> bool {
        let mut starts = vec![Vec::new(); job.demands.len()];
        let gangs = |index: usize| vec![index; job.demands[index].gangs as usize];
        let each = (0..job.demands.len()).map(gangs);
        let choices = match job.arrangement {
            Arrangement::Any => each.collect(),
            _ => vec![each.flatten().collect()],
        };
        (choices.iter()).any(|gangs| self.extend(job, window, gangs, &mut starts, visit))
    }

    fn extend(
        &mut self,
        job: &Job,
        window: Window,
        gangs: &[usize],
        starts: &mut Starts,
        visit: &mut dyn FnMut(&Starts) -> bool,
    ) -> bool {
        let Some((&index, rest)) = gangs.split_first() else {
            return is_arranged(job, window, starts) && visit(starts);
        };
        let demand = &job.demands[index];
        let first = starts[index].last().copied().unwrap_or(window.from);
        (first..=window.until - demand.duration).any(|start| {
            starts[index].push(start);
            let found = is_in_order(job, starts) && {
                let fits = self.take(demand, start, 1);
                let found = fits && self.extend(job, window, rest, starts, visit);
                self.take(demand, start, -1);
                found
            };
            starts[index].pop();
            found
        })
    }

    fn take(&mut self, demand: &Demand, start: Time, gangs: i64) -> bool {
        let mut fits = true;
        for room in &mut self.rooms {
            fits &= room.take(demand, start, gangs);
        }
        fits
    }
}

fn shares(rng: &mut Rng, capacity: &str, with_average: bool) -> Shares {
    let start = rng.i64(0..END - 6);
    let window = (
        Span::new(start, start + rng.i64(1..6)),
        format!("[gpu={}]", rng.u32(..13)).parse().unwrap(),
    );
    let percent = |rng: &mut Rng, least| rng.u32(least..=100).to_string().parse().ok();
    let sharing = Sharing {
        window: rng.i64(1..12),
        average: percent(rng, 20).filter(|_| with_average),
        peak: percent(rng, 50).filter(|_| rng.bool()),
    };
    Shares {
        capacity: capacity.parse().unwrap(),
        windows: rng.bool().then_some(window).into_iter().collect(),
        book_up_to: Some([BookUpTo::Guaranteed, BookUpTo::Maximum][rng.usize(..2)]),
        sharing: rng.bool().then_some(sharing),
        ..Shares::default()
    }
}

pub fn demand(rng: &mut Rng, index: usize, gangs: u32) -> Demand {
    Demand {
        name: index.to_string().into(),
        pod: [("fpga", rng.i64(0..3)), ("gpu", rng.i64(1..3))].into_iter().collect(),
        gang_size: rng.u32(1..3),
        gangs,
        duration: rng.i64(1..6),
    }
}

pub fn window(rng: &mut Rng, job: &Job, most_slack: Time) -> Window {
    let from = rng.i64(0..8);
    let until = END.min(from + job.shortest() + rng.i64(0..=most_slack));
    Window::free(from, until)
}

fn starts_of(demand: &Demand, allocations: &[Allocation]) -> Vec<Time> {
    let waves = allocations.iter().filter(|a| a.request == demand.name);
    let gangs = waves.flat_map(|wave| {
        let gangs = wave.count / demand.gang_size;
        assert_eq!(*wave, demand.wave(wave.span.start, gangs));
        vec![wave.span.start; gangs as usize]
    });
    gangs.collect()
}

/// The part of the arrangement that a placement must obey even while it is incomplete.
fn is_in_order(job: &Job, starts: &Starts) -> bool {
    (starts.windows(2).zip(&job.demands)).all(|(pair, earlier)| {
        let (Some(last), Some(next)) = (pair[0].last(), pair[1].first()) else {
            return true;
        };
        match job.arrangement {
            Arrangement::Together => pair[0][0] == *next,
            Arrangement::Ordered => last + earlier.duration <= *next,
            Arrangement::OrderedNoGap => last + earlier.duration == *next,
            Arrangement::Independent | Arrangement::Any => true,
        }
    })
}

fn is_arranged(job: &Job, window: Window, starts: &Starts) -> bool {
    let placed = || job.demands.iter().zip(starts).filter(|(_, s)| !s.is_empty());
    let wanted = match job.arrangement {
        Arrangement::Any => 1,
        _ => job.demands.len(),
    };
    let is_whole = |(demand, starts): (&Demand, &Vec<Time>)| {
        let unbroken = starts.windows(2).all(|w| w[1] <= w[0] + demand.duration);
        starts.len() == demand.gangs as usize
            && window.from <= starts[0]
            && starts[starts.len() - 1] + demand.duration <= window.until
            && (unbroken || job.arrangement != Arrangement::OrderedNoGap)
    };
    placed().count() == wanted
        && placed().all(is_whole)
        && is_in_order(job, starts)
        && (!window.pinned || placed().take(1).all(|(_, starts)| starts[0] == window.from))
}
