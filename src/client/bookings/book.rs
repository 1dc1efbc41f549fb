//! Creating a Reservation, and waiting for the verdict.

use anyhow::{Context, bail};
use kube::ResourceExt;
use serde_json::Value;

use super::editor::{ATTEMPTS, Editor, IfRefused};
use crate::api::{
    Reservation,
    condition::{self, READY},
};

/// Gives the Reservation as it was decided.
pub(crate) async fn book(
    editor: &Editor,
    manifest: Value,
    if_refused: IfRefused,
) -> anyhow::Result<Reservation> {
    let created = editor.create(manifest).await?;
    let name = created.name_any();
    let mut decided = match editor.decided(created.clone()).await {
        Err(_)
            if if_refused == IfRefused::Withdraw
                && editor.delete(&created).await.unwrap_or(false) =>
        {
            bail!("no verdict in time, so {name} is withdrawn; is the operator running?")
        }
        outcome => outcome?,
    };
    // It may be booked before it can be withdrawn, and then stands.
    for _ in 0..ATTEMPTS {
        let is_booked = decided
            .status
            .as_ref()
            .is_some_and(|it| condition::holding(&it.conditions, READY).is_some());
        if is_booked || if_refused == IfRefused::Wait {
            return Ok(decided);
        }
        if editor
            .delete(&decided)
            .await
            .with_context(|| format!("{name} was refused, and could not be withdrawn"))?
        {
            return Ok(decided);
        }
        decided = editor.decided(decided).await?;
    }
    bail!("{name} was refused, and could not be withdrawn: it keeps changing")
}
