//! Creating a Reservation, and waiting for the answer.

use anyhow::{Context, bail};
use kube::ResourceExt;
use serde_json::Value;

use super::editor::{Editor, IfRefused};
use crate::{
    api::Reservation,
    client::{ATTEMPTS, wait::is_granted},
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
            bail!("no answer in time, so {name} is withdrawn; is the operator running?")
        }
        outcome => outcome?,
    };
    // It may be booked before it can be withdrawn, and then stands.
    for _ in 0..ATTEMPTS {
        if is_granted(&decided) || if_refused == IfRefused::Wait {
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
