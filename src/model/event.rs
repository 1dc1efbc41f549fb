//! A Kubernetes Event, before it is addressed to an object and sent.

use crate::api::reason::Reason;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    pub type_: EventType,
    pub reason: Reason,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EventType {
    Normal,
    Warning,
}

impl Event {
    pub fn normal(reason: impl Into<Reason>, message: impl Into<String>) -> Self {
        Self { type_: EventType::Normal, reason: reason.into(), message: message.into() }
    }

    pub fn warning(reason: impl Into<Reason>, message: impl Into<String>) -> Self {
        Self { type_: EventType::Warning, reason: reason.into(), message: message.into() }
    }
}
