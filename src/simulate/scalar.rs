//! What a YAML scalar means to kubectl, whose parser follows YAML 1.1 less its base-60 numbers.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use serde_saphyr::granit_parser::{Event, ScalarStyle, Tag};

#[derive(Debug, thiserror::Error)]
pub(super) enum ScalarError {
    #[error("an object cannot hold an infinity or a NaN")]
    NotFinite,
    #[error("the value is not what its tag !!{0} says")]
    WrongTag(String),
}

pub(super) fn resolve(
    text: &str,
    style: ScalarStyle,
    tag: Option<&Tag>,
) -> Result<Value, ScalarError> {
    let Some(tag) = tag else {
        return if style == ScalarStyle::Plain { plain(text) } else { Ok(text.into()) };
    };
    let Some(type_) = tag.suffix_in_namespace("tag:yaml.org,2002:") else {
        return Ok(text.into());
    };
    let value = match &*type_ {
        "null" => Some(plain(text)?).filter(Value::is_null),
        "bool" => Some(plain(text)?).filter(Value::is_boolean),
        "int" => integer(&text.replace('_', "")),
        "float" => number(text),
        "binary" => binary(text),
        _ => Some(text.into()),
    };
    value.ok_or_else(|| ScalarError::WrongTag(type_.into()))
}

pub(super) fn is_merge_key(event: &Event<'_>) -> bool {
    event.scalar() == Some(("<<", ScalarStyle::Plain))
}

fn plain(text: &str) -> Result<Value, ScalarError> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Ok(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Ok(true.into())
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Ok(false.into())
        }
        ".nan" | ".NaN" | ".NAN" => Err(ScalarError::NotFinite),
        _ if matches!(unsigned(text), ".inf" | ".Inf" | ".INF") => Err(ScalarError::NotFinite),
        _ => Ok(number(text).unwrap_or_else(|| text.into())),
    }
}

/// `None` too for what overflows, so a commit hash such as `4e17350` stays text.
fn number(text: &str) -> Option<Value> {
    if text.starts_with('.') {
        return float(text);
    }
    if !text.starts_with(|c: char| c.is_ascii_digit() || c == '+' || c == '-') {
        return None;
    }
    let digits = text.replace('_', "");
    integer(&digits).or_else(|| float(&digits))
}

fn integer(text: &str) -> Option<Value> {
    let (radix, digits) = match unsigned(text).split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if unsigned(text).starts_with('0') => (8, unsigned(text)),
        _ => (10, unsigned(text)),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    if text.starts_with('-') {
        0_i64.checked_sub_unsigned(magnitude).map(Value::from)
    } else {
        Some(magnitude.into())
    }
}

fn float(text: &str) -> Option<Value> {
    serde_json::Number::from_f64(text.parse().ok()?).map(Value::Number)
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn binary(text: &str) -> Option<Value> {
    let bytes = BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).ok()?;
    Some(String::from_utf8_lossy(&bytes).into())
}
