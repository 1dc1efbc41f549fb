//! One YARN cluster: requests go to the active ResourceManager, and follow it when it moves.

use std::{collections::HashSet, sync::Arc, time::Duration};

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use tokio::{
    sync::Semaphore,
    time::{Instant, sleep, timeout, timeout_at},
};

use super::{
    AppId, Config, Error, adapter,
    answer::{Application, Source},
    election::{Active, Election, back_off},
    endpoint::{Endpoint, Transport},
    error::Miss,
    wire,
};
use crate::net::Flights;

/// Leaves time to check the caller inside the 10 s in which every error is promised.
pub(super) const DEADLINE: Duration = Duration::from_secs(8);
/// After this long without an answer, look whether another ResourceManager has taken over.
const SUSPICION: Duration = Duration::from_secs(1);
/// Long enough to absorb a burst, such as a job's workers all starting, and too short to mislead.
const FRESH_FOR: Duration = Duration::from_millis(if cfg!(test) { 0 } else { 100 });
/// Tries on a ResourceManager that says it is active and yet fails, as one does while it steps down.
const MAX_TRIES: u32 = 8;
// Each holds one of the ResourceManager's web threads, of which it has about 200.
const MAX_LOOKUPS: usize = 32;
const MAX_STREAMS: usize = 64;
const MAX_REMEMBERED: usize = 10_000;

pub(crate) struct Cluster {
    config: Config,
    pub(super) election: Election,
    pub(super) web_proxy: Option<Endpoint>,
    pub(super) streams: Arc<Semaphore>,
    lookups: Flights<AppId, Result<Application, Error>>,
    lookup_slots: Semaphore,
    /// Applications that had not ended when they were last found.
    live: Mutex<HashSet<AppId>>,
    /// The start time that the last application's report gave for its ResourceManager.
    last_started: Mutex<Option<i64>>,
}

impl Cluster {
    /// `requests` counts what is sent to Hadoop.
    pub fn new(config: Config, requests: Counter) -> Result<Arc<Self>, String> {
        config.check()?;
        let transport = Arc::new(Transport::new(&config, requests)?);
        let endpoint = |url| Endpoint::new(url, &transport);
        Ok(Arc::new(Self {
            election: Election::new(config.resource_managers.iter().map(endpoint)),
            web_proxy: config.web_proxy.as_ref().map(endpoint),
            streams: Arc::new(Semaphore::new(MAX_STREAMS)),
            lookups: Flights::new(|_| FRESH_FOR),
            lookup_slots: Semaphore::new(MAX_LOOKUPS),
            live: Mutex::default(),
            last_started: Mutex::default(),
            config,
        }))
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Asks every endpoint again which of them is active, and what it runs.
    pub async fn refresh(&self) -> Result<Source, Error> {
        Ok(self.election.hold().await?.source())
    }

    pub async fn lookup(self: &Arc<Self>, id: &AppId) -> Result<Application, Error> {
        let work = || {
            let (cluster, id) = (Arc::clone(self), id.clone());
            async move { cluster.fetch(&id).await }
        };
        self.lookups.share(id.clone(), work).await
    }

    async fn fetch(&self, id: &AppId) -> Result<Application, Error> {
        let deadline = Instant::now() + DEADLINE;
        let report = |active| self.report(active, id);
        let mut found = self.on_active(deadline, report).await?;
        // Old releases drop their applications as they step down, while still saying "active". So
        // one that was just here is asked for a while longer.
        if found.is_none() && self.live.lock().contains(id) {
            for round in 1..MAX_TRIES {
                back_off(round).await;
                found = self.on_active(deadline, report).await?;
                if found.is_some() {
                    break;
                }
            }
        }
        self.remember(id, found.as_ref());
        found.ok_or_else(|| Error::NotFound(format!("no such application: {id}")))
    }

    fn remember(&self, id: &AppId, found: Option<&Application>) {
        let mut live = self.live.lock();
        if live.len() >= MAX_REMEMBERED {
            live.clear();
        }
        match found {
            Some(found) if !found.phase.has_ended() => live.insert(id.clone()),
            _ => live.remove(id),
        };
    }

    async fn report(&self, mut active: Active, id: &AppId) -> Result<Option<Application>, Miss> {
        let _slot = self.lookup_slots.acquire().await;
        let endpoint = Arc::clone(&active.endpoint);
        let Some(body) = endpoint.rest(&format!("apps/{id}")).await? else {
            // It may have stepped down since, and then its word counts for nothing.
            let still_active =
                matches!(endpoint.info().await?.ha_state.as_deref(), None | Some("ACTIVE"));
            return if still_active { Ok(None) } else { Err(Miss::Standby) };
        };
        let app = wire::app(&body)?;
        if self.has_restarted(&active, &app)
            && let Ok(current) = self.election.hold().await
            && current.is_at(&active)
        {
            active = current;
        }
        let mut attempt = None;
        if adapter::attempt_number(&app).is_none() {
            // Only a detail, and the oldest releases lack the route.
            let route = format!("apps/{id}/appattempts");
            if let Ok(Ok(Some(body))) = timeout(SUSPICION, endpoint.rest(&route)).await {
                attempt = wire::latest_attempt(&body);
            }
        }
        let attempt = attempt.unwrap_or_default();
        let found = adapter::application(active.adapter, id, app, attempt, active.source());
        Ok(Some(found))
    }

    /// A restart may have been an upgrade. Each start time is acted on once, because behind a
    /// federation's router the two times never agree.
    fn has_restarted(&self, active: &Active, app: &wire::App) -> bool {
        let before = std::mem::replace(&mut *self.last_started.lock(), app.cluster_started);
        app.cluster_started != before && app.cluster_started != active.started
    }

    /// Sends `request` to the active ResourceManager, and again to its successor if it misses.
    pub(super) async fn on_active<T, F>(
        &self,
        deadline: Instant,
        request: impl Fn(Active) -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Miss>>,
    {
        let mut tries = 0;
        let mut missed = None;
        loop {
            let Ok(active) = timeout_at(deadline, self.election.active()).await else {
                return Err(Error::NoActive(missed.into_iter().collect()));
            };
            let active = active?;
            let miss = tokio::select! {
                biased;
                answer = request(active.clone()) => match answer {
                    Ok(answer) => return Ok(answer),
                    Err(miss) => miss,
                },
                verdict = self.watch_over(&active, deadline) => match verdict {
                    Ok(()) => continue,
                    Err(error) => return Err(error),
                },
            };
            let failure = active.endpoint.failure(&miss);
            tries += 1;
            match miss {
                Miss::Unauthenticated(_) => return Err(Error::Authentication(vec![failure])),
                Miss::Standby if tries == MAX_TRIES => return Err(Error::NoActive(vec![failure])),
                Miss::Failed(why) if tries == MAX_TRIES => {
                    return Err(Error::Upstream(format!("{}: {why}", failure.endpoint)));
                }
                _ => missed = Some(failure),
            }
            self.election.forget(&active);
            if tries > 1 {
                back_off(tries - 1).await;
            }
        }
    }

    /// Returns once another ResourceManager is active, or with the reason at the deadline. Until
    /// then the request stands: this one may only be slow.
    async fn watch_over(&self, asked: &Active, deadline: Instant) -> Result<(), Error> {
        let mut outage = None;
        let replaced = async {
            loop {
                sleep(SUSPICION).await;
                match self.election.hold().await {
                    Ok(active) if !active.is_at(asked) => return,
                    outcome => outage = outcome.err(),
                }
            }
        };
        timeout_at(deadline, replaced).await.map_err(|_| {
            let endpoint = &asked.endpoint.base;
            outage.unwrap_or_else(|| Error::Timeout(format!("{endpoint}: no answer in time")))
        })
    }
}
