//! One YARN cluster: requests go to the active ResourceManager, and follow it when it moves.

use std::{collections::HashSet, sync::Arc, time::Duration};

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use tokio::{
    sync::Semaphore,
    time::{Instant, sleep, timeout, timeout_at},
};

use super::{
    EndpointError,
    active_rm::{ActiveRm, ActiveRmFinder, back_off},
    adapter,
    endpoint::{Endpoint, Transport},
    list::list,
    wire,
};
use crate::yarn::{
    ActiveRmError, AppId, Application, Config, Error, Found, Search, SingleFlight, Source,
    connection::ConfigError,
    limits::{DEADLINE, Limits},
};

/// After this long without an answer, look whether another ResourceManager has taken over.
const SLOW_AFTER: Duration = Duration::from_secs(1);

/// Tries on a ResourceManager that says it is active and yet fails, as one does while it steps down.
const MAX_TRIES: u32 = 8;
// Each holds one of the ResourceManager's web threads, of which it has about 200.
const MAX_LOOKUPS: usize = 32;
const MAX_STREAMS: usize = 64;
const MAX_REMEMBERED: usize = 10_000;

pub(crate) struct Cluster {
    config: Config,
    pub(in crate::yarn) limits: Limits,
    finder: ActiveRmFinder,
    pub(in crate::yarn) web_proxy: Option<Endpoint>,
    pub(in crate::yarn) streams: Arc<Semaphore>,
    lookups: SingleFlight<AppId, Result<Application, Error>>,
    lookup_slots: Semaphore,
    searching: Arc<tokio::sync::Mutex<()>>,
    /// Applications that had not ended when they were last found.
    live: Mutex<HashSet<AppId>>,
    /// The start time that the last application's report gave for its ResourceManager.
    last_started: Mutex<Option<i64>>,
}

impl Cluster {
    /// `requests` counts what is sent to Hadoop.
    pub fn new(config: Config, requests: Counter) -> Result<Arc<Self>, ConfigError> {
        Self::with_limits(config, Limits::default(), requests)
    }

    pub(in crate::yarn) fn with_limits(
        config: Config,
        limits: Limits,
        requests: Counter,
    ) -> Result<Arc<Self>, ConfigError> {
        config.check()?;
        let transport = Arc::new(Transport::new(&config, requests)?);
        let endpoint = |url| Endpoint::new(url, &transport);
        Ok(Arc::new(Self {
            finder: ActiveRmFinder::new(
                config.resource_managers.iter().map(endpoint),
                limits.failover_wait,
            ),
            web_proxy: config.web_proxy.as_ref().map(endpoint),
            streams: Arc::new(Semaphore::new(MAX_STREAMS)),
            lookups: SingleFlight::new(move |_| limits.fresh_for),
            lookup_slots: Semaphore::new(MAX_LOOKUPS),
            searching: Default::default(),
            live: Mutex::default(),
            last_started: Mutex::default(),
            config,
            limits,
        }))
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Asks every endpoint again which of them is active, and what it runs.
    pub async fn refresh(&self) -> Result<Source, ActiveRmError> {
        Ok(self.finder.find().await?.source())
    }

    pub async fn lookup(self: &Arc<Self>, id: &AppId) -> Result<Application, Error> {
        let work = || {
            let (cluster, id) = (Arc::clone(self), id.clone());
            async move { cluster.fetch(&id).await }
        };
        self.lookups.share(id.clone(), work).await
    }

    /// Releases that cannot filter send every application, so one search runs at a time.
    pub async fn search(&self, search: &Search) -> Result<Found, Error> {
        search.check()?;
        let deadline = Instant::now() + DEADLINE;
        let turn = timeout_at(deadline, Arc::clone(&self.searching).lock_owned()).await;
        let turn = Arc::new(turn.map_err(|_| Error::TooManySearches)?);
        self.on_active(deadline, |active| list(active, search.clone(), Arc::clone(&turn))).await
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
        found.ok_or_else(|| Error::NoSuchApplication(id.to_string()))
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

    async fn report(
        &self,
        mut active: ActiveRm,
        id: &AppId,
    ) -> Result<Option<Application>, EndpointError> {
        let _slot = self.lookup_slots.acquire().await;
        let endpoint = Arc::clone(&active.endpoint);
        let Some(body) = endpoint.rest(&format!("apps/{id}")).await? else {
            // It may have stepped down since, and then its word counts for nothing.
            let still_active =
                matches!(endpoint.info().await?.ha_state.as_deref(), None | Some("ACTIVE"));
            return if still_active { Ok(None) } else { Err(EndpointError::Standby) };
        };
        let app = wire::app(&body)?;
        if self.has_restarted(&active, &app)
            && let Ok(current) = self.finder.find().await
            && current.is_at(&active)
        {
            active = current;
        }
        let mut attempt = None;
        if adapter::attempt_number(&app).is_none() {
            // Only a detail, and the oldest releases lack the route.
            let route = format!("apps/{id}/appattempts");
            if let Ok(Ok(Some(body))) = timeout(SLOW_AFTER, endpoint.rest(&route)).await {
                attempt = wire::latest_attempt(&body);
            }
        }
        let attempt = attempt.unwrap_or_default();
        let found = adapter::application(active.adapter, id, app, attempt, active.source());
        Ok(Some(found))
    }

    /// A restart may have been an upgrade. Each start time is acted on once, because behind a
    /// federation's router the two times never agree.
    fn has_restarted(&self, active: &ActiveRm, app: &wire::App) -> bool {
        let before = std::mem::replace(&mut *self.last_started.lock(), app.cluster_started);
        app.cluster_started != before && app.cluster_started != active.started
    }

    /// Sends `request` to the active ResourceManager, and again to its successor if it fails.
    pub(in crate::yarn) async fn on_active<T, F>(
        &self,
        deadline: Instant,
        request: impl Fn(ActiveRm) -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<T, EndpointError>>,
    {
        let mut tries = 0;
        let mut last_failure = None;
        loop {
            let Ok(active) = timeout_at(deadline, self.finder.active()).await else {
                return Err(ActiveRmError::NoneActive(last_failure.into_iter().collect()).into());
            };
            let active = active?;
            let error = tokio::select! {
                biased;
                answer = request(active.clone()) => match answer {
                    Ok(answer) => return Ok(answer),
                    Err(error) => error,
                },
                failover = self.wait_for_failover(&active, deadline) => match failover {
                    Ok(()) => continue,
                    Err(error) => return Err(error),
                },
            };
            let failure = active.endpoint.failure(&error);
            tries += 1;
            if error.is_refusal() {
                return Err(ActiveRmError::Refused(vec![failure]).into());
            }
            if tries == MAX_TRIES || matches!(error, EndpointError::TooLarge { .. }) {
                return Err(match error {
                    EndpointError::Standby => ActiveRmError::NoneActive(vec![failure]).into(),
                    _ => Error::BadAnswer(failure),
                });
            }
            last_failure = Some(failure);
            self.finder.forget(&active);
            if tries > 1 {
                back_off(tries - 1).await;
            }
        }
    }

    /// Returns once another ResourceManager is active, or with the reason at the deadline. Until
    /// then the request stands: this one may only be slow.
    async fn wait_for_failover(&self, asked: &ActiveRm, deadline: Instant) -> Result<(), Error> {
        let mut outage = None;
        let replaced = async {
            loop {
                sleep(SLOW_AFTER).await;
                match self.finder.find().await {
                    Ok(active) if !active.is_at(asked) => return,
                    outcome => outage = outcome.err(),
                }
            }
        };
        timeout_at(deadline, replaced).await.map_err(|_| match outage {
            Some(outage) => outage.into(),
            None => Error::Timeout { peer: asked.endpoint.base.clone() },
        })
    }
}
