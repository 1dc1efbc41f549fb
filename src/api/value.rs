//! The scalar types of the resources: quantities, instants and durations.

use std::{borrow::Cow, collections::BTreeMap, fmt, str::FromStr};

use kube::core::Rule;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::engine::{Resources, Time, Unit};

/// A quantity or a share as it was written: `0.5`, `16Gi`, `40%` or `2w`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Quantity(pub String);

/// A [`Quantity`] for each resource.
pub type Quantities = BTreeMap<String, Quantity>;

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => Ok(Self(text)),
            serde_json::Value::Number(number) => Ok(Self(number.to_string())),
            _ => Err(D::Error::custom("expected a number or a string")),
        }
    }
}

impl JsonSchema for Quantity {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"x-kubernetes-int-or-string": true})
    }
}

/// The inverse of parsing each quantity.
pub(crate) fn quantities(resources: &Resources) -> Quantities {
    let quantity = |name: &str, amount| Quantity(Unit::of(name).format(amount));
    resources.iter().map(|(name, amount)| (name.to_string(), quantity(name, amount))).collect()
}

/// A map of numbers or quantities. `shares` lists the further suffixes allowed, each after a `|`.
///
/// The API server explains a mismatch only by quoting the pattern. So the patterns here end in a
/// branch that can match nothing, and is there to be read.
fn map_schema(shares: &str, examples: &str, max_entries: usize) -> Schema {
    json_schema!({
        "type": "object",
        "maxProperties": max_entries,
        // Int-or-string would refuse `cpu: 0.5`, which a Pod accepts. So the value has no type,
        // and the contradictions below keep out booleans, objects and arrays.
        "additionalProperties": {
            "x-kubernetes-preserve-unknown-fields": true,
            "pattern": format!(
                r"^ *\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{{1,2}}{shares})? *$|^$ hint: write {examples}, with no B, space or minus"
            ),
            "maxLength": 32,
            "minimum": 0,
            "not": {"enum": [true, false]},
            "allOf": [{"minProperties": 1}, {"maxProperties": 0}, {"minItems": 1}, {"maxItems": 0}],
        },
    })
}

pub(super) fn request_schema(_: &mut SchemaGenerator) -> Schema {
    let mut schema = map_schema("", "2, 500m or 10Gi", super::limits::RESOURCES);
    schema.insert("minProperties".into(), 1.into());
    schema
}

pub(super) fn capacity_schema(_: &mut SchemaGenerator) -> Schema {
    map_schema("|%|w", "2, 10Gi, 50% or 2w", 256)
}

pub(super) fn maximum_schema(_: &mut SchemaGenerator) -> Schema {
    map_schema("|%", "2, 10Gi or 50%", 256)
}

pub(super) fn short_name_rule() -> Rule {
    let most = super::limits::NAME;
    Rule::new(format!("size(self.metadata.name) <= {most}")).message(&*format!(
        "metadata.name may be at most {most} characters, so that a pod's label can hold it"
    ))
}

pub(super) const DURATION: &str =
    "^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$|^$ hint: write 45s, 1h30m or 3d";
pub(super) const PERCENTAGE: &str = r"^[0-9]+(\.[0-9]+)?%$";

/// A whole second. It reads RFC 3339 with any offset, drops any fraction, and prints in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp(pub Time);

impl Timestamp {
    /// The nearest instant that jiff can hold.
    pub(crate) fn to_jiff(self) -> jiff::Timestamp {
        let nearest = if self.0 < 0 { jiff::Timestamp::MIN } else { jiff::Timestamp::MAX };
        jiff::Timestamp::from_second(self.0).unwrap_or(nearest)
    }
}

impl FromStr for Timestamp {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse::<jiff::Timestamp>() {
            Ok(instant) => Ok(Self(instant.as_second())),
            // The usual way to write "never" is a day past jiff's last.
            Err(_) if text.starts_with("9999-12-3") => Ok(Self(jiff::Timestamp::MAX.as_second())),
            Err(_) => Err(format!(
                "{text:?} is not a time with its offset, like 2027-01-11T08:00:00Z or \
                 2027-01-11T09:00:00+01:00"
            )),
        }
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0}", self.to_jiff())
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

impl JsonSchema for Timestamp {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Timestamp".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "date-time"})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_carry_any_offset_and_print_in_utc() {
        for text in ["2027-01-11T08:00:00Z", "2027-01-11T13:45:00+05:45", "2027-01-11T08:00:00.9Z"]
        {
            assert_eq!(text.parse::<Timestamp>().unwrap().to_string(), "2027-01-11T08:00:00Z");
        }
        assert!("9999-12-31T23:59:59Z".parse::<Timestamp>().is_ok());
        assert!("2027-01-11T08:00:00".parse::<Timestamp>().is_err());
    }
}
