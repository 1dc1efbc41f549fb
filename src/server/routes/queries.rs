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

use crate::{
    api::{ReservationSpec, Timestamp},
    planner::{Query, QueryError, QueryResult},
    server::{ApiError, Callers, HttpReason, Permission, auth::Caller},
};

/// In place of `Authorization`, which the API server's service proxy does not pass on.
pub(crate) const PROXIED_AUTHORIZATION: &str = "x-laycan-authorization";
const LONGEST_WAIT: Duration = Duration::from_secs(5);

type Reply = Result<Json<QueryResult>, ApiError>;
type Answer = Result<QueryResult, QueryError>;
type QueryHandler = dyn Fn(Query) -> BoxFuture<'static, Answer> + Send + Sync;

struct Queries {
    handler: Box<QueryHandler>,
    callers: Arc<Callers>,
    one_at_a_time: Arc<Semaphore>,
}

pub(crate) fn queries<F: Future<Output = Answer> + Send + 'static>(
    handler: impl Fn(Query) -> F + Send + Sync + 'static,
    callers: Arc<Callers>,
) -> Router {
    Router::new()
        .route("/v1/queues/{name}/load", get(load))
        .route("/v1/namespaces/{namespace}/fit", get(fit))
        .route("/v1/namespaces/{namespace}/usage", get(usage))
        .route("/v1/namespaces/{namespace}/reservations/{name}/slack", get(slack))
        .with_state(Arc::new(Queries {
            handler: Box::new(move |query| Box::pin(handler(query))),
            callers,
            one_at_a_time: Arc::new(Semaphore::new(1)),
        }))
}

/// The path and query that ask `question`.
pub(crate) fn path_of(question: &Query) -> String {
    let quote = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let bounds = |from: &Option<Timestamp>, until: &Option<Timestamp>| {
        let bounds = [("from", *from), ("until", *until)].into_iter();
        bounds
            .filter_map(|(key, time)| Some(format!("{key}={}", time?)))
            .collect::<Vec<_>>()
            .join("&")
    };
    match question {
        Query::Load { queue, from, until } => {
            format!("/v1/queues/{}/load?{}", quote(queue), bounds(from, until))
        }
        Query::Usage { namespace, from, until } => {
            format!("/v1/namespaces/{}/usage?{}", quote(namespace), bounds(from, until))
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
    State(queries): State<Arc<Queries>>,
    path: Result<Path<String>, PathRejection>,
    query: Result<UrlQuery<Bounds>, QueryRejection>,
    headers: HeaderMap,
) -> Reply {
    let Path(queue) = path.map_err(malformed)?;
    let UrlQuery(Bounds { from, until }) = query.map_err(malformed)?;
    let caller = queries.identify(headers).await?;
    queries.may_read_queue(&caller, &queue).await?;
    queries.ask(Query::Load { queue, from, until }).await
}

async fn usage(
    State(queries): State<Arc<Queries>>,
    path: Result<Path<String>, PathRejection>,
    query: Result<UrlQuery<Bounds>, QueryRejection>,
    headers: HeaderMap,
) -> Reply {
    let Path(namespace) = path.map_err(malformed)?;
    let UrlQuery(Bounds { from, until }) = query.map_err(malformed)?;
    let caller = queries.identify(headers).await?;
    queries.belongs_to(&caller, &namespace).await?;
    queries.ask(Query::Usage { namespace, from, until }).await
}

#[derive(Deserialize)]
struct Proposal {
    spec: String,
}

async fn fit(
    State(queries): State<Arc<Queries>>,
    path: Result<Path<String>, PathRejection>,
    query: Result<UrlQuery<Proposal>, QueryRejection>,
    headers: HeaderMap,
) -> Reply {
    let Path(namespace) = path.map_err(malformed)?;
    let spec: Arc<ReservationSpec> = serde_json::from_str(&query.map_err(malformed)?.spec)
        .map_err(|error| malformed(format!("spec is not a Reservation's spec: {error}")))?;
    let caller = queries.identify(headers).await?;
    queries.may_read_queue(&caller, &spec.queue_name).await?;
    queries.belongs_to(&caller, &namespace).await?;
    queries.ask(Query::Fit { namespace, spec }).await
}

async fn slack(
    State(queries): State<Arc<Queries>>,
    path: Result<Path<(String, String)>, PathRejection>,
    headers: HeaderMap,
) -> Reply {
    let Path((namespace, name)) = path.map_err(malformed)?;
    let caller = queries.identify(headers).await?;
    queries.belongs_to(&caller, &namespace).await?;
    queries.ask(Query::MaxExtension { namespace, name }).await
}

fn malformed(cause: impl ToString) -> ApiError {
    ApiError::new(HttpReason::Malformed, cause.to_string())
}

impl Queries {
    async fn identify(&self, mut headers: HeaderMap) -> Result<Caller, ApiError> {
        if let Some(proxied) = headers.remove(PROXIED_AUTHORIZATION) {
            headers.insert(header::AUTHORIZATION, proxied);
        }
        self.callers.identify(&headers).await
    }

    async fn may_read_queue(&self, caller: &Caller, queue: &str) -> Result<(), ApiError> {
        let permission = Permission { name: queue.into(), ..Permission::to("get", "queues") };
        self.callers.permit(caller, permission).await
    }

    /// A namespace's service accounts count, since a client certificate's holder has no other token.
    async fn belongs_to(&self, caller: &Caller, namespace: &str) -> Result<(), ApiError> {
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
            ApiError::new(HttpReason::Busy, message)
        };
        let permit = timeout(LONGEST_WAIT, self.one_at_a_time.clone().acquire_owned()).await;
        let permit = permit.map_err(|_| busy())?;
        // In a task, so that a caller who hangs up does not cut the rest short.
        let answer = tokio::spawn(async move {
            let started = Instant::now();
            let answer = (self.handler)(question).await;
            let rest = sleep(started.elapsed());
            tokio::spawn(async move {
                rest.await;
                drop(permit);
            });
            answer
        });
        let failed = |_| ApiError::new(HttpReason::Failed, "no answer");
        Ok(Json(answer.await.map_err(failed)??))
    }
}

impl From<QueryError> for ApiError {
    fn from(cause: QueryError) -> Self {
        let reason = match cause {
            QueryError::NotSynced => HttpReason::NotReady,
            QueryError::NotFound(_) => HttpReason::NotFound,
            QueryError::EmptySpan => HttpReason::Malformed,
        };
        Self::new(reason, cause.to_string())
    }
}
