//! Kubernetes names for YARN's queues: valid, unique, and as short as uniqueness allows.

use std::collections::{HashMap, HashSet};

use crate::api::limits;

/// A queue within the tree of one node label, or of the unlabelled nodes.
pub(super) type Place<'a> = (Option<&'a str>, &'a str);

/// One name for each of `places`. The first is the root of the unlabelled nodes.
///
/// A queue is named by the last part of its path or, where two would share that, by its whole path;
/// failing that, a hash is added. So a name does not depend on the order of the file.
pub(super) fn assign<'a>(
    places: &[Place<'a>],
    root_name: &str,
    prefix: &str,
) -> HashMap<Place<'a>, String> {
    let mut names: HashMap<_, _> =
        (places.iter().take(1)).map(|place| (*place, root_name.to_owned())).collect();
    let mut taken = HashSet::from([root_name.to_owned()]);
    for attempt in 0.. {
        let mut by_candidate = HashMap::<_, Vec<_>>::new();
        for place in places.iter().filter(|place| !names.contains_key(place)) {
            by_candidate.entry(candidate(*place, prefix, attempt)).or_default().push(*place);
        }
        if by_candidate.is_empty() {
            break;
        }
        for (name, sharers) in by_candidate {
            let fits = (1..=limits::NAME).contains(&name.len());
            if let [only] = sharers[..]
                && fits
                && taken.insert(name.clone())
            {
                names.insert(only, name);
            }
        }
    }
    names
}

fn candidate((label, path): Place<'_>, prefix: &str, attempt: u32) -> String {
    let below_root = path.split_once('.').map_or("", |(_, rest)| rest);
    let label = label.unwrap_or_default();
    let parts = match attempt {
        0 => below_root.rsplit('.').next().unwrap_or_default(),
        _ => below_root,
    };
    let mut name = kebab_case(&format!("{prefix} {label} {parts}"));
    if attempt < 2 {
        return name;
    }
    // FNV-1a, because the name must be the same in every release.
    let step = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    let hash = format!("{attempt} {label} {path}").bytes().fold(0x811c_9dc5, step);
    name.truncate(limits::NAME - 7);
    let stem = if name.is_empty() { "queue" } else { &name };
    format!("{}-{:06x}", stem.trim_end_matches('-'), hash >> 8)
}

/// `highPriority`, `High_Priority` and `high priority` all become `high-priority`.
pub(crate) fn kebab_case(text: &str) -> String {
    let mut spaced = String::new();
    for letter in deunicode::deunicode(text).chars() {
        if letter.is_ascii_uppercase() && spaced.ends_with(|last: char| last.is_ascii_lowercase()) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    let words = spaced.split(|letter: char| !letter.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join("-").to_ascii_lowercase()
}
