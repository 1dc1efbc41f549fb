//! Time zones, by the rules that are built in and never by this machine's. So a command and the
//! operator of one version agree on what a local time is.

use std::sync::LazyLock;

use jiff::tz::{TimeZone, TimeZoneDatabase};

pub fn zone_named(name: &str) -> Option<TimeZone> {
    static RULES: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);
    RULES.get(name).ok()
}

#[cfg(test)]
mod tests {
    use jiff::civil::datetime;

    use super::*;

    /// British Columbia stopped changing its clocks in 2026, which older systems do not know.
    #[test]
    fn the_rules_are_the_built_in_ones_however_old_the_system_is() {
        let zone = zone_named("America/Vancouver").unwrap();
        let instant = zone.to_timestamp(datetime(2027, 1, 5, 22, 0, 0, 0)).unwrap();
        assert_eq!(instant.to_string(), "2027-01-06T05:00:00Z");
    }
}
