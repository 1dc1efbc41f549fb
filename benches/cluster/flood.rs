//! One tenant creates requests as fast as it can, while another asks under another root.

use std::time::Duration;

use crate::{
    harness::Cluster,
    meters::Admissions,
    report::row,
    subject::{QUIET, Subject},
};

const SIZE: usize = 10_000;
const PAUSE: Duration = Duration::from_millis(200);

pub async fn measure() {
    let (cluster, subject) = (Cluster::local().await, Subject::Laycan);
    let _operator = subject.install(&cluster).await;
    let mut seen = Admissions::watch(&cluster, &subject);
    seen.time_one(&cluster, "warm-up", QUIET).await;
    let neighbour = async {
        let mut times = Vec::new();
        while seen.count() <= SIZE + times.len() {
            times.push(seen.time_one(&cluster, &format!("other-{}", times.len()), QUIET).await);
            tokio::time::sleep(PAUSE).await;
        }
        times
    };
    let ((), times) = tokio::join!(subject.flood(&cluster, SIZE), neighbour);
    let slowest = times.iter().max().unwrap().as_secs_f64();
    row(&[
        &format!(
            "Beside a flood of {SIZE}: the slowest of {} requests under another root",
            times.len()
        ),
        &format!("{slowest:.2} s"),
        "",
        "",
    ]);
}
