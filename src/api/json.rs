//! Reading an object's JSON in a way that its content cannot make fail.

use std::fmt;

use serde::{
    Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value};

/// Deeper than any field that laycan reads, and well short of the 128 levels at which serde_json
/// gives up on a whole list. The API server stores up to 10,000.
const MAX_DEPTH: usize = 64;

/// Reads any value, but for `metadata.managedFields` and whatever is nested too deeply.
pub(crate) fn pruned<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    Pruned { depth: 0, is_metadata: false }.deserialize(deserializer)
}

#[derive(Clone, Copy)]
struct Pruned {
    depth: usize,
    is_metadata: bool,
}

impl<'de> DeserializeSeed<'de> for Pruned {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if self.depth > MAX_DEPTH {
            deserializer.deserialize_ignored_any(IgnoredAny)?;
            return Ok(Value::Null);
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Pruned {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let inner = Self { depth: self.depth + 1, is_metadata: false };
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(inner)? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            if self.is_metadata && key == "managedFields" {
                access.next_value::<IgnoredAny>()?;
                continue;
            }
            let inner = Self { depth: self.depth + 1, is_metadata: key == "metadata" };
            fields.insert(key, access.next_value_seed(inner)?);
        }
        Ok(fields.into())
    }
}
