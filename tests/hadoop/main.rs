//! The real binary against real ResourceManagers, a real KDC and a real API server.
//! `make test-hadoop` runs it.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[allow(dead_code, unused_imports, reason = "tests/e2e uses the rest")]
#[path = "../e2e/harness/mod.rs"]
mod harness;
mod servers;
mod support;

mod failover;
mod import;
mod parity;
mod reservation;
mod secure;
mod versions;
