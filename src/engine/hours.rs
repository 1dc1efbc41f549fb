//! Amount-seconds as people count them: in hours of a core, a GiB or a device.

use super::{HOUR, QuantityError, Rounding, Unit};

/// Thousandths of an hour of one resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hours(pub i128);

impl Hours {
    pub fn of(resource: &str, amount_seconds: i128, rounding: Rounding) -> Self {
        let (thousandths, hour) =
            (amount_seconds.max(0).saturating_mul(1000), amount_seconds_in_an_hour(resource));
        Self(thousandths / hour + i128::from(rounding == Rounding::Up && thousandths % hour > 0))
    }

    /// As a quantity: `12.5`, or `12.5Gi`.
    pub fn format(self, resource: &str) -> String {
        let number = format!("{}.{:03}", self.0 / 1000, self.0 % 1000);
        let suffix = if Unit::of(resource) == Unit::Bytes { "Gi" } else { "" };
        format!("{}{suffix}", number.trim_end_matches('0').trim_end_matches('.'))
    }
}

/// The amount-seconds in a quantity of hours, which may be a fraction even of a device.
pub fn parse_hours(resource: &str, text: &str) -> Result<i128, QuantityError> {
    let (unit, divisor) = match Unit::of(resource) {
        Unit::Devices => (Unit::Millicores, 1000),
        unit => (unit, 1),
    };
    Ok(i128::from(unit.parse(text, Rounding::Down)?) * i128::from(HOUR) / divisor)
}

fn amount_seconds_in_an_hour(resource: &str) -> i128 {
    let one: i128 = match Unit::of(resource) {
        Unit::Millicores => 1000,
        Unit::Bytes => 1 << 30,
        Unit::Devices => 1,
    };
    one * i128::from(HOUR)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hours_are_printed_as_they_were_written() {
        for (resource, text) in
            [("gpu", "20000"), ("gpu", "0.5"), ("cpu", "10.25"), ("memory", "64Gi"), ("gpu", "0")]
        {
            let seconds = parse_hours(resource, text).unwrap();
            assert_eq!(Hours::of(resource, seconds, Rounding::Down).format(resource), text);
        }
        assert_eq!(parse_hours("gpu", "0.5"), Ok(1800));
        assert_eq!(
            [Rounding::Down, Rounding::Up].map(|way| Hours::of("gpu", 1, way)),
            [Hours(0), Hours(1)]
        );
    }
}
