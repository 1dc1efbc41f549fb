//! Time zones, by the rules that are built in and never by this machine's. So a command and the
//! operator of one version agree on what a local time is.

use std::sync::LazyLock;

use jiff::tz::{TimeZone, TimeZoneDatabase};

pub fn zone_named(name: &str) -> Option<TimeZone> {
    static RULES: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);
    RULES.get(name).ok()
}
