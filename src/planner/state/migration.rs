//! Reading what version 0.1.0 stored. It had no `status.risk`, and said the same in the message of
//! `AtRisk`. The sentences here are that version's, and must not follow today's wording.

use crate::api::{
    ReservationStatus, Revocable, Risk, RiskSource, Timestamp,
    condition::{self, AT_RISK},
    reason::RiskReason,
};

const FROM_PODS: &str = "; it stays booked, but its pods may start late";
const REVOCABLE: &str = " is at risk; unless that is mended, it is moved inside its window or \
                         revoked 15m before its start";
const OF_A_SERIES: &str = ", so the occurrence of ";

pub fn risk_from_message(status: &ReservationStatus) -> Option<Risk> {
    let at_risk = condition::holding(&status.conditions, AT_RISK)?;
    if at_risk.reason.parse() == Ok(RiskReason::UnreadableBooking) {
        // Not of that version, and stored with no `risk` on purpose.
        return None;
    }
    if at_risk.message.ends_with(FROM_PODS) {
        return Some(Risk { source: RiskSource::Pods, revocable: Vec::new() });
    }
    let start = at_risk.message.strip_suffix(REVOCABLE).and_then(|subject| {
        match subject.rsplit_once(OF_A_SERIES) {
            Some((_, start)) => start.parse().ok(),
            None => status.start,
        }
    });
    let since = Timestamp(at_risk.last_transition_time.0.as_second());
    let revocable = start.map(|start| Revocable { start, since });
    Some(Risk { source: RiskSource::Capacity, revocable: revocable.into_iter().collect() })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const SINCE: &str = "2027-01-04T01:00:00Z";
    const START: &str = "2027-01-04T05:00:00Z";
    const LATER: &str = "2027-01-09T05:00:00Z";

    fn migrated(status: &str, message: &str) -> Value {
        let at_risk = json!({
            "type": "AtRisk", "status": status, "reason": "Any", "message": message,
            "lastTransitionTime": SINCE,
        });
        let stored = json!({"start": START, "conditions": [at_risk]});
        json!(risk_from_message(&serde_json::from_value(stored).unwrap()))
    }

    #[test]
    fn each_sentence_of_the_first_release_becomes_a_field() {
        let short = "pool p has less gpu than is booked";
        let fate =
            "unless that is mended, it is moved inside its window or revoked 15m before its start";
        let revocable =
            |start| json!({"source": "Capacity", "revocable": [{"start": start, "since": SINCE}]});
        for (message, expected) in [
            (format!("{short}, so this booking is at risk; {fate}"), revocable(START)),
            (format!("{short}, so the occurrence of {LATER} is at risk; {fate}"), revocable(LATER)),
            (
                format!("{short}, so this booking is at risk; it has begun and stays booked, but its pods may find no room"),
                json!({"source": "Capacity"}),
            ),
            (
                "it was booked before pool p named nodes, and no nodes can hold it, so this booking is at risk; it stays booked, but its pods may find no room".into(),
                json!({"source": "Capacity"}),
            ),
            (
                "pods that are slow to terminate hold 8 gpu on node n0; it stays booked, but its pods may start late".into(),
                json!({"source": "Pods"}),
            ),
        ] {
            assert_eq!(migrated("True", &message), expected, "{message}");
        }
        assert_eq!(migrated("False", ""), Value::Null);
    }
}
