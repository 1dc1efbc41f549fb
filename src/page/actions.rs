//! The route by which the page changes a booking.

use axum::Json;
use serde::{Deserialize, Serialize};

use super::viewer::{Viewer, malformed, no_answer};
use crate::{
    api::{Timestamp, input::wall_clock::parse_length},
    client::bookings::{Editor, Extension, IfRefused, cancel, extend, release, skip},
    engine::{Seconds, Span, format_duration},
    planner::{MaxExtension, Query},
    server::ApiError,
};

#[derive(Deserialize)]
pub(super) struct Change {
    namespace: String,
    name: String,
    /// Of the one that the viewer saw.
    uid: String,
    #[serde(flatten)]
    action: Action,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "camelCase")]
enum Action {
    Extend { by: String },
    Release,
    Cancel,
    Skip { tick: Timestamp },
}

#[derive(Serialize)]
pub(super) struct Outcome {
    done: bool,
    message: String,
}

pub(super) async fn change(
    viewer: Viewer,
    Json(change): Json<Change>,
) -> Result<Json<Outcome>, ApiError> {
    let (editor, name) =
        (viewer.editor(&change.namespace)?.only_of(change.uid.clone()), &change.name);
    let done = |message| Outcome { done: true, message };
    let outcome = match &change.action {
        Action::Extend { by } => {
            let by =
                parse_length(by.trim()).map_err(|cause| malformed(format!("{by:?}: {cause}")))?;
            extend_by(&viewer, &editor, &change, by).await
        }
        Action::Release => release(&editor, name).await.map(|_| done(format!("Released {name}"))),
        Action::Cancel => cancel(&editor, name).await.map(|()| done(format!("Cancelled {name}"))),
        Action::Skip { tick } => {
            let skipped = skip(&editor, name, Span::new(tick.0, tick.0 + 1), &viewer.clock).await;
            skipped.map(|tick| done(format!("Skipped {name} on {}", viewer.clock.show(tick))))
        }
    };
    outcome.map(Json).map_err(no_answer)
}

async fn extend_by(
    viewer: &Viewer,
    editor: &Editor,
    Change { namespace, name, .. }: &Change,
    by: Seconds,
) -> anyhow::Result<Outcome> {
    let answer =
        extend(editor, name, Extension::By(by), IfRefused::Withdraw, &viewer.clock).await?;
    if answer.granted {
        return Ok(Outcome {
            done: true,
            message: format!("Extended: {name} is {}", answer.message),
        });
    }
    let question = Query::MaxExtension { namespace: namespace.clone(), name: name.clone() };
    let slack =
        viewer.calendar.ask::<MaxExtension>(question).await.ok().filter(|it| it.seconds > 0);
    let advice = slack.map(|it| format!(". It could run {} longer", format_duration(it.seconds)));
    let message = format!(
        "Not extended: {}: {}{}",
        answer.reason,
        answer.message,
        advice.unwrap_or_default()
    );
    Ok(Outcome { done: false, message })
}
