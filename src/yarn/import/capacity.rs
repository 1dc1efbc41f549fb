//! A queue's `capacity` and `maximum-capacity`, under Kubernetes' names for the resources.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;

use super::settings::{Settings, float};
use crate::{
    api::{Quantities, Quantity},
    engine::{Capacity, CapacityVector, Name, Unit},
};

const GPU: &str = "nvidia.com/gpu";

pub(super) struct Capacities<'a> {
    /// YARN's names, each with its Kubernetes name.
    pub renames: &'a [(String, String)],
    /// Whether YARN reads the file in its legacy queue mode.
    pub is_legacy: bool,
}

impl Capacities<'_> {
    pub fn kubernetes_name<'a>(&'a self, resource: &'a str) -> &'a str {
        let renamed = self.renames.iter().rfind(|(from, _)| from == resource);
        match (renamed, resource) {
            (Some((_, to)), _) => to,
            (None, "yarn.io/gpu" | "gpu") => GPU,
            (None, "vcores") => "cpu",
            (None, other) => other,
        }
    }

    pub fn minimum(&self, settings: &mut Settings, key: &str) -> Option<CapacityVector> {
        let text = settings.take(key)?;
        match float(&text) {
            Some(-1.0) => settings.skip(key, "-1 is no capacity, so the guarantee is 0"),
            Some(percent) if !(0.0..=100.0).contains(&percent) => {
                settings.refuse(key, format!("is {text}, not a percentage from 0 to 100"))
            }
            _ => self.vector(settings, key, &text),
        }
    }

    /// YARN reads a zero as "no limit", except that legacy mode lets 0 shut an empty queue.
    pub fn maximum(
        &self,
        settings: &mut Settings,
        key: &str,
        minimum: &CapacityVector,
    ) -> Option<CapacityVector> {
        let text = settings.take(key)?;
        if float(&text).is_some_and(|percent| percent == -1.0 || percent >= 100.0) {
            return None;
        }
        let mut maximum = self.vector(settings, key, &text)?;
        if entries(&maximum).any(|(_, capacity)| matches!(capacity, Capacity::Weight(_))) {
            return settings.refuse(key, "has a weight, which a maximum cannot have");
        }
        let is_shut = self.is_legacy && entries(minimum).all(|(_, capacity)| capacity.is_zero());
        if maximum.default.is_some_and(Capacity::is_zero) && !is_shut {
            return settings.skip(key, "YARN reads this 0 as no limit");
        }
        for (resource, _) in maximum.named.extract_if(.., |_, amount| amount.is_zero()) {
            let note = format!("YARN reads 0 as no limit, so {resource} has none");
            settings.note(key, note);
        }
        Some(maximum)
    }

    fn vector(&self, settings: &mut Settings, key: &str, text: &str) -> Option<CapacityVector> {
        let parsed = match normalise(text).parse::<CapacityVector>() {
            Ok(parsed) => parsed,
            Err(why) => return settings.refuse(key, format!("cannot be read: {why}")),
        };
        let mut named = BTreeMap::<Name, _>::new();
        for (resource, capacity) in parsed.named {
            let name = self.kubernetes_name(&resource);
            if Unit::of(name) != Unit::of(&resource) {
                let why = format!("has {resource}, which is not counted in the units of {name}");
                return settings.refuse(key, why);
            }
            if named.insert(name.into(), capacity).is_some() {
                return settings.refuse(key, format!("names {name} twice"));
            }
        }
        Some(CapacityVector { named, ..parsed })
    }
}

/// Rewrites the spellings whose meaning is plain, but that are not the vector's own: `5e1`, `50%`,
/// and the sixteen decimals that programs print.
fn normalise(text: &str) -> String {
    #[expect(clippy::expect_used, reason = "the pattern is fixed")]
    static EXCESS_DECIMALS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(\.[0-9]{9})[0-9]+").expect("a valid pattern"));
    let (number, suffix) = match text.strip_suffix('w') {
        Some(weight) => (weight, "w"),
        None => (text.strip_suffix('%').unwrap_or(text), ""),
    };
    let text = float(number.trim()).map_or_else(|| text.into(), |n| format!("{n}{suffix}"));
    EXCESS_DECIMALS.replace_all(&text, "$1").into_owned()
}

pub(super) fn entries(vector: &CapacityVector) -> impl Iterator<Item = (&str, Capacity)> {
    let named = vector.named.iter().map(|(name, each)| (&**name, *each));
    named.chain(vector.default.map(|capacity| ("default", capacity)))
}

pub(super) fn quantities(vector: &CapacityVector) -> Quantities {
    let quantity = |name, capacity: Capacity| Quantity(capacity.format(Unit::of(name)));
    let entries = entries(vector).map(|(name, each)| (name.into(), quantity(name, each)));
    entries.collect()
}
