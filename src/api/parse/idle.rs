//! A queue's `idle`, checked and in seconds.

use super::{FieldError, duration};
use crate::{
    api::Idle,
    engine::{Seconds, format_duration},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct IdleRule {
    pub lend_after: Option<Seconds>,
    pub release_after: Option<Seconds>,
}

impl IdleRule {
    pub fn parse(field: &str, idle: &Idle) -> Result<Self, FieldError> {
        let optional = |name: &str, text: &Option<String>| {
            text.as_ref().map(|text| duration(&format!("{field}.{name}"), text)).transpose()
        };
        Ok(Self {
            lend_after: optional("lendAfter", &idle.lend_after)?,
            release_after: optional("releaseAfter", &idle.release_after)?,
        })
    }

    /// `None` if it does nothing.
    pub fn encode(self) -> Option<Idle> {
        (self != Self::default()).then(|| Idle {
            lend_after: self.lend_after.map(format_duration),
            release_after: self.release_after.map(format_duration),
        })
    }
}
