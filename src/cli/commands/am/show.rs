//! Applications as text.

use crate::{
    cli::support::output::{printable, table},
    yarn::{Application, Found},
};

const HIDDEN: &str = "by YARN's ACLs; sign in as its owner, or as one who may view it";

pub(super) fn summary(found: &Application) -> String {
    let (master, source) = (found.master.clone().unwrap_or_default(), &found.source);
    let state = match &found.final_status {
        Some(final_status) if found.phase.has_ended() => {
            format!("{}, final status {final_status}", found.state)
        }
        _ => found.state.clone(),
    };
    let version = source.version.as_deref().unwrap_or("unknown");
    let rows = [
        ("Application:", Some(found.id.clone())),
        ("Name:", found.name.clone()),
        ("User:", found.user.clone()),
        ("Queue:", found.queue.clone()),
        ("Type:", found.application_type.clone()),
        ("Tags:", (!found.tags.is_empty()).then(|| found.tags.join(", "))),
        ("Phase:", Some(format!("{:?} ({state})", found.phase))),
        ("Progress:", found.progress.map(|percent| format!("{percent:.0}%"))),
        ("Attempt:", found.attempt.map(|number| number.to_string())),
        ("Hidden:", found.hidden_by_acl.then(|| HIDDEN.into())),
        ("Host:", master.host),
        ("RPC address:", master.rpc_address),
        ("Tracking URL:", master.tracking_url),
        ("Logs:", master.logs_url),
        ("Source:", Some(format!("{}, version {version}", source.endpoint))),
    ];
    // A job's owner chooses its name, and must not be able to drive the terminal with it.
    let line = |(label, value): (&str, Option<String>)| {
        Some(format!("{label:<14}{}\n", printable(&value?)))
    };
    let diagnostics = found.diagnostics.iter().flat_map(|text| text.trim().lines()).enumerate();
    let diagnostics = diagnostics.map(|(index, text)| {
        (if index == 0 { "Diagnostics:" } else { "" }, Some(text.replace('\t', "    ")))
    });
    rows.into_iter().chain(diagnostics).filter_map(line).collect()
}

pub(super) fn list(found: &Found) -> String {
    let row = |one: &Application| {
        let host = one.master.as_ref().and_then(|master| master.host.clone());
        let cells = [
            Some(one.id.clone()),
            one.name.clone(),
            one.user.clone(),
            Some(format!("{:?}", one.phase)),
            one.submitted_at.map(|time| time.to_string()),
            host.or_else(|| one.hidden_by_acl.then(|| "hidden by an ACL".into())),
        ];
        cells.map(Option::unwrap_or_default)
    };
    let mut text = table(
        &["APPLICATION", "NAME", "USER", "PHASE", "SUBMITTED", "HOST"],
        found.items.iter().map(row),
    );
    if found.total > found.items.len() {
        text += &format!("These are the newest of {}.\n", found.total);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_text_in_a_terminal() {
        let found =
            Application { name: Some("a\u{1b}[2J\nHost: b".to_owned()), ..Application::default() };
        assert!(summary(&found).contains(r"Name:         a\u{1b}[2J\nHost: b"));
    }
}
