//! All that one run's tasks share. They take turns on one thread and a paused clock, and draw from
//! one generator, so a seed fixes the run.

use std::{collections::BTreeMap, fmt, sync::Arc, time::Duration};

use fastrand::Rng;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::Instant;

use crate::{
    promises::{Time, timestamp},
    store::{Key, Store},
};

pub type Shared = Arc<Mutex<World>>;

/// The true time, and the story of the run.
#[derive(Clone, Copy)]
pub struct Timeline {
    epoch: Timestamp,
    began: Instant,
    verbose: bool,
}

impl Timeline {
    pub fn instant(self) -> Timestamp {
        self.epoch + self.began.elapsed()
    }

    pub fn now(self) -> Time {
        self.instant().as_second()
    }

    pub fn note(self, what: fmt::Arguments<'_>) {
        if self.verbose {
            println!("{:.3} {what}", self.instant());
        }
    }
}

/// A flaw in the write protocol, made by the model server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sabotage {
    /// A new leader's voids go nowhere.
    NoFence,
    /// A write with no reply is settled by a read: if it is not stored yet, it is reported refused.
    FreeOnRead,
}

/// In how many cases out of a hundred each thing goes wrong. Each seed leaves some out, since one
/// fault can hide another.
#[derive(Clone, Copy, Debug, Default)]
pub struct Weather {
    pub held: u8,
    pub lost: u8,
    pub refused: u8,
    /// A booking is held, and its sender is struck at once.
    pub ambush: u8,
    pub lag: u8,
    pub relist: u8,
}

pub struct World {
    pub timeline: Timeline,
    pub rng: Rng,
    pub store: Store,
    pub weather: Weather,
    pub sabotage: Option<Sabotage>,
    pub skew: Time,
    /// Until then, the API server answers nobody.
    pub down_until: Instant,
    /// By then, every request that is on its way will have arrived.
    pub quiet_at: Instant,
    /// Status writes to each of these arrive just after that instant, in the order sent.
    pub jams: BTreeMap<Key, Instant>,
    /// The version and the remaining objects of each list that has more pages.
    pub lists: Vec<(usize, Vec<Value>)>,
    pub faults: BTreeMap<&'static str, u64>,
}

impl World {
    pub fn new(seed: u64, sabotage: Option<Sabotage>, verbose: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let timeline = Timeline {
            epoch: timestamp(1_800_000_000 + rng.i64(0..3600)),
            began: Instant::now(),
            verbose,
        };
        let skew = rng.choice([0, 0, 2, 45]).unwrap();
        let mut odds = |most| {
            if rng.u8(..4) == 0 { 0 } else { rng.u8(1..=most) }
        };
        let weather = Weather {
            held: odds(20),
            lost: odds(15),
            refused: odds(8),
            ambush: odds(25),
            lag: odds(20),
            relist: odds(6),
        };
        timeline.note(format_args!("{weather:?}, clocks up to {skew} s off"));
        Self {
            store: Store::new(timeline, skew),
            down_until: timeline.began,
            quiet_at: timeline.began,
            jams: BTreeMap::new(),
            lists: Vec::new(),
            faults: BTreeMap::new(),
            timeline,
            rng,
            weather,
            sabotage,
            skew,
        }
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    /// As likely to be under a tenth of `seconds` as over.
    pub fn up_to(&mut self, seconds: u64) -> Duration {
        let most = if self.rng.bool() { seconds * 100 } else { seconds * 1000 };
        Duration::from_millis(self.rng.u64(1..=most))
    }

    pub fn fault(&mut self, what: &'static str, detail: impl fmt::Display) {
        self.timeline.note(format_args!("{what}: {detail}"));
        *self.faults.entry(what).or_default() += 1;
    }
}
