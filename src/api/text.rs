//! Text that came from a user: reading it, and putting it into a message.

use std::borrow::Cow;

#[derive(Clone, Debug, thiserror::Error)]
#[error("it is not UTF-8 text; save it as UTF-8")]
pub(crate) struct NotUtf8;

/// The text of a file: UTF-8, or what its byte-order mark says, as for the UTF-16 of PowerShell.
pub(crate) fn decode_text(bytes: &[u8]) -> Result<String, NotUtf8> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed { Err(NotUtf8) } else { Ok(text.into_owned()) }
}

/// `text` with its control characters spelled out, as in `\n` and `\u{1b}`, so that it can neither
/// steer a terminal nor pass for a line of its own. Doing it twice changes nothing more.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_control) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_control(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}

/// Unicode's line separators, and the marks that reorder the rest of a line, count too.
pub(crate) fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_control_characters_are_spelled_out() {
        let escaped = printable("José\\\u{1b}[2J\n\u{9b}\u{202e}");
        assert_eq!(escaped, r"José\\u{1b}[2J\n\u{9b}\u{202e}");
        assert_eq!(printable(&escaped), escaped);
    }
}
