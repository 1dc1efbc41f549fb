//! What the measurements share: a pool of 32 nodes, and seeded bookings for it.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::harness::*;

pub const NODES: usize = 32;
pub const GPUS: i64 = 8 * NODES as i64;

pub async fn pool(placement: &str, lead_time: &str) -> (Cluster, Operator) {
    let cluster = Cluster::scheduled().await;
    let operator = cluster.start_operator(&[]).await;
    cluster.add_pool("pool", NODES, json!({"leadTime": lead_time, "placement": placement})).await;
    (cluster, operator)
}

/// In milliseconds.
pub fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

pub struct Booking {
    pub name: String,
    pub count: u32,
    pub gpus: u32,
    pub start: i64,
    pub length: i64,
}

impl Booking {
    /// For one or two pods of 1, 2, 4 or 8 GPUs.
    pub fn draw(random: &mut fastrand::Rng, name: String, start: i64, length: i64) -> Self {
        Self { name, gpus: 1 << random.u32(0..4), count: random.u32(1..=2), start, length }
    }

    pub const fn end(&self) -> i64 {
        self.start + self.length
    }

    pub fn reservation(&self) -> Value {
        let (start, length) =
            (Timestamp::from_second(self.start).unwrap(), format!("{}s", self.length));
        let mut reservation = gpu_reservation(&self.name, "pool", self.gpus, start, &length);
        reservation["spec"]["requests"][0]["count"] = json!(self.count);
        reservation
    }

    pub fn pod_names(&self) -> impl Iterator<Item = String> {
        (0..self.count).map(|index| format!("{}-{index}", self.name))
    }

    pub fn pods(&self) -> impl Iterator<Item = Value> {
        self.pod_names().map(|pod| gated_pod(&pod, ("reservation", &self.name), self.gpus))
    }
}
