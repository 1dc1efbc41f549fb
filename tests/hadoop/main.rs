//! The real binary against real ResourceManagers, a real KDC and a real API server.
//! `make test-hadoop` runs it.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[allow(dead_code, unused_imports)]
#[path = "../e2e/harness/mod.rs"]
mod harness;
#[allow(dead_code, unused_imports)]
mod servers;
#[allow(dead_code)]
mod support;

mod failover;
mod import;
mod parity;
mod reservation;
mod secure;
mod versions;
