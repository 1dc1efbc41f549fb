//! Which ResourceManager is active.
//!
//! Every endpoint is asked at once and on its own schedule, and the first to say "active" wins, so
//! one that is dead or silent delays nothing. Callers share one search.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream::select_all};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::{EndpointError, adapter::Adapter, endpoint::Endpoint};
use crate::yarn::{ActiveRmError, SingleFlight, Source, text::excerpt};

#[derive(Clone)]
pub(in crate::yarn) struct ActiveRm {
    pub endpoint: Arc<Endpoint>,
    pub(super) adapter: Adapter,
    pub version: Option<String>,
    pub started: Option<i64>,
}

impl ActiveRm {
    pub fn source(&self) -> Source {
        Source {
            endpoint: self.endpoint.base.clone(),
            version: self.version.clone(),
            adapter: self.adapter.name(),
        }
    }

    pub fn is_at(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.endpoint, &other.endpoint)
    }
}

#[derive(Default)]
struct Known {
    active: Option<ActiveRm>,
    lost_at: Option<Instant>,
}

pub(super) struct ActiveRmFinder {
    /// See [`Limits::failover_wait`](crate::yarn::limits::Limits::failover_wait).
    failover_wait: Duration,
    endpoints: Arc<[Arc<Endpoint>]>,
    known: Arc<Mutex<Known>>,
    running: SingleFlight<(), Result<ActiveRm, ActiveRmError>>,
}

impl ActiveRmFinder {
    pub fn new(endpoints: impl Iterator<Item = Endpoint>, failover_wait: Duration) -> Self {
        Self {
            failover_wait,
            endpoints: endpoints.map(Arc::new).collect(),
            known: Arc::default(),
            running: SingleFlight::new(|_| Duration::ZERO),
        }
    }

    /// The one that was last found, or else the outcome of a new search.
    pub async fn active(&self) -> Result<ActiveRm, ActiveRmError> {
        let remembered = self.known.lock().active.clone();
        match remembered {
            Some(active) => Ok(active),
            None => self.find().await,
        }
    }

    pub fn forget(&self, failed: &ActiveRm) {
        self.known.lock().active.take_if(|kept| kept.is_at(failed));
    }

    /// Asks every endpoint again, or joins the search that is under way.
    pub async fn find(&self) -> Result<ActiveRm, ActiveRmError> {
        let wait = self.failover_wait;
        let search = || {
            let (endpoints, known) = (Arc::clone(&self.endpoints), Arc::clone(&self.known));
            async move {
                let lost_at = *known.lock().lost_at.get_or_insert_with(Instant::now);
                let outcome = poll(&endpoints, lost_at + wait, Instant::now() + wait).await;
                *known.lock() = Known {
                    active: outcome.as_ref().ok().cloned(),
                    lost_at: outcome.is_err().then_some(lost_at),
                };
                outcome
            }
        };
        self.running.share((), search).await
    }
}

async fn poll(
    endpoints: &[Arc<Endpoint>],
    retry_until: Instant,
    deadline: Instant,
) -> Result<ActiveRm, ActiveRmError> {
    let mut answers = select_all(endpoints.iter().enumerate().map(|(index, endpoint)| {
        let answers = probes(Arc::clone(endpoint), retry_until);
        answers.map(move |answer| (index, answer)).boxed()
    }));
    let mut errors = vec![None; endpoints.len()];
    while let Ok(Some((index, answer))) = timeout_at(deadline, answers.next()).await {
        match answer {
            Ok(active) => return Ok(active),
            Err(error) => errors[index] = Some(error),
        }
        if errors.iter().all(Option::is_some) && errors.iter().any(is_refusal) {
            break;
        }
    }
    if let ([only], [error @ Some(EndpointError::Standby)]) = (endpoints, &mut errors[..])
        && let Ok(Some(active)) = timeout(Duration::from_millis(500), only.redirects_to()).await
    {
        *error = Some(EndpointError::StandbyOf { active });
    }
    let silent = EndpointError::NoAnswer;
    let failures = (endpoints.iter().zip(&errors))
        .map(|(endpoint, error)| endpoint.failure(error.as_ref().unwrap_or(&silent)))
        .collect();
    // The one that refuses us may well be active.
    Err(if errors.iter().any(is_refusal) {
        ActiveRmError::Refused(failures)
    } else {
        ActiveRmError::NoneActive(failures)
    })
}

fn is_refusal(error: &Option<EndpointError>) -> bool {
    error.as_ref().is_some_and(EndpointError::is_refusal)
}

/// One probe, then more until `retry_until`. A refusal is not retried: it could lock the account.
fn probes(
    endpoint: Arc<Endpoint>,
    retry_until: Instant,
) -> impl futures::Stream<Item = Result<ActiveRm, EndpointError>> {
    futures::stream::unfold(Some(0), move |round| {
        let endpoint = Arc::clone(&endpoint);
        async move {
            let round = round?;
            if round > 0 {
                timeout_at(retry_until, back_off(round)).await.ok()?;
            }
            let answer = probe(endpoint).await;
            let refused = answer.as_ref().is_err_and(EndpointError::is_refusal);
            Some((answer, (!refused).then_some(round + 1)))
        }
    })
}

async fn probe(endpoint: Arc<Endpoint>) -> Result<ActiveRm, EndpointError> {
    let info = endpoint.info().await?;
    match info.ha_state.as_deref() {
        None | Some("ACTIVE") => Ok(ActiveRm {
            endpoint,
            adapter: Adapter::for_version(info.version.as_deref()),
            version: info.version,
            started: info.started,
        }),
        Some("STANDBY") => Err(EndpointError::Standby),
        Some(state) => Err(EndpointError::OtherState { state: excerpt(state).to_lowercase() }),
    }
}

/// From about 50 ms in round 1 up to about 400 ms, with jitter.
pub(super) async fn back_off(round: u32) {
    let typical = 25 << round.min(4);
    sleep(Duration::from_millis(fastrand::u64(typical / 2..typical * 3 / 2))).await;
}
