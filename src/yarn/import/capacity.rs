//! A queue's `capacity` and `maximum-capacity`, under Kubernetes' names for the resources.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;

use super::settings::{Settings, float};
use crate::{
    api::{Quantities, Quantity},
    engine::{Capacity, CapacityVector, Name, Unit},
};

const GPU: &str = "nvidia.com/gpu";
const MILLION: i64 = 1_000_000;

pub(super) struct Capacities<'a> {
    /// YARN's names, each with its Kubernetes name.
    pub renames: &'a [(String, String)],
    /// Whether YARN reads the file in its legacy queue mode.
    pub is_legacy: bool,
}

/// Where in its tree a queue is.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub is_labelled: bool,
    /// For a child of a root that has a maximum.
    pub percent_allowed: Option<f64>,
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

    /// The minimum and the maximum, from the keys `capacity` and `maximum-capacity`.
    pub fn bounds(
        &self,
        settings: &mut Settings,
        [minimum_key, maximum_key]: &[String; 2],
        place: Place,
    ) -> (CapacityVector, CapacityVector) {
        let minimum = self.minimum(settings, minimum_key).unwrap_or_default();
        let is_set = |key| matches!(settings.peek(key), Ok(Some(_)));
        let why_shut = if self.is_legacy {
            let has_no_key = place.is_labelled && !is_set(minimum_key) && !is_set(maximum_key);
            has_no_key.then_some("is not set")
        } else if minimum.default.is_none() {
            let memory = minimum.get("memory");
            memory.is_none_or(Capacity::is_zero).then_some("gives no memory")
        } else {
            None
        };
        if let Some(why) = why_shut {
            settings.skip::<()>(maximum_key, "YARN gives this queue nothing");
            settings
                .note(minimum_key, format!("{why}, so YARN runs nothing there. Its maximum is 0"));
            return (CapacityVector::default(), percent(0.0));
        }
        let own = self.maximum(settings, maximum_key, &minimum);
        let maximum = match (own, place.percent_allowed) {
            (own, None) => own.unwrap_or_default(),
            (Some(CapacityVector { default: Some(Capacity::Percent(own)), .. }), Some(allowed)) => {
                percent(own.percent_of(MILLION) as f64 * allowed / MILLION as f64)
            }
            (Some(own), Some(_)) if is_absolute(&minimum) => own,
            (_, Some(allowed)) => percent(allowed),
        };
        (minimum, maximum)
    }

    /// The root's own maximum, which a Queue cannot have, and so is applied to its children.
    pub fn percent_allowed_by_root(&self, settings: &Settings, key: &str) -> Option<f64> {
        let allowed = float(&settings.peek(key).ok()??)?;
        (self.is_legacy && (0.0..100.0).contains(&allowed)).then_some(allowed)
    }

    fn minimum(&self, settings: &mut Settings, key: &str) -> Option<CapacityVector> {
        let text = settings.take(key)?;
        match float(&text) {
            Some(-1.0) => settings.skip(key, "-1 is no capacity, so the guarantee is 0"),
            Some(percent) if !(0.0..=100.0).contains(&percent) => {
                settings.refuse(key, format!("is {text}, not a percentage from 0 to 100"))
            }
            _ => self.vector(settings, key, &text),
        }
    }

    fn maximum(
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
        let is_ignored = if self.is_legacy {
            is_absolute(minimum) != is_absolute(&maximum)
        } else {
            maximum.get("memory").is_none_or(Capacity::is_zero)
        };
        if is_ignored && maximum.default.is_some_and(Capacity::is_zero) {
            return settings.skip(key, "YARN reads this 0 as no limit");
        }
        for (resource, _) in maximum.named.extract_if(.., |_, amount| amount.is_zero()) {
            let note = format!("YARN reads 0 as no limit, so {resource} has none");
            settings.note(key, note);
        }
        if is_ignored && entries(&maximum).next().is_some() {
            let why = if self.is_legacy {
                "only one of it and the capacity is absolute"
            } else {
                "it limits no memory"
            };
            settings.note(key, format!("YARN ignores it, as {why}. laycan applies it"));
        }
        Some(maximum)
    }

    fn vector(&self, settings: &mut Settings, key: &str, text: &str) -> Option<CapacityVector> {
        if text.ends_with('%') {
            settings.note(key, "YARN would refuse the % sign");
        }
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

fn percent(number: f64) -> CapacityVector {
    normalise(&number.to_string()).parse().unwrap_or_default()
}

/// As legacy mode tells it: by the brackets.
pub(super) fn is_absolute(vector: &CapacityVector) -> bool {
    !vector.named.is_empty()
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
