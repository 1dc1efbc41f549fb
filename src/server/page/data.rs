//! The routes from which the page gets what it shows.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Query as UrlQuery, State},
    routing::get,
};
use jiff::tz::TimeZone;
use parking_lot::MutexGuard;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    api::{
        Quantities, Timestamp,
        input::{
            simple_request::{self, SimpleRequest},
            wall_clock::{WallClock, parse_zone},
        },
    },
    engine::{DAY, NEVER, Seconds, Span, Time},
    planner::{Fit, Planner, Query},
    server::api_error::{ApiError, HttpReason},
};

/// How far back the page can look.
const HISTORY: Seconds = 7 * DAY;

/// The cluster, as far as the page's user may read it.
pub(crate) trait PageCalendar: Send + Sync + 'static {
    fn status(&self) -> PageStatus;

    fn now(&self) -> Time;

    /// It holds the Queues and the Reservations that the user may list.
    fn planner(&self) -> MutexGuard<'_, Planner>;

    /// The resources that `queue` has.
    fn offered(&self, queue: &str) -> anyhow::Result<Quantities>;

    /// The answer counts everyone's bookings.
    fn ask(&self, query: Query) -> impl Future<Output = anyhow::Result<Value>> + Send;
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PageStatus {
    /// Grows with each change to a Queue or a Reservation that the user may read.
    pub revision: u64,
    pub namespace: String,
    pub all_namespaces: bool,
    /// If so, answers can change while the revision does not.
    pub asks_the_operator: bool,
    /// Why what the page shows may be out of date.
    pub trouble: Option<String>,
}

pub(super) fn routes<C: PageCalendar>(calendar: Arc<C>) -> Router {
    Router::new()
        .route("/state", get(state::<C>))
        .route("/load", get(load::<C>))
        .route("/fit", get(fit::<C>))
        .with_state(calendar)
}

#[derive(Deserialize)]
struct StateParams {
    /// The one that the page has. If it is still current, the calendar is left out.
    revision: Option<u64>,
}

async fn state<C: PageCalendar>(
    State(calendar): State<Arc<C>>,
    UrlQuery(params): UrlQuery<StateParams>,
) -> Json<Value> {
    let status = calendar.status();
    let mut state = json!(status);
    state["calendar"] = if params.revision == Some(status.revision) {
        Value::Null
    } else {
        let (planner, span) = (calendar.planner(), Span::new(calendar.now() - HISTORY, NEVER));
        json!({"queues": planner.queue_listings(), "bookings": planner.listings(span, None)})
    };
    Json(state)
}

#[derive(Deserialize)]
struct LoadParams {
    queue: String,
}

async fn load<C: PageCalendar>(
    State(calendar): State<Arc<C>>,
    UrlQuery(LoadParams { queue }): UrlQuery<LoadParams>,
) -> Reply {
    let from = Some(Timestamp(calendar.now() - HISTORY));
    reply(calendar.ask(Query::Load { queue, from, until: None }).await)
}

#[derive(Deserialize)]
struct FitParams {
    /// A [`SimpleRequest`], as JSON.
    #[serde(alias = "wish")]
    request: String,
    zone: String,
}

async fn fit<C: PageCalendar>(
    State(calendar): State<Arc<C>>,
    UrlQuery(params): UrlQuery<FitParams>,
) -> Reply {
    reply(answer_form(&*calendar, params).await)
}

async fn answer_form(calendar: &impl PageCalendar, params: FitParams) -> anyhow::Result<Value> {
    let request: SimpleRequest =
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&params.request))?;
    let zone = parse_zone(&params.zone).unwrap_or_else(|_| TimeZone::system());
    let spec =
        request.spec(&calendar.offered(&request.queue)?, &WallClock::new(zone, calendar.now()))?;
    let namespace = calendar.status().namespace;
    let manifest = simple_request::manifest(&namespace, Some("my-booking"), &spec);
    let subject = simple_request::describe(&spec);
    let fit = Fit::deserialize(calendar.ask(Query::Fit { namespace, spec: spec.into() }).await?)?;
    Ok(json!({"subject": subject, "fit": fit, "yaml": serde_saphyr::to_string(&manifest)?}))
}

type Reply = Result<Json<Value>, ApiError>;

fn reply(answer: anyhow::Result<Value>) -> Reply {
    answer.map(Json).map_err(|error| ApiError::new(HttpReason::NoAnswer, format!("{error:#}")))
}
