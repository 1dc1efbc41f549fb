//! laycan on a real API server, beside bare status writes and Kueue.
//!
//! Arguments name the parts to run, and `docs/performance.md` has the method. Linux only.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod backlog;
mod bystander;
#[path = "../costly.rs"]
mod costly;
mod flood;
#[allow(dead_code, unused_imports, reason = "it is shared with the tests")]
#[path = "../../tests/e2e/harness/mod.rs"]
mod harness;
mod jobs;
mod kueue;
mod large;
mod meters;
#[path = "../report.rs"]
mod report;
mod subject;

use report::{check_parts, is_wanted};

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let parts = ["2000", "20000", "jobs", "flood", "large", "costly"].map(String::from);
    let single_inputs = (1..=costly::INPUTS.len()).map(|number| format!("costly-{number}"));
    check_parts(&Vec::from_iter(parts.into_iter().chain(single_inputs)));
    report::header(&["What", "laycan", "Baseline", "Ratio"]);
    for (size, rounds) in [(2000, 11), (20_000, 1)] {
        if is_wanted(&size.to_string()) {
            backlog::compare(size, rounds).await;
        }
    }
    if is_wanted("jobs") {
        jobs::compare().await;
    }
    if is_wanted("flood") {
        flood::measure().await;
    }
    if is_wanted("large") {
        large::measure().await;
    }
    bystander::measure().await;
}
