//! How much time a queue may spend in each day, week or month.

use jiff::{Timestamp, ToSpan, civil::Date, tz::TimeZone};

use super::{Name, Span, Time};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Budget {
    pub period: Period,
    pub zone: TimeZone,
    /// In amount-seconds. Any other resource is not limited.
    pub limits: Vec<(Name, i128)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    Day,
    /// It begins on Monday.
    Week,
    Month,
}

impl Budget {
    pub fn period_containing(&self, time: Time) -> Span {
        self.period.containing(time, &self.zone)
    }

    pub fn limit(&self, resource: &str) -> Option<i128> {
        self.limits.iter().find(|(name, _)| **name == *resource).map(|(_, limit)| *limit)
    }
}

impl Period {
    /// From midnight to midnight in `zone`. Past the last date that there is, it never ends.
    pub fn containing(self, time: Time, zone: &TimeZone) -> Span {
        self.between_midnights(time, zone).unwrap_or(Span::since(time))
    }

    fn between_midnights(self, time: Time, zone: &TimeZone) -> Result<Span, jiff::Error> {
        let date = zone.to_datetime(Timestamp::from_second(time)?).date();
        let (first, length) = match self {
            Self::Day => (date, 1.day()),
            Self::Week => {
                (date.checked_sub(date.weekday().to_monday_zero_offset().days())?, 1.week())
            }
            Self::Month => (date.first_of_month(), 1.month()),
        };
        let midnight =
            |date: Date| date.to_zoned(zone.clone()).map(|it| it.timestamp().as_second());
        // Clocks have been put back across midnight, so that a date came again after the next.
        Ok(Span::new(midnight(first)?, midnight(first.checked_add(length)?)?.max(time + 1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{DAY, HOUR};

    #[test]
    fn a_period_follows_the_clocks_of_its_zone() {
        let at = |text: &str| text.parse::<Timestamp>().unwrap().as_second();
        let berlin = TimeZone::get("Europe/Berlin").unwrap();
        let sunday = at("2027-03-28T12:00:00Z");
        for (period, start, length) in [
            (Period::Day, "2027-03-28T00:00:00+01:00", 23 * HOUR),
            (Period::Week, "2027-03-22T00:00:00+01:00", 7 * DAY - HOUR),
            (Period::Month, "2027-03-01T00:00:00+01:00", 31 * DAY - HOUR),
        ] {
            assert_eq!(
                period.containing(sunday, &berlin),
                Span::new(at(start), at(start) + length)
            );
        }
        assert_eq!(Period::Day.containing(at("2027-10-31T12:00:00Z"), &berlin).length(), 25 * HOUR);

        // There, that day has no midnight.
        let santiago = TimeZone::get("America/Santiago").unwrap();
        let day = Period::Day.containing(at("2027-09-05T15:00:00Z"), &santiago);
        assert_eq!(Period::Day.containing(day.start - 1, &santiago).end, day.start);
        assert_eq!(day.length(), 23 * HOUR);
    }
}
