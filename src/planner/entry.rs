//! What the planner keeps of each Reservation.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::{Kind, ObjectVersion, clearing::Clearing, spec::Spec, status::Status};
use crate::{
    api::{self, ApplicationRef, ApplicationStatus, FieldError, Phase, Timestamp, allocations},
    engine::{Account, Allocation, Charge, ChargeDelta, Name, Recurrence, Seconds, Span, Time},
};

/// How long an object is left alone after the API server refused a write to it.
pub(super) const REST_AFTER_REFUSAL: Seconds = 10;

/// Ordered as rivals of equal priority are served.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Identity {
    pub created: jiff::Timestamp,
    pub namespace: Name,
    pub name: Name,
    pub uid: Name,
}

impl Identity {
    pub fn of(metadata: &ObjectMeta) -> Self {
        let name = |text: &Option<String>| Name::from(text.as_deref().unwrap_or_default());
        Self {
            created: metadata.creation_timestamp.as_ref().map(|time| time.0).unwrap_or_default(),
            namespace: name(&metadata.namespace),
            name: name(&metadata.name),
            uid: name(&metadata.uid),
        }
    }

    pub fn target(&self, kind: Kind, version: u64) -> ObjectVersion {
        let namespace = (kind == Kind::Reservation).then(|| self.namespace.clone());
        ObjectVersion { kind, namespace, name: self.name.clone(), uid: self.uid.clone(), version }
    }
}

pub(super) struct Entry {
    pub who: Arc<Identity>,
    pub version: u64,
    pub generation: i64,
    /// Someone's finalizer holds it. It keeps what it has, and gets nothing new.
    pub deleting: bool,
    pub spec: Result<Arc<Spec>, String>,
    /// As stored.
    pub status: Status,
    pub holding: Option<Holding>,
    /// Its stored booking cannot be read, and writing would destroy it.
    pub frozen: bool,
    pub pending: Option<Box<Pending>>,
    /// When the API server last refused a write to this version.
    pub refused_at: Option<Time>,
    /// The last time that nodes were cleared for it.
    pub clearing: Option<Box<Clearing>>,
    pub application: Option<Box<(ApplicationRef, ApplicationStatus)>>,
}

impl Entry {
    pub fn booking(&self) -> Option<&Arc<Booking>> {
        self.holding.as_ref().map(|holding| &holding.booking)
    }

    /// The root that its booking is charged to.
    pub fn root(&self) -> Option<&Name> {
        self.holding.as_ref()?.root()
    }

    /// What it will hold if its outstanding write lands.
    pub fn intended(&self) -> Option<&Holding> {
        self.pending.as_ref().map_or(self.holding.as_ref(), |pending| pending.holding.as_ref())
    }

    /// No write is proposed before this.
    pub fn rests_until(&self) -> Time {
        // A clock ahead of this one may have finished it, and a new leader relies on that being final.
        let is_final = self.status.phase == Some(Phase::Completed)
            || self.status.observed_generation == Some(self.generation);
        let finished = self.status.completion_time.filter(|_| is_final).map_or(0, |time| time.0);
        finished.max(self.refused_at.map_or(0, |time| time + REST_AFTER_REFUSAL))
    }

    pub fn target(&self) -> ObjectVersion {
        self.who.target(Kind::Reservation, self.version)
    }
}

/// A write that may or may not have been stored.
pub(super) struct Pending {
    pub status: Status,
    pub holding: Option<Holding>,
    /// From the entry's holding to this one. Its growth is charged.
    pub change: ChargeDelta,
    pub since: Time,
    /// If it is stored while the catalog has this revision, there is nothing more to decide.
    pub final_under: Option<u64>,
    /// It moves to other nodes for the sake of another request.
    pub makes_way: bool,
}

/// A booking, and where it is charged.
#[derive(Clone)]
pub(super) struct Holding {
    pub booking: Arc<Booking>,
    pub accounts: Box<[Account]>,
}

impl Holding {
    /// The root that it is charged to.
    pub fn root(&self) -> Option<&Name> {
        self.queues().last()
    }

    /// From its own queue up.
    pub fn queues(&self) -> impl Iterator<Item = &Name> {
        self.accounts.iter().filter_map(|account| match account {
            Account::Queue(name) => Some(name),
            _ => None,
        })
    }
}

pub(super) fn claim(holding: Option<&Holding>) -> Charge<'_> {
    holding.map_or_else(Charge::default, |holding| Charge {
        accounts: &holding.accounts,
        allocations: &holding.booking.waves,
    })
}

/// `status.booking`, with every wave spelled out.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Booking {
    pub spec: Arc<Spec>,
    /// From the root down.
    pub queues: Vec<Name>,
    /// In order of time.
    pub waves: Vec<Allocation>,
    pub series: Option<Box<Progress>>,
}

/// How far a series is booked.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Progress {
    pub through: Time,
    /// The first few.
    pub skipped: Vec<Timestamp>,
    pub skipped_count: i32,
}

impl Booking {
    pub fn decode(stored: api::Booking) -> Result<Self, FieldError> {
        let waves = stored.waves()?;
        let series = stored.spec.recurrence.as_ref().map(|_| Progress {
            through: stored.booked_through.unwrap_or_default().0,
            skipped: stored.skipped,
            skipped_count: stored.skipped_count.unwrap_or(0),
        });
        let queues = stored.queues.into_iter().map(Name::from).collect();
        Ok(Self { spec: Spec::new(&stored.spec), queues, waves, series: series.map(Box::new) })
    }

    pub fn encode(&self) -> api::Booking {
        let (spec, series) = (self.spec.whole(), self.series.as_deref());
        api::Booking {
            queues: self.queues.iter().map(Name::to_string).collect(),
            allocations: allocations::encode(&spec, &self.waves),
            spec: spec.into(),
            booked_through: series.map(|series| Timestamp(series.through)),
            skipped: series.map(|series| series.skipped.clone()).unwrap_or_default(),
            skipped_count: series.map(|series| series.skipped_count).filter(|count| *count > 0),
        }
    }

    pub fn recurrence(&self) -> Option<Recurrence> {
        self.series.as_ref()?;
        self.spec.ask()?.recurrence().cloned()
    }

    pub fn has_begun(&self, now: Time) -> bool {
        self.waves.first().is_some_and(|wave| wave.span.start <= now)
    }

    /// The waves of one occurrence; with [`ALWAYS`](crate::engine::ALWAYS), all of them.
    pub fn waves_in(&self, turn: Span) -> impl Iterator<Item = &Allocation> + Clone {
        self.waves.iter().filter(move |wave| turn.contains(wave.origin))
    }

    pub fn with_waves(&self, waves: Vec<Allocation>) -> Self {
        Self {
            spec: self.spec.clone(),
            queues: self.queues.clone(),
            waves,
            series: self.series.clone(),
        }
    }
}
