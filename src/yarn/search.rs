//! Finding applications by name or by tag.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::{AppId, Application, Error};

const MAX_TEXT: usize = 1024;
const MAX_FOUND: usize = 100;

/// An application must match each part that is given.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Search {
    pub name: Option<String>,
    pub tag: Option<String>,
}

impl Search {
    pub fn check(&self) -> Result<(), Error> {
        let mut parts = self.name.iter().chain(&self.tag).peekable();
        if parts.peek().is_some() && parts.all(|text| (1..=MAX_TEXT).contains(&text.len())) {
            Ok(())
        } else {
            Err(Error::InvalidSearch { limit: MAX_TEXT })
        }
    }

    /// YARN keeps tags in lower case, unless it is told not to.
    pub(super) fn matches(&self, name: Option<&str>, tags: &[String]) -> bool {
        let has_tag = |tag: &String| tags.iter().any(|it| *it == *tag || *it == tag.to_lowercase());
        self.name.as_deref().is_none_or(|wanted| name == Some(wanted))
            && self.tag.as_ref().is_none_or(has_tag)
    }
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Found {
    /// The newest, first.
    pub items: Vec<Application>,
    /// With those that are left out.
    pub total: usize,
}

impl Found {
    pub(super) fn new(items: Vec<Application>) -> Self {
        Self::default().and(Self { total: items.len(), items })
    }

    pub fn and(mut self, other: Self) -> Self {
        self.items.extend(other.items);
        // An ACL may hide the time. Within one cluster, the id tells as well.
        let has_times = self.items.iter().all(|it| it.submitted_at.is_some());
        self.items.sort_by_cached_key(|it| {
            Reverse((it.submitted_at.filter(|_| has_times), AppId::numbers(&it.id)))
        });
        self.items.truncate(MAX_FOUND);
        Self { total: self.total + other.total, ..self }
    }
}
