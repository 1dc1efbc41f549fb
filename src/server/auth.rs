//! Who is calling, and whether they may: the API server decides both, by TokenReview and
//! SubjectAccessReview. Its answers are kept briefly, so that most requests cost it nothing.

use std::{sync::Arc, time::Duration};

use axum::http::{HeaderMap, header};
use k8s_openapi::api::{
    authentication::v1::{TokenReview, TokenReviewSpec, UserInfo},
    authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec},
};
use kube::{Api, Client, api::PostParams};
use tokio::{sync::Semaphore, time::timeout};
use tracing::warn;

use super::{ApiError, HttpReason};
use crate::yarn::SingleFlight;

/// How long a revoked token or role may go on working.
const KEEP_YES: Duration = Duration::from_secs(10);
/// How long a new one may take to work.
const KEEP_NO: Duration = Duration::from_secs(1);
const REVIEW_TIMEOUT: Duration = Duration::from_secs(4);
/// Anyone can send made-up tokens, and each costs a review.
const MAX_REVIEWS: usize = 8;
const MAX_TOKEN_BYTES: usize = 16 << 10;

/// What RBAC must grant. Empty fields do not apply.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Permission {
    pub verb: &'static str,
    pub group: &'static str,
    pub resource: &'static str,
    pub subresource: &'static str,
    pub namespace: String,
    pub name: String,
}

impl Permission {
    /// On one of laycan's own resources.
    pub fn to(verb: &'static str, resource: &'static str) -> Self {
        Self { verb, group: "laycan.dev", resource, ..Self::default() }
    }
}

#[derive(Clone)]
pub(crate) struct Caller {
    token: Arc<str>,
    user: Arc<UserInfo>,
}

impl Caller {
    pub fn is_service_account_of(&self, namespace: &str) -> bool {
        let name = self.user.username.as_deref().unwrap_or_default();
        let account = name.strip_prefix("system:serviceaccount:");
        account.and_then(|it| it.split_once(':')).is_some_and(|(of, _)| of == namespace)
    }
}

type Verdict<T> = Result<T, ApiError>;

pub(crate) struct Callers {
    client: Client,
    reviews: Arc<Semaphore>,
    users: SingleFlight<Arc<str>, Verdict<Arc<UserInfo>>>,
    decisions: SingleFlight<(Arc<str>, Permission), Verdict<()>>,
}

impl Callers {
    pub fn new(client: Client) -> Self {
        fn keep<T>(verdict: &Verdict<T>) -> Duration {
            if verdict.is_ok() { KEEP_YES } else { KEEP_NO }
        }
        Self {
            client,
            reviews: Arc::new(Semaphore::new(MAX_REVIEWS)),
            users: SingleFlight::new(keep),
            decisions: SingleFlight::new(keep),
        }
    }

    /// The owner of the request's bearer token, or a 401.
    pub async fn identify(&self, headers: &HeaderMap) -> Verdict<Caller> {
        let unknown = |why| ApiError::new(HttpReason::Unauthorized, why);
        let token: Arc<str> = bearer_token(headers)
            .ok_or_else(|| unknown("send a Kubernetes token as `Authorization: Bearer`"))?
            .into();
        let ask = || {
            let review = self.review(TokenReview {
                spec: TokenReviewSpec { token: token.to_string(), ..TokenReviewSpec::default() },
                ..TokenReview::default()
            });
            async move {
                (review.await?.status)
                    .filter(|status| status.authenticated == Some(true))
                    .and_then(|status| status.user.map(Arc::new))
                    .ok_or_else(|| unknown("the API server does not accept this token"))
            }
        };
        let user = self.users.share(Arc::clone(&token), ask).await?;
        Ok(Caller { token, user })
    }

    /// Nothing, or a 403 that says what to grant.
    pub async fn permit(&self, caller: &Caller, permission: Permission) -> Verdict<()> {
        let key = (Arc::clone(&caller.token), permission.clone());
        let ask = || {
            let review = self.review(access_review(&caller.user, &permission));
            let user = caller.user.username.clone().unwrap_or_default();
            async move {
                match review.await?.status {
                    Some(status) if status.allowed => Ok(()),
                    _ => Err(forbidden(&user, &permission)),
                }
            }
        };
        self.decisions.share(key, ask).await
    }

    fn review<R>(&self, review: R) -> impl Future<Output = Verdict<R>> + use<R>
    where
        R: kube::Resource<DynamicType = ()> + Clone + std::fmt::Debug,
        R: serde::Serialize + serde::de::DeserializeOwned,
    {
        let (api, reviews) = (Api::<R>::all(self.client.clone()), Arc::clone(&self.reviews));
        async move {
            let send = async {
                let _turn = reviews.acquire().await;
                api.create(&PostParams::default(), &review).await
            };
            let error = match timeout(REVIEW_TIMEOUT, send).await {
                Ok(Ok(review)) => return Ok(review),
                Ok(Err(error)) => error.to_string(),
                Err(late) => late.to_string(),
            };
            warn!(error, kind = %R::kind(&()), "cannot check a caller");
            Err(ApiError::new(
                HttpReason::ReviewFailed,
                "the API server could not check the caller",
            ))
        }
    }
}

pub(crate) fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let token = token.trim();
    let plausible = (1..=MAX_TOKEN_BYTES).contains(&token.len());
    (scheme.eq_ignore_ascii_case("bearer") && plausible).then_some(token)
}

fn access_review(user: &UserInfo, permission: &Permission) -> SubjectAccessReview {
    let attributes = ResourceAttributes {
        verb: Some(permission.verb.to_owned()),
        group: Some(permission.group.to_owned()),
        resource: Some(permission.resource.to_owned()),
        subresource: Some(permission.subresource.to_owned()),
        namespace: Some(permission.namespace.clone()),
        name: Some(permission.name.clone()),
        ..ResourceAttributes::default()
    };
    SubjectAccessReview {
        spec: SubjectAccessReviewSpec {
            user: user.username.clone(),
            uid: user.uid.clone(),
            groups: user.groups.clone(),
            extra: user.extra.clone(),
            resource_attributes: Some(attributes),
            ..SubjectAccessReviewSpec::default()
        },
        ..SubjectAccessReview::default()
    }
}

fn forbidden(user: &str, permission: &Permission) -> ApiError {
    let mut message = format!("{user} may not {} {}", permission.verb, permission.resource);
    for (joint, part) in [
        ("/", permission.subresource),
        (" named ", &permission.name),
        (" in namespace ", &permission.namespace),
        (" in API group ", permission.group),
    ] {
        if !part.is_empty() {
            message.extend([joint, part]);
        }
    }
    ApiError::new(HttpReason::Forbidden, message)
}
