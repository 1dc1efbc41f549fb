//! What can go wrong, and how often.

use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

/// A flaw in the write protocol, made by the model server to show that the checker finds it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    /// A new leader's voids go nowhere.
    NoFence,
    /// A write with no reply is settled by a read: if it is not stored yet, it is reported refused.
    FreeOnRead,
}

/// In how many requests or watch events out of a hundred each thing goes wrong.
#[derive(Clone, Copy, Debug, Default)]
pub struct FaultRates {
    pub held: u8,
    pub lost: u8,
    pub refused: u8,
    /// The write of a booking is held, and its sender fails at once.
    pub held_past_its_sender: u8,
    pub lag: u8,
    pub relist: u8,
}

impl FaultRates {
    /// Each seed leaves some out, since one fault can hide another.
    pub fn draw(rng: &mut Rng) -> Self {
        let mut rate = |most| if rng.u8(..4) == 0 { 0 } else { rng.u8(1..=most) };
        Self {
            held: rate(20),
            lost: rate(15),
            refused: rate(8),
            held_past_its_sender: rate(25),
            lag: rate(20),
            relist: rate(6),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum ReplicaFault {
    Pause(Duration),
    Crash,
    Terminate,
    /// It runs on, and cannot reach the API server.
    Partition(Duration),
}

impl ReplicaFault {
    pub fn draw(rng: &mut Rng) -> Self {
        let length = up_to(rng, 30) + Duration::from_secs(rng.u64(..20));
        match rng.u8(..6) {
            0 | 1 => Self::Pause(length),
            2 | 3 => Self::Crash,
            4 => Self::Terminate,
            _ => Self::Partition(length),
        }
    }
}

/// As likely to be under a tenth of `seconds` as over.
pub fn up_to(rng: &mut Rng, seconds: u64) -> Duration {
    let most = if rng.bool() { seconds * 100 } else { seconds * 1000 };
    Duration::from_millis(rng.u64(1..=most))
}

/// Makes a `status.booking` unreadable, as a rollback from a later version would.
pub fn give_newer_value(booking: &mut Value) {
    booking["spec"]["timePreference"] = json!("Cheapest");
}

/// Makes a `status.booking` unreadable, as an edit by hand would.
pub fn break_allocation(booking: &mut Value) {
    booking["allocations"][0]["repeatAfter"] = json!("1fortnight");
}
