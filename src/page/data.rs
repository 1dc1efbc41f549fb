//! The routes from which the page gets what it shows.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Query as UrlQuery, State},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    sessions::Sessions,
    viewer::{Viewer, no_answer},
};
use crate::{
    api::Timestamp,
    client::Freshness,
    engine::{DAY, NEVER, Seconds, Span},
    planner::{Query, QueueSummary, ReservationSummary},
    server::ApiError,
};

/// How far back the page can look.
const HISTORY: Seconds = 7 * DAY;

#[derive(Deserialize)]
pub(super) struct StateParams {
    /// The one that the page has. If it is still current, the calendar is left out.
    revision: Option<u64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PageState {
    #[serde(flatten)]
    freshness: Freshness,
    namespace: String,
    all_namespaces: bool,
    /// If so, answers can change while the revision does not.
    asks_the_operator: bool,
    calendar: Option<Listings>,
}

#[derive(Serialize)]
struct Listings {
    queues: Vec<QueueSummary>,
    bookings: Vec<ReservationSummary>,
}

pub(super) async fn state(
    viewer: Viewer,
    UrlQuery(params): UrlQuery<StateParams>,
) -> Json<PageState> {
    let Viewer { calendar, namespace, clock, .. } = viewer;
    let freshness = calendar.freshness();
    let listings = (params.revision != Some(freshness.revision)).then(|| {
        let mut planner = calendar.planner();
        planner.step(clock.now, 0);
        Listings {
            queues: planner.queue_summaries(),
            bookings: planner.reservation_summaries(Span::new(clock.now - HISTORY, NEVER), None),
        }
    });
    Json(PageState {
        freshness,
        namespace,
        all_namespaces: calendar.all_namespaces,
        asks_the_operator: !calendar.is_complete(),
        calendar: listings,
    })
}

#[derive(Deserialize)]
pub(super) struct LoadParams {
    queue: String,
}

pub(super) async fn load(
    viewer: Viewer,
    UrlQuery(LoadParams { queue }): UrlQuery<LoadParams>,
) -> Result<Json<Value>, ApiError> {
    let from = Some(Timestamp(viewer.clock.now - HISTORY));
    viewer.calendar.ask(Query::Load { queue, from, until: None }).await.map(Json).map_err(no_answer)
}

/// Of last month.
pub(super) async fn usage(
    State(sessions): State<Arc<Sessions>>,
    viewer: Viewer,
) -> Result<Json<Value>, ApiError> {
    let span = viewer.clock.last_month();
    let (report, only) =
        sessions.usage(viewer.token, viewer.namespace, span).await.map_err(no_answer)?;
    Ok(Json(
        json!({"start": span.start, "rows": report.rows, "estimated": report.estimated, "namespace": only}),
    ))
}
