//! Kubernetes' syntax for names and labels.

use super::limits;

const MAX_DOMAIN: usize = 253;

/// One part of a domain, such as the name of a namespace.
pub(crate) fn is_dns_label(text: &str) -> bool {
    text.len() <= limits::NAME && is_dns_word(text)
}

pub(crate) fn is_label_value(text: &str) -> bool {
    text.is_empty() || is_label_word(text)
}

/// Such as the key of a label: `team` or `example.com/team`.
pub(crate) fn is_qualified_name(text: &str) -> bool {
    match text.split_once('/') {
        Some((domain, name)) => is_domain(domain) && is_label_word(name),
        None => is_label_word(text),
    }
}

pub(crate) fn is_domain(text: &str) -> bool {
    text.len() <= MAX_DOMAIN && text.split('.').all(is_dns_word)
}

fn is_dns_word(text: &str) -> bool {
    is_word(text, "-") && !text.contains(|c: char| c.is_ascii_uppercase())
}

fn is_label_word(text: &str) -> bool {
    text.len() <= limits::NAME && is_word(text, "-_.")
}

/// Letters and digits, which may have `punctuation` between them.
fn is_word(text: &str, punctuation: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text.chars().all(|c| is_alphanumeric(c) || punctuation.contains(c))
}
