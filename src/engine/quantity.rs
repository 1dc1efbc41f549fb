//! Kubernetes quantities as exact integers.

/// So much of a resource, in its [`Unit`]. Never negative.
pub type Amount = i64;

/// Longer than any amount needs, and short enough to keep parsing cheap.
const MAX_LENGTH: usize = 32;
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: [&str; 6] = ["k", "M", "G", "T", "P", "E"];

/// What a resource is counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// `cpu`.
    Millicores,
    /// `memory`, storage and huge pages.
    Bytes,
    /// Everything else, GPUs above all. A device cannot be divided.
    Devices,
}

/// Which way to go when a quantity lies between two amounts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// For requests.
    Up,
    /// For capacities.
    Down,
}

/// Why a text is not an amount. It reads on from the quoted text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum QuantityError {
    /// It does not begin with a number.
    #[error("is not a quantity; write one like 2, 0.5, 500m or 16Gi")]
    NotANumber,
    /// What follows the number is no suffix that Kubernetes knows.
    #[error(
        "has an unknown unit; use m, k, M, G, T, P, E, Ki, Mi, Gi, Ti, Pi or Ei, \
         with no B and no space"
    )]
    UnknownSuffix,
    /// It is below zero.
    #[error("is negative")]
    Negative,
    /// It is a fraction of something that only comes whole.
    #[error("is part of a device; devices come whole")]
    PartOfADevice,
    /// The amount does not fit in 63 bits.
    #[error("is too large; the limit is 2^63-1 millicores, bytes or devices")]
    TooLarge,
    /// The text is past the limit on its length or exponent.
    #[error("is too long; the limit is 32 characters and a two-digit exponent")]
    TooLong,
}

impl Unit {
    /// The unit of the resource with this Kubernetes name.
    pub fn of(resource: &str) -> Self {
        match resource {
            "cpu" => Self::Millicores,
            "memory" | "storage" | "ephemeral-storage" => Self::Bytes,
            _ if resource.starts_with("hugepages-") => Self::Bytes,
            _ => Self::Devices,
        }
    }

    /// Reads any quantity that a Pod accepts, exactly.
    ///
    /// ```
    /// use laycan::engine::{Rounding, Unit};
    ///
    /// assert_eq!(Unit::of("cpu").parse("0.5", Rounding::Up), Ok(500));
    /// assert!(Unit::of("nvidia.com/gpu").parse("0.5", Rounding::Up).is_err());
    /// ```
    pub fn parse(self, text: &str, rounding: Rounding) -> Result<Amount, QuantityError> {
        let mut number = Decimal::parse(text)?;
        if self == Self::Millicores {
            number.exponent += 3;
        }
        match (number.floor()?, rounding) {
            ((_, false), _) if self == Self::Devices => Err(QuantityError::PartOfADevice),
            ((whole, false), Rounding::Up) => whole.checked_add(1).ok_or(QuantityError::TooLarge),
            ((whole, _), _) => Ok(whole),
        }
    }

    /// The shortest usual quantity that is exactly `amount`.
    pub fn format(self, amount: Amount) -> String {
        match self {
            Self::Millicores if amount % 1000 == 0 => (amount / 1000).to_string(),
            Self::Millicores => format!("{amount}m"),
            Self::Bytes => [scaled(amount, 1024, BINARY), scaled(amount, 1000, DECIMAL)]
                .into_iter()
                .min_by_key(|(number, _)| *number)
                .map(|(number, suffix)| format!("{number}{suffix}"))
                .unwrap_or_default(),
            Self::Devices => amount.to_string(),
        }
    }
}

fn scaled(mut amount: Amount, base: i64, suffixes: [&'static str; 6]) -> (Amount, &'static str) {
    let mut suffix = "";
    for larger in suffixes {
        if amount == 0 || amount % base != 0 {
            break;
        }
        (amount, suffix) = (amount / base, larger);
    }
    (amount, suffix)
}

/// `digits × 10^exponent`, in decimal digits because `0.333…Ei` outgrows 128 bits on the way.
pub(super) struct Decimal {
    /// Least significant first.
    digits: Vec<u8>,
    pub exponent: i32,
}

impl Decimal {
    pub fn parse(text: &str) -> Result<Self, QuantityError> {
        if text.len() > MAX_LENGTH {
            return Err(QuantityError::TooLong);
        }
        let text = text.trim();
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (number, suffix) = split_number(unsigned);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains('.') || whole.len() + fraction.len() == 0 {
            return Err(QuantityError::NotANumber);
        }
        let digits = whole.bytes().chain(fraction.bytes()).rev().map(|byte| byte - b'0');
        let mut decimal = Self { digits: digits.collect(), exponent: -(fraction.len() as i32) };
        match BINARY.iter().position(|known| *known == suffix) {
            Some(power) => {
                for _ in 0..=power {
                    decimal.multiply(1024);
                }
            }
            None => decimal.exponent += decimal_exponent(suffix)?,
        }
        if text.starts_with('-') && decimal.digits.iter().any(|digit| *digit != 0) {
            return Err(QuantityError::Negative);
        }
        Ok(decimal)
    }

    fn multiply(&mut self, factor: u32) {
        let mut carry = 0;
        for digit in &mut self.digits {
            carry += u32::from(*digit) * factor;
            (*digit, carry) = ((carry % 10) as u8, carry / 10);
        }
        while carry > 0 {
            self.digits.push((carry % 10) as u8);
            carry /= 10;
        }
    }

    /// The whole part, and whether that is all there is.
    pub fn floor(&self) -> Result<(i64, bool), QuantityError> {
        let below_one = usize::try_from(-self.exponent).unwrap_or(0).min(self.digits.len());
        let (fraction, whole) = self.digits.split_at(below_one);
        let zeros = (0..self.exponent).map(|_| &0);
        let whole = whole
            .iter()
            .rev()
            .chain(zeros)
            .try_fold(0_i64, |sum, digit| sum.checked_mul(10)?.checked_add(i64::from(*digit)));
        Ok((whole.ok_or(QuantityError::TooLarge)?, fraction.iter().all(|digit| *digit == 0)))
    }
}

/// The leading digits and dots, and the rest.
pub(super) fn split_number(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()))
}

fn decimal_exponent(suffix: &str) -> Result<i32, QuantityError> {
    const ALL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    if let Some(index) = ALL.iter().position(|known| *known == suffix) {
        return Ok(index as i32 * 3 - 9);
    }
    let exponent = suffix.strip_prefix(['e', 'E']).ok_or(QuantityError::UnknownSuffix)?;
    let value = exponent.parse::<i128>().map_err(|_| QuantityError::UnknownSuffix)?;
    match exponent.trim_start_matches(['+', '-']).len() {
        ..=2 => Ok(value as i32),
        _ => Err(QuantityError::TooLong),
    }
}

#[cfg(test)]
mod tests {
    use super::{QuantityError::*, Rounding::*, Unit::*};

    #[test]
    fn every_form_that_a_pod_accepts_is_exact() {
        let cases = [
            (Millicores, "300m", 300),
            (Millicores, "0.5", 500),
            (Millicores, ".5", 500),
            (Millicores, "+2.", 2000),
            (Millicores, " 1 ", 1000),
            (Millicores, "1e-3", 1),
            (Millicores, "2000000n", 2),
            (Millicores, "5000u", 5),
            (Millicores, "-0", 0),
            (Bytes, "1.5Gi", 3 << 29),
            (Bytes, "129e6", 129_000_000),
            (Bytes, "1E+3", 1000),
            (Bytes, "1E", 1_000_000_000_000_000_000),
            (Bytes, "7Ei", 7 << 60),
            (Bytes, "0e99", 0),
            (Devices, "2000m", 2),
            (Devices, "1k", 1000),
            (Devices, "9223372036854775807", i64::MAX),
        ];
        for (unit, text, amount) in cases {
            assert_eq!((unit.parse(text, Up), unit.parse(text, Down)), (Ok(amount), Ok(amount)));
        }
    }

    #[test]
    fn requests_round_up_and_capacities_down() {
        let cases = [
            (Millicores, "1n", 0),
            (Millicores, "1e-99", 0),
            (Bytes, "1500m", 1),
            (Bytes, "0.3333333333333333333333333333Ei", (1 << 60) / 3),
        ];
        for (unit, text, down) in cases {
            assert_eq!((unit.parse(text, Down), unit.parse(text, Up)), (Ok(down), Ok(down + 1)));
        }
    }

    #[test]
    fn mistakes_are_refused_with_their_cause() {
        let cases = [
            (Millicores, "1E", TooLarge),
            (Bytes, "8Ei", TooLarge),
            (Bytes, "9223372036854775807.5", TooLarge),
            (Bytes, "10GB", UnknownSuffix),
            (Bytes, "10 Gi", UnknownSuffix),
            (Bytes, "1K", UnknownSuffix),
            (Bytes, "1e", UnknownSuffix),
            (Bytes, "1e100", TooLong),
            (Bytes, "000000000000000000000000000000001", TooLong),
            (Millicores, "-1", Negative),
            (Millicores, "", NotANumber),
            (Millicores, "1.2.3", NotANumber),
            (Millicores, "٣", NotANumber),
            (Devices, "0.5", PartOfADevice),
        ];
        for (unit, text, error) in cases {
            assert_eq!(unit.parse(text, Up), Err(error), "{text}");
        }
    }

    #[test]
    fn what_is_printed_reads_back() {
        assert_eq!(Bytes.format(2 << 40), "2Ti");
        assert_eq!(Bytes.format(10_000_000_000), "10G");
        assert_eq!(Millicores.format(1500), "1500m");
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let amount = rng.i64(0..1 << 20) << rng.u32(..43);
            for unit in [Millicores, Bytes, Devices] {
                assert_eq!(unit.parse(&unit.format(amount), Up), Ok(amount));
            }
        }
    }
}
