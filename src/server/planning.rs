//! The routes that put a question to the planner, for those who may not read every namespace.

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{
        Path, Query as UrlQuery, State,
        rejection::{PathRejection, QueryRejection},
    },
    http::{HeaderMap, header},
    routing::get,
};
use futures::future::BoxFuture;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use tokio::{
    sync::Semaphore,
    time::{Instant, sleep, timeout},
};

use super::{Callers, HttpReason, Permission, Refusal, callers::Caller};
use crate::{
    api::{ReservationSpec, Timestamp},
    planner::{Query, QueryError, QueryResult},
};

/// In place of `Authorization`, which the API server's service proxy does not pass on.
pub(crate) const PROXIED_AUTHORIZATION: &str = "x-laycan-authorization";
const LONGEST_WAIT: Duration = Duration::from_secs(5);

type Reply = Result<Json<QueryResult>, Refusal>;
type Answer = Result<QueryResult, QueryError>;
type QueryHandler = dyn Fn(Query) -> BoxFuture<'static, Answer> + Send + Sync;

struct Planning {
    handler: Box<QueryHandler>,
    callers: Arc<Callers>,
    turn: Arc<Semaphore>,
}

pub(crate) fn planning<F: Future<Output = Answer> + Send + 'static>(
    handler: impl Fn(Query) -> F + Send + Sync + 'static,
    callers: Arc<Callers>,
) -> Router {
    Router::new()
        .route("/v1/queues/{name}/load", get(load))
        .route("/v1/namespaces/{namespace}/fit", get(fit))
        .route("/v1/namespaces/{namespace}/reservations/{name}/slack", get(slack))
        .with_state(Arc::new(Planning {
            handler: Box::new(move |query| Box::pin(handler(query))),
            callers,
            turn: Arc::new(Semaphore::new(1)),
        }))
}

/// The path and query that ask `question`.
pub(crate) fn path_of(question: &Query) -> String {
    let quote = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    match question {
        Query::Load { queue, from, until } => {
            let bounds = [("from", from), ("until", until)].into_iter();
            let bounds: Vec<_> =
                bounds.filter_map(|(key, time)| Some(format!("{key}={}", (*time)?))).collect();
            format!("/v1/queues/{}/load?{}", quote(queue), bounds.join("&"))
        }
        Query::Fit { namespace, spec } => {
            let spec = serde_json::json!(spec).to_string();
            format!("/v1/namespaces/{}/fit?spec={}", quote(namespace), quote(&spec))
        }
        Query::MaxExtension { namespace, name } => {
            let (namespace, name) = (quote(namespace), quote(name));
            format!("/v1/namespaces/{namespace}/reservations/{name}/slack")
        }
    }
}

#[derive(Deserialize)]
struct Bounds {
    from: Option<Timestamp>,
    until: Option<Timestamp>,
}

async fn load(
    State(planning): State<Arc<Planning>>,
    path: Result<Path<String>, PathRejection>,
    query: Result<UrlQuery<Bounds>, QueryRejection>,
    headers: HeaderMap,
) -> Reply {
    let Path(queue) = path.map_err(malformed)?;
    let UrlQuery(Bounds { from, until }) = query.map_err(malformed)?;
    let caller = planning.identify(headers).await?;
    planning.may_read_queue(&caller, &queue).await?;
    planning.ask(Query::Load { queue, from, until }).await
}

#[derive(Deserialize)]
struct Proposal {
    spec: String,
}

async fn fit(
    State(planning): State<Arc<Planning>>,
    path: Result<Path<String>, PathRejection>,
    query: Result<UrlQuery<Proposal>, QueryRejection>,
    headers: HeaderMap,
) -> Reply {
    let Path(namespace) = path.map_err(malformed)?;
    let spec: Arc<ReservationSpec> = serde_json::from_str(&query.map_err(malformed)?.spec)
        .map_err(|error| malformed(format!("spec is not a Reservation's spec: {error}")))?;
    let caller = planning.identify(headers).await?;
    planning.may_read_queue(&caller, &spec.queue_name).await?;
    planning.belongs_to(&caller, &namespace).await?;
    planning.ask(Query::Fit { namespace, spec }).await
}

async fn slack(
    State(planning): State<Arc<Planning>>,
    path: Result<Path<(String, String)>, PathRejection>,
    headers: HeaderMap,
) -> Reply {
    let Path((namespace, name)) = path.map_err(malformed)?;
    let caller = planning.identify(headers).await?;
    planning.belongs_to(&caller, &namespace).await?;
    planning.ask(Query::MaxExtension { namespace, name }).await
}

fn malformed(cause: impl ToString) -> Refusal {
    Refusal::new(HttpReason::Malformed, cause.to_string())
}

impl Planning {
    async fn identify(&self, mut headers: HeaderMap) -> Result<Caller, Refusal> {
        if let Some(proxied) = headers.remove(PROXIED_AUTHORIZATION) {
            headers.insert(header::AUTHORIZATION, proxied);
        }
        self.callers.identify(&headers).await
    }

    async fn may_read_queue(&self, caller: &Caller, queue: &str) -> Result<(), Refusal> {
        let permission = Permission { name: queue.into(), ..Permission::to("get", "queues") };
        self.callers.permit(caller, permission).await
    }

    /// A namespace's service accounts count, since a client certificate's holder has no other token.
    async fn belongs_to(&self, caller: &Caller, namespace: &str) -> Result<(), Refusal> {
        if caller.is_service_account_of(namespace) {
            return Ok(());
        }
        let permission =
            Permission { namespace: namespace.into(), ..Permission::to("list", "reservations") };
        self.callers.permit(caller, permission).await
    }

    /// Admissions wait while a question is answered. So questions take turns, and each is followed
    /// by as long a rest, which leaves admissions at least half of the time.
    async fn ask(self: Arc<Self>, question: Query) -> Reply {
        let busy = || {
            let message = "too many questions are waiting; try again";
            Refusal::new(HttpReason::Busy, message)
        };
        let turn = timeout(LONGEST_WAIT, self.turn.clone().acquire_owned()).await;
        let turn = turn.map_err(|_| busy())?;
        // In a task, so that a caller who hangs up does not cut the rest short.
        let answer = tokio::spawn(async move {
            let started = Instant::now();
            let answer = (self.handler)(question).await;
            let rest = sleep(started.elapsed());
            tokio::spawn(async move {
                rest.await;
                drop(turn);
            });
            answer
        });
        let failed = |_| Refusal::new(HttpReason::Failed, "no answer");
        Ok(Json(answer.await.map_err(failed)??))
    }
}

impl From<QueryError> for Refusal {
    fn from(cause: QueryError) -> Self {
        let reason = match cause {
            QueryError::NotSynced => HttpReason::NotReady,
            QueryError::NotFound(_) => HttpReason::NotFound,
            QueryError::EmptySpan => HttpReason::Malformed,
        };
        Self::new(reason, cause.to_string())
    }
}
