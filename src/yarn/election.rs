//! Which ResourceManager is active.
//!
//! Every endpoint is asked at once and on its own schedule, and the first to say "active" wins, so
//! one that is dead or silent delays nothing. Callers share one election.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream::select_all};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    Error,
    adapter::{self, Adapter},
    answer::Source,
    endpoint::Endpoint,
    error::Miss,
};
use crate::net::Flights;

/// How long an election lasts at most. Callers are also held for this long after the active
/// ResourceManager is lost, which hides a quick failover; in a longer outage they fail at once.
const PATIENCE: Duration = Duration::from_secs(if cfg!(test) { 2 } else { 5 });

#[derive(Clone)]
pub(super) struct Active {
    pub endpoint: Arc<Endpoint>,
    pub adapter: &'static dyn Adapter,
    pub version: Option<String>,
    pub started: Option<i64>,
}

impl Active {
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
    active: Option<Active>,
    lost_at: Option<Instant>,
}

pub(super) struct Election {
    endpoints: Arc<[Arc<Endpoint>]>,
    known: Arc<Mutex<Known>>,
    running: Flights<(), Result<Active, Error>>,
}

impl Election {
    pub fn new(endpoints: impl Iterator<Item = Endpoint>) -> Self {
        Self {
            endpoints: endpoints.map(Arc::new).collect(),
            known: Arc::default(),
            running: Flights::new(|_| Duration::ZERO),
        }
    }

    /// The last winner, or else the winner of a new election.
    pub async fn active(&self) -> Result<Active, Error> {
        let remembered = self.known.lock().active.clone();
        match remembered {
            Some(active) => Ok(active),
            None => self.hold().await,
        }
    }

    pub fn forget(&self, failed: &Active) {
        self.known.lock().active.take_if(|kept| kept.is_at(failed));
    }

    pub async fn hold(&self) -> Result<Active, Error> {
        let election = || {
            let (endpoints, known) = (Arc::clone(&self.endpoints), Arc::clone(&self.known));
            async move {
                let lost_at = *known.lock().lost_at.get_or_insert_with(Instant::now);
                let outcome = poll(&endpoints, lost_at + PATIENCE).await;
                *known.lock() = Known {
                    active: outcome.as_ref().ok().cloned(),
                    lost_at: outcome.is_err().then_some(lost_at),
                };
                outcome
            }
        };
        self.running.share((), election).await
    }
}

async fn poll(endpoints: &[Arc<Endpoint>], retry_until: Instant) -> Result<Active, Error> {
    let deadline = Instant::now() + PATIENCE;
    let mut answers = select_all(endpoints.iter().enumerate().map(|(index, endpoint)| {
        let answers = probes(Arc::clone(endpoint), retry_until);
        answers.map(move |answer| (index, answer)).boxed()
    }));
    let mut misses = vec![None; endpoints.len()];
    while let Ok(Some((index, answer))) = timeout_at(deadline, answers.next()).await {
        match answer {
            Ok(active) => return Ok(active),
            Err(miss) => misses[index] = Some(miss),
        }
        if misses.iter().all(Option::is_some) && misses.iter().any(is_refusal) {
            break;
        }
    }
    let silent = Miss::Failed("no answer in time".to_owned());
    let failures = (endpoints.iter().zip(&misses))
        .map(|(endpoint, miss)| endpoint.failure(miss.as_ref().unwrap_or(&silent)))
        .collect();
    // The one that refuses us may well be active.
    Err(if misses.iter().any(is_refusal) {
        Error::Authentication(failures)
    } else {
        Error::NoActive(failures)
    })
}

fn is_refusal(miss: &Option<Miss>) -> bool {
    matches!(miss, Some(Miss::Unauthenticated(_)))
}

/// One probe, then more until `retry_until`. A refusal is not retried: it could lock the account.
fn probes(
    endpoint: Arc<Endpoint>,
    retry_until: Instant,
) -> impl futures::Stream<Item = Result<Active, Miss>> {
    futures::stream::unfold(Some(0), move |round| {
        let endpoint = Arc::clone(&endpoint);
        async move {
            let round = round?;
            if round > 0 {
                timeout_at(retry_until, back_off(round)).await.ok()?;
            }
            let answer = probe(endpoint).await;
            let refused = matches!(answer, Err(Miss::Unauthenticated(_)));
            Some((answer, (!refused).then_some(round + 1)))
        }
    })
}

async fn probe(endpoint: Arc<Endpoint>) -> Result<Active, Miss> {
    let info = endpoint.info().await?;
    match info.ha_state.as_deref() {
        None | Some("ACTIVE") => Ok(Active {
            endpoint,
            adapter: adapter::detect(info.version.as_deref()),
            version: info.version,
            started: info.started,
        }),
        Some("STANDBY") => Err(Miss::Standby),
        Some(state) => Err(Miss::Failed(super::error::excerpt(state).to_lowercase())),
    }
}

/// From about 50 ms in round 1 up to about 400 ms, with jitter.
pub(super) async fn back_off(round: u32) {
    let typical = 25 << round.min(4);
    sleep(Duration::from_millis(fastrand::u64(typical / 2..typical * 3 / 2))).await;
}
