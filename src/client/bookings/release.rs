//! Ending a booking that is under way.

use anyhow::{bail, ensure};

use super::{editor::Editor, target::workload_of};
use crate::api::{Phase, Reservation, ReservationSpec};

/// Gives the Reservation once the rest of its time is free.
pub(crate) async fn release(editor: &Editor, name: &str) -> anyhow::Result<Reservation> {
    let edited = editor.edit(name, |found| {
        if let Some(workload) = workload_of(found) {
            bail!("{name} ends with its workload: kubectl delete {workload}");
        }
        let status = found.status.clone().unwrap_or_default();
        match status.phase {
            // Its start is in the past by the operator's clock, whatever this machine's says.
            Some(Phase::Active) => {
                Ok(ReservationSpec { release_from: status.start, ..found.spec.clone() })
            }
            Some(Phase::Completed | Phase::Expired) => bail!("{name} is over already"),
            _ => bail!("{name} is not running; to give it up, cancel it"),
        }
    });
    let edited = edited.await?;
    let from = edited.spec.release_from;
    ensure!(from.is_some(), "this cluster's laycan is too old to release a booking; cancel it");
    let is_released = |found: &Reservation| {
        found.status.as_ref().is_some_and(|it| it.phase != Some(Phase::Active) || it.start != from)
    };
    editor.wait(&edited, is_released).await
}
