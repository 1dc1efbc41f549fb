//! The stated limits. Each keeps a decision quick or a status small.

use crate::engine::{DAY, HOUR, MINUTE, Seconds};

pub const REQUESTS: usize = 16;
pub const RESOURCES: usize = 16;
pub const COUNT: u32 = 100_000;
/// Of a horizon, a pod's run or a sharing window.
pub const DURATION: Seconds = 366 * DAY;
/// Of a series, within the horizon.
pub const OCCURRENCES: usize = 2500;
/// In `recurrence.except`.
pub const EXCEPTIONS: usize = 256;
pub const DEFAULT_LEAD: Seconds = 2 * MINUTE;
pub const LONGEST_LEAD: Seconds = HOUR;
/// Booked on top of a workload's own time limit, for its controller to fail it in. A suspension
/// would start that count again.
pub const TIME_TO_FAIL: Seconds = 10;
/// The default `maxWavesPerNamespace`. That many on named nodes take about half of the chart's memory limit.
pub const DEFAULT_WAVES_PER_NAMESPACE: usize = 1_000_000;
/// One booking is judged and charged in one step of the planner. So it has at most this many waves, or
/// as many times more as `maxWavesPerNamespace` is above its default.
pub const DEFAULT_WAVES_PER_BOOKING: usize = 50_000;
/// A wave counts once for every so many sums that the ledger keeps of it, and at least once.
pub(crate) const TIMELINES_PER_WAVE: usize = 8;
pub const CAPACITY_WINDOWS: usize = 32;
pub const MAINTENANCE_ENTRIES: usize = 64;
pub const MAINTENANCE_NODES: usize = 1000;
pub const TOLERATIONS: usize = 32;
pub const NODE_SELECTOR_TERMS: usize = 16;
pub const COLOCATION_LABELS: usize = 8;
/// So that a name can be the value of a pod's label.
pub const NAME: usize = 63;
/// In one booking. What is written and what is read are held to this same limit. It is above what
/// version 0.1.0, which limited only what it read, could keep in memory and so have written.
pub const STORED_WAVES: usize = 4_000_000;
pub const STATUS_BYTES: usize = 128 << 10;
