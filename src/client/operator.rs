//! Putting a question to the operator: by the API server's service proxy, or at a given URL.
//!
//! The operator checks a bearer token. A kubeconfig that has none, such as one with a client
//! certificate, borrows a short-lived one from its namespace's `default` service account.

use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use futures::FutureExt;
use http::{HeaderValue, Request, Response, StatusCode, header::AUTHORIZATION};
use k8s_openapi::api::{
    authentication::v1::{TokenRequest, TokenRequestSpec},
    core::v1::ServiceAccount,
};
use kube::{Api, Client, Config, api::PostParams, client::ConfigExt};
use serde_json::Value;
use tokio::{sync::Mutex, time::Instant};
use tower::{Layer, ServiceExt, service_fn};

use super::errors::explain_api_error;
use crate::{
    planner::Query,
    server::{PROXIED_AUTHORIZATION, path_of},
};

const TIMEOUT: Duration = Duration::from_secs(15);
/// The shortest life that Kubernetes gives a token.
const BORROWED_SECONDS: i64 = 600;
/// So that a page that stays open does not run a credential plugin for each question.
const KEEP_TOKEN: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct OperatorAddress {
    /// Without one, the operator is reached through its Service.
    pub url: Option<reqwest::Url>,
    pub namespace: String,
}

pub(super) struct OperatorClient {
    address: OperatorAddress,
    config: Config,
    client: Client,
    credential: Mutex<Option<(Instant, HeaderValue)>>,
}

impl OperatorClient {
    pub fn new(address: OperatorAddress, config: Config, client: Client) -> Self {
        Self { address, config, client, credential: Mutex::default() }
    }

    pub async fn ask(&self, question: &Query) -> anyhow::Result<Value> {
        let exchange = tokio::time::timeout(TIMEOUT, self.get(&path_of(question))).await;
        let exchange = exchange.unwrap_or_else(|_| Err(anyhow!("no answer in {TIMEOUT:?}")));
        let (status, body) = exchange.map_err(|cause| self.unreachable(&format!("{cause:#}")))?;
        let is_from_operator = is_from_operator(&body);
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        match body["message"].as_str() {
            _ if status.is_success() && body.is_object() => Ok(body),

            Some(message) if is_from_operator && status == StatusCode::NOT_FOUND => {
                bail!("{message}")
            }
            Some(message) if is_from_operator => bail!("the operator refused: {message}"),
            Some(message) => Err(self.unreachable(message)),
            None => Err(self.unreachable(&format!("what answered ({status}) is not laycan"))),
        }
    }

    fn unreachable(&self, cause: &str) -> anyhow::Error {
        match &self.address.url {
            Some(url) => anyhow!("cannot ask the operator at {url}: {cause}"),
            None => anyhow!(
                "you may not read the whole cluster, so only the operator can answer, \
                 and it cannot be asked through service {}/laycan: {cause}\n\
                 If it runs elsewhere, pass --operator-namespace or --server.",
                self.address.namespace
            ),
        }
    }

    async fn get(&self, path: &str) -> anyhow::Result<(StatusCode, bytes::Bytes)> {
        let credential = self.credential().await?;
        if let Some(server) = &self.address.url {
            let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
            let url = format!("{}{path}", server.as_str().trim_end_matches('/'));
            let request = client.build()?.get(url).header(AUTHORIZATION, credential);
            let response = request.send().await.map_err(reqwest::Error::without_url)?;
            return Ok((response.status(), response.bytes().await?));
        }
        let plain = self.get_by_service("laycan:http", path, &credential).await?;
        // An install that serves TLS can be reached only by the other name, and the API server says no.
        if plain.0.is_success() || is_from_operator(&plain.1) {
            return Ok(plain);
        }
        let secure = self.get_by_service("https:laycan:http", path, &credential).await?;
        Ok(if secure.0 == StatusCode::FORBIDDEN && !is_from_operator(&secure.1) {
            plain
        } else {
            secure
        })
    }

    async fn get_by_service(
        &self,
        service: &str,
        path: &str,
        credential: &HeaderValue,
    ) -> anyhow::Result<(StatusCode, bytes::Bytes)> {
        let namespace = &self.address.namespace;
        let uri = format!("/api/v1/namespaces/{namespace}/services/{service}/proxy{path}");
        let request = Request::get(uri).header(PROXIED_AUTHORIZATION, credential);
        let response = self.client.send(request.body(Vec::new().into())?).await?;
        Ok((response.status(), response.into_body().collect_bytes().await?))
    }

    async fn credential(&self) -> anyhow::Result<HeaderValue> {
        let mut kept = self.credential.lock().await;
        if let Some((_, value)) = kept.as_ref().filter(|(at, _)| at.elapsed() < KEEP_TOKEN) {
            return Ok(value.clone());
        }
        let mut value = match self.own_token().await? {
            Some(value) => value,
            None => self.borrowed_token().await.context(
                "the kubeconfig holds no token, and service account default cannot lend one",
            )?,
        };
        value.set_sensitive(true);
        *kept = Some((Instant::now(), value.clone()));
        Ok(value)
    }

    /// What kube would send to the API server, wherever the kubeconfig says that it comes from.
    async fn own_token(&self) -> anyhow::Result<Option<HeaderValue>> {
        let Some(layer) = self.config.auth_layer()? else {
            return Ok(None);
        };
        let echo = service_fn(|mut request: Request<String>| {
            let sent = request.headers_mut().remove(AUTHORIZATION);
            std::future::ready(Ok::<_, tower::BoxError>(Response::new(sent)))
        });
        let echoed = layer.layer(echo).oneshot(Request::new(String::new())).boxed().await;
        let sent = echoed.map_err(anyhow::Error::from_boxed)?.into_body();
        Ok(sent.filter(|value| value.as_bytes().starts_with(b"Bearer ")))
    }

    async fn borrowed_token(&self) -> anyhow::Result<HeaderValue> {
        let request = TokenRequest {
            spec: TokenRequestSpec {
                expiration_seconds: Some(BORROWED_SECONDS),
                ..TokenRequestSpec::default()
            }
            .into(),
            ..TokenRequest::default()
        };
        let granted = Api::<ServiceAccount>::default_namespaced(self.client.clone())
            .create_token_request("default", &PostParams::default(), &request)
            .await
            .map_err(explain_api_error)?;
        let status = serde_json::json!(granted.status);
        let token = status["token"].as_str().context("none was issued")?;
        Ok(format!("Bearer {token}").try_into()?)
    }
}

/// The API server's errors have a kind, and the operator's have none.
fn is_from_operator(error: &[u8]) -> bool {
    serde_json::from_slice::<Value>(error).is_ok_and(|it| it.is_object() && it["kind"].is_null())
}
