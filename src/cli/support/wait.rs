//! Waiting for the operator to answer a Reservation's spec, and saying what it answered.

use std::time::Duration;

use anyhow::{Context, ensure};
use kube::{Api, ResourceExt};
use tokio::time::{Instant, sleep, timeout_at};

use crate::{
    api::{
        Lenient, Reservation, ReservationStatus,
        condition::{self, READY},
        input::wall_clock::{WallClock, parse_length},
    },
    client::explain_api_error,
    engine::{Seconds, format_duration},
};

#[derive(clap::Args)]
pub(crate) struct WaitArgs {
    /// How long to wait for the verdict
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = parse_length)]
    timeout: Seconds,
}

impl WaitArgs {
    /// `written`, once its status is about that spec. It polls, and so rides out a lost connection.
    pub async fn decided(
        &self,
        api: &Api<Lenient<Reservation>>,
        written: Reservation,
    ) -> anyhow::Result<Reservation> {
        let (name, started) = (written.name_any(), Instant::now());
        let deadline = started + Duration::from_secs(self.timeout.unsigned_abs());
        let mut cause = "is the operator running?".to_owned();
        let poll = async {
            loop {
                match api.get_opt(&name).await {
                    Ok(found) => {
                        let found = found.filter(|found| found.uid() == written.uid());
                        let found = found.with_context(|| format!("{name} has been deleted"))?;
                        let found = found.into_result()?;
                        let generation = found.metadata.generation;
                        ensure!(
                            generation == written.metadata.generation,
                            "someone else has just edited {name}; see `kubectl get lcr {name}`"
                        );
                        if found.status.as_ref().and_then(|s| s.observed_generation) == generation {
                            return Ok(found);
                        }
                    }
                    Err(error) => cause = format!("{:#}.", explain_api_error(error)),
                }
                let pause = started.elapsed() / 4;
                sleep(pause.clamp(Duration::from_millis(20), Duration::from_secs(1))).await;
            }
        };
        let outcome = timeout_at(deadline, poll).await;
        outcome.ok().with_context(|| {
            format!(
                "no verdict after {}; {cause} The request is stored and will still be decided: \
                 see `kubectl get lcr {name}`",
                format_duration(self.timeout)
            )
        })?
    }
}

pub(crate) struct Answer {
    pub granted: bool,
    pub reason: String,
    /// Fit for a terminal.
    pub message: String,
    pub status: ReservationStatus,
}

impl Answer {
    pub fn of(reservation: &Reservation, clock: &WallClock) -> Self {
        let status = reservation.status.clone().unwrap_or_default();
        let ready = condition::find(&status.conditions, READY);
        Self {
            granted: condition::holding(&status.conditions, READY).is_some(),
            reason: clock.localize_times(ready.map_or("", |ready| &ready.reason)),
            message: clock.localize_times(ready.map_or("", |ready| &ready.message)),
            status,
        }
    }
}
