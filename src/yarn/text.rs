//! Text that comes from files and from other servers.

#[derive(Clone, Debug, thiserror::Error)]
#[error("it is not UTF-8 text; save it as UTF-8")]
pub(crate) struct NotUtf8;

/// The text of a file: UTF-8, or what its byte-order mark says.
pub(crate) fn decode_text(bytes: &[u8]) -> Result<String, NotUtf8> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed { Err(NotUtf8) } else { Ok(text.into_owned()) }
}

/// The outer layers of an HTTP error only repeat that a request was being sent.
pub(super) fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| excerpt(&error.to_string()), root_cause)
}

/// Someone else's text, made short and printable enough for a message.
pub(super) fn excerpt(text: &str) -> String {
    let printable = |c: char| if c.is_control() { ' ' } else { c };
    text.trim().chars().take(256).map(printable).collect()
}
