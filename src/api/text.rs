//! Text that came from a user, on its way into a message.

use std::borrow::Cow;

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
