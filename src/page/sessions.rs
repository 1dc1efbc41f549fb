//! The calendar of each viewer, which is read with that viewer's credentials and no others.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::ensure;
use kube::{Config, config::AuthInfo};
use parking_lot::Mutex;
use tokio::{
    sync::OnceCell,
    task::JoinHandle,
    time::{Instant, sleep},
};

use crate::{
    api::names::is_dns_label,
    client::{CalendarClient, OperatorAddress, WarnUnreadable, read_usage},
    engine::{Name, Span, Time},
    model::accounting::Report,
};

/// A tab that is hidden asks nothing.
const LONGEST_IDLE: Duration = Duration::from_secs(150);
/// Each has watches of its own. Past this, the one that has been idle longest is closed.
const MOST_SESSIONS: usize = 256;

/// A token, if it is not the kubeconfig's, and a namespace.
type Key = (Option<Arc<str>>, String);

pub(crate) struct Sessions {
    config: Config,
    operator: OperatorAddress,
    pub(super) now: fn() -> Time,
    warn_unreadable: WarnUnreadable,
    entries: Mutex<HashMap<Key, Entry>>,
}

struct Entry {
    session: Arc<OnceCell<Session>>,
    used_at: Instant,
}

struct Session {
    calendar: Arc<CalendarClient>,
    /// It ends when the viewer is refused.
    follower: JoinHandle<()>,
}

impl Drop for Session {
    fn drop(&mut self) {
        self.follower.abort();
    }
}

impl Sessions {
    pub fn new(
        config: Config,
        operator: OperatorAddress,
        now: fn() -> Time,
        warn_unreadable: WarnUnreadable,
    ) -> Self {
        Self { config, operator, now, warn_unreadable, entries: Mutex::default() }
    }

    /// What the owner of `token` may read: every namespace, or else `namespace`.
    pub async fn open(
        &self,
        token: Option<Arc<str>>,
        namespace: Option<&str>,
    ) -> anyhow::Result<Arc<CalendarClient>> {
        let key = (token, self.namespace_or_default(namespace)?);
        let config = self.config_for(&key);
        let cell = self.entry(key);
        let session = cell.get_or_try_init(|| self.connect(config)).await?;
        Ok(session.calendar.clone())
    }

    /// Gives the namespace too, if the viewer may see only that one.
    pub(super) async fn usage(
        &self,
        token: Option<Arc<str>>,
        namespace: String,
        span: Span,
    ) -> anyhow::Result<(Report, Option<Name>)> {
        let config = self.config_for(&(token, namespace));
        read_usage(config, self.operator.clone(), span, false, self.warn_unreadable).await
    }

    pub(super) fn namespace_or_default(&self, namespace: Option<&str>) -> anyhow::Result<String> {
        let namespace = namespace.unwrap_or(&self.config.default_namespace);
        ensure!(is_dns_label(namespace), "{namespace:?} is not the name of a namespace");
        Ok(namespace.into())
    }

    /// Runs for ever.
    pub async fn close_idle(&self) {
        loop {
            sleep(LONGEST_IDLE / 4).await;
            self.entries.lock().retain(|_, entry| entry.used_at.elapsed() < LONGEST_IDLE);
        }
    }

    fn entry(&self, key: Key) -> Arc<OnceCell<Session>> {
        let mut entries = self.entries.lock();
        // Those that were refused, and those that could not connect and are not being tried.
        entries.retain(|_, entry| match entry.session.get() {
            Some(session) => !session.follower.is_finished(),
            None => Arc::strong_count(&entry.session) > 1,
        });
        let sees_all =
            |entry: &Entry| entry.session.get().is_some_and(|it| it.calendar.all_namespaces);
        let wider = entries.iter().find(|((token, _), entry)| *token == key.0 && sees_all(entry));
        let key = wider.map_or(key.clone(), |(key, _)| key.clone());
        if entries.len() > MOST_SESSIONS
            && let Some(oldest) = entries.values().map(|entry| entry.used_at).min()
        {
            entries.retain(|_, entry| entry.used_at > oldest);
        }
        let entry = entries
            .entry(key)
            .or_insert_with(|| Entry { session: Arc::default(), used_at: Instant::now() });
        entry.used_at = Instant::now();
        entry.session.clone()
    }

    fn config_for(&self, (token, namespace): &Key) -> Config {
        let mut config = self.config.clone();
        config.default_namespace.clone_from(namespace);
        if let Some(token) = token {
            config.auth_info =
                AuthInfo { token: Some(token.to_string().into()), ..AuthInfo::default() };
        }
        config
    }

    async fn connect(&self, config: Config) -> anyhow::Result<Session> {
        let connecting =
            CalendarClient::connect(config, self.operator.clone(), self.now, self.warn_unreadable);
        let calendar = Arc::new(Box::pin(connecting).await?);
        let followed = calendar.clone();
        Ok(Session {
            calendar,
            follower: tokio::spawn(async move { Box::pin(followed.follow()).await }),
        })
    }
}
