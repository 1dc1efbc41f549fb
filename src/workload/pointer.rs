//! JSON Pointers, by which the places in a workload are named.

use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pointer(String);

impl TryFrom<String> for Pointer {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.starts_with('/') {
            Ok(Self(text))
        } else {
            Err(format!("{text:?} is not a JSON Pointer, like /spec/suspend"))
        }
    }
}

impl std::ops::Deref for Pointer {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Puts `value` at a JSON Pointer, and makes the objects that are missing on the way there.
pub(crate) fn set(object: &mut Value, pointer: &str, value: Value) {
    if let Some(place) = object.pointer_mut(pointer) {
        *place = value;
    } else if let Some((parent, token)) = pointer.rsplit_once('/') {
        let mut fields = match object.pointer_mut(parent).map(Value::take) {
            Some(Value::Object(fields)) => fields,
            _ => Map::new(),
        };
        fields.insert(token.replace("~1", "/").replace("~0", "~"), value);
        set(object, parent, fields.into());
    }
}

/// A JSON Pointer, as Kubernetes writes a field.
pub(super) fn field(pointer: &str) -> String {
    pointer.trim_start_matches('/').replace('/', ".")
}
