//! The routes that find an application's master, and fetch pages from it.
//!
//! A request is read (400), its caller is checked (401, 403), and only then is anything looked up,
//! so a stranger learns nothing, not even which clusters exist.

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::Body,
    extract::{Query, Request, State},
    http::{HeaderMap, Method, request::Parts},
    response::{IntoResponse, Response},
    routing::any,
};
use futures::future::join_all;
use kube::Client;
use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Registry, Unit},
};
use serde::Serialize;
use tokio::time::{Instant, timeout_at};

use crate::{
    server::{ApiError, Callers, HttpReason, Permission},
    yarn::{
        self, AppId, Cluster, Clusters, Search,
        proxy::{self, ProxyPath},
        spark,
    },
};

/// Errors are promised within 10 s, however the time was spent.
const DEADLINE: Duration = Duration::from_millis(9500);

type Labels<const N: usize> = [(&'static str, &'static str); N];

enum Answer {
    Whole(Response),
    /// Yet to be fetched, in the time that its cluster allows.
    Page(Arc<Cluster>, AppId, ProxyPath),
}

impl Answer {
    fn json(body: impl Serialize) -> Self {
        Self::Whole(Json(body).into_response())
    }
}

struct ApplicationRoutes {
    clusters: Clusters,
    callers: Arc<Callers>,
    client: Client,
    outcomes: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram, fn() -> Histogram>,
}

pub(crate) fn applications(
    clusters: Clusters,
    callers: Arc<Callers>,
    client: Client,
    registry: &mut Registry,
) -> Router {
    let routes = ApplicationRoutes {
        clusters,
        callers,
        client,
        outcomes: Family::default(),
        durations: Family::new_with_constructor(|| {
            Histogram::new(exponential_buckets(0.001, 3.0, 9))
        }),
    };
    registry.register(
        "laycan_lookups",
        "Requests to find or reach a master, by route and outcome",
        routes.outcomes.clone(),
    );
    registry.register_with_unit(
        "laycan_lookup_duration",
        "Time until the answer starts, by route",
        Unit::Seconds,
        routes.durations.clone(),
    );
    registry.register(
        "laycan_yarn_requests",
        "Requests sent to ResourceManagers and web proxies",
        routes.clusters.requests.clone(),
    );
    Router::new()
        .route("/v1/yarn/{*rest}", any(handle))
        .route("/v1/namespaces/{namespace}/spark/{name}", any(handle))
        .route("/proxy/{*rest}", any(handle))
        .with_state(Arc::new(routes))
}

async fn handle(State(routes): State<Arc<ApplicationRoutes>>, request: Request) -> Response {
    let started = Instant::now();
    let (request, _) = request.into_parts();
    // Split here rather than by the router, which would decode the master's path.
    let segments: Vec<_> = request.uri.path().split('/').skip(1).collect();
    let answer = match by(started + DEADLINE, routes.answer(&segments, &request)).await {
        Ok(Answer::Whole(response)) => Ok(response),
        Ok(Answer::Page(cluster, id, page)) => {
            let deadline = started + DEADLINE + cluster.config().extra_time_for_pages();
            let fetch = async { Ok(proxy::fetch(&cluster, &id, &page, &request.headers).await?) };
            by(deadline, fetch).await.map(|page| page.map(Body::from_stream))
        }
        Err(refusal) => Err(refusal),
    };

    let route = match segments[..] {
        ["proxy", ..] | [_, "yarn", _, "proxy", ..] => ("route", "proxy"),
        [_, "yarn", ..] => ("route", "yarn"),
        _ => ("route", "spark"),
    };
    let outcome = answer.as_ref().map_or_else(|refusal| refusal.reason.into(), |_| "Found");
    routes.outcomes.get_or_create(&[route, ("outcome", outcome)]).inc();
    let seconds = started.elapsed().as_secs_f64();
    routes.durations.get_or_create(&[route]).observe(seconds);
    answer.into_response()
}

impl ApplicationRoutes {
    async fn answer(&self, segments: &[&str], request: &Parts) -> Result<Answer, ApiError> {
        if !matches!(request.method, Method::GET | Method::HEAD) {
            let refusal = "only GET is served";
            return Err(ApiError::new(HttpReason::MethodNotAllowed, refusal));
        }
        let headers = &request.headers;
        let page =
            |rest: &[&str]| ProxyPath::parse(&rest.join("/"), request.uri.query().unwrap_or(""));
        match *segments {
            ["v1", "yarn", cluster, "apps", id] | ["v1", "yarn", cluster, "apps", id, ""] => {
                let id = id.parse()?;
                let cluster = self.named(cluster, "apps", &id, headers).await?;
                Ok(Answer::json(cluster.lookup(&id).await?))
            }
            ["v1", "yarn", cluster, "apps"] => self.search(cluster, request).await,
            // `redirect` is where a master sends a caller that has not come through a proxy.
            ["v1", "yarn", cluster, "proxy", "redirect", id, ref rest @ ..]
            | ["v1", "yarn", cluster, "proxy", id, ref rest @ ..] => {
                let (id, page) = (id.parse()?, page(rest)?);
                let cluster = self.named(cluster, "proxy", &id, headers).await?;
                Ok(Answer::Page(cluster, id, page))
            }
            ["proxy", "redirect", id, ref rest @ ..] | ["proxy", id, ref rest @ ..] => {
                let (id, page) = (id.parse()?, page(rest)?);
                let cluster = self.find_cluster(&id, &page, headers).await?;
                Ok(Answer::Page(cluster, id, page))
            }
            ["v1", "namespaces", namespace, "spark", name] => {
                self.spark(namespace, name, headers).await
            }
            _ => Err(ApiError::new(HttpReason::NoSuchRoute, "no such route")),
        }
    }

    /// Never anonymous: that opens a cluster only to those who know an id.
    async fn search(&self, name: &str, request: &Parts) -> Result<Answer, ApiError> {
        yarn::check_name(name)?;
        let Query(search) = Query::<Search>::try_from_uri(&request.uri)
            .map_err(|error| ApiError::new(HttpReason::Malformed, error.body_text()))?;
        search.check()?;
        let caller = self.callers.identify(&request.headers).await?;
        let permission = Permission {
            subresource: "apps",
            name: name.into(),
            ..Permission::to("get", "yarnclusters")
        };
        self.callers.permit(&caller, permission).await?;
        Ok(Answer::json(self.clusters.get(name)?.cluster?.search(&search).await?))
    }

    /// The cluster, if the caller may use `subresource` on this application.
    async fn named(
        &self,
        name: &str,
        subresource: &'static str,
        id: &AppId,
        headers: &HeaderMap,
    ) -> Result<Arc<Cluster>, ApiError> {
        yarn::check_name(name)?;
        let registered = self.clusters.get(name);
        if let Err(error @ yarn::Error::ClustersUnread) = registered {
            return Err(error.into());
        }
        if !registered.as_ref().is_ok_and(|found| found.anonymous) {
            self.authorize(name, subresource, id, headers).await?;
        }
        Ok(registered?.cluster?)
    }

    /// A role may grant a whole cluster, or one application as `CLUSTER/APP_ID`.
    async fn authorize(
        &self,
        cluster: &str,
        subresource: &'static str,
        id: &AppId,
        headers: &HeaderMap,
    ) -> Result<(), ApiError> {
        let caller = self.callers.identify(headers).await?;
        let on = |name| Permission { subresource, name, ..Permission::to("get", "yarnclusters") };
        match self.callers.permit(&caller, on(cluster.to_owned())).await {
            Err(refusal) if refusal.reason == HttpReason::Forbidden => {
                self.callers.permit(&caller, on(format!("{cluster}/{id}"))).await
            }
            outcome => outcome,
        }
    }

    /// Searches the clusters from which this caller may fetch this page.
    async fn find_cluster(
        &self,
        id: &AppId,
        page: &ProxyPath,
        headers: &HeaderMap,
    ) -> Result<Arc<Cluster>, ApiError> {
        let checks = self.clusters.all()?.into_iter().map(|(name, registered)| async move {
            if !registered.anonymous {
                self.authorize(&name, "proxy", id, headers).await?;
            }
            if let Ok(cluster) = &registered.cluster {
                cluster.config().allowed_paths.check(page)?;
            }
            Ok::<_, ApiError>(registered.cluster)
        });
        let (mut open, mut refusals) = (Vec::new(), Vec::new());
        for check in join_all(checks).await {
            match check {
                Ok(cluster) => open.push(cluster),
                Err(refusal) => refusals.push(refusal),
            }
        }
        // A caller who passed on some cluster is told about the path, not about the others.
        refusals.sort_by_key(|refusal| {
            (
                !refusal.reason.status().is_server_error(),
                refusal.reason != HttpReason::PathNotAllowed,
            )
        });
        let refusal = refusals.into_iter().next().map(|refusal| match refusal.reason {
            HttpReason::Forbidden => ApiError::new(
                refusal.reason,
                "the caller may not get yarnclusters/proxy on any cluster",
            ),
            _ => refusal,
        });
        let nowhere = open.is_empty();
        match (yarn::first_found(open, id).await, refusal) {
            (Ok((cluster, _)), _) => Ok(cluster),
            // "No such application" would be a guess while a cluster could not be checked.
            (Err(_), Some(refusal)) if nowhere || refusal.reason.status().is_server_error() => {
                Err(refusal)
            }
            (Err(error), _) => Err(error.into()),
        }
    }

    /// Open to whoever may read the namespace's pods, where the same can be seen.
    async fn spark(
        &self,
        namespace: &str,
        name: &str,
        headers: &HeaderMap,
    ) -> Result<Answer, ApiError> {
        yarn::check_name(namespace)?;
        yarn::check_name(name)?;
        let caller = self.callers.identify(headers).await?;
        let permission = Permission {
            verb: "get",
            resource: "pods",
            namespace: namespace.to_owned(),
            ..Permission::default()
        };
        self.callers.permit(&caller, permission).await?;
        Ok(Answer::json(spark::lookup(&self.client, namespace, name).await?))
    }
}

async fn by<T>(
    deadline: Instant,
    answer: impl Future<Output = Result<T, ApiError>>,
) -> Result<T, ApiError> {
    let late = |_| Err(ApiError::new(HttpReason::Timeout, "no answer in time"));
    timeout_at(deadline, answer).await.unwrap_or_else(late)
}
