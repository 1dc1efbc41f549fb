//! Capacity vectors: for each resource an absolute amount, a percentage or a weight.

use std::{collections::BTreeMap, fmt, str::FromStr};

use super::{
    Amount, Name, QuantityError, Rounding, Unit,
    quantity::{Decimal, split_number},
};

/// A fixed-point number with nine decimals, from 0 to a million: a percentage or a weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Share(i64);

impl Share {
    const DECIMALS: usize = 9;
    const ONE: i64 = 10_i64.pow(Self::DECIMALS as u32);
    /// Keeps an amount times a share inside 128 bits.
    const MAX: i64 = 1_000_000 * Self::ONE;
    /// As a percentage, everything.
    pub const HUNDRED: Self = Self(100 * Self::ONE);

    /// This many percent of `whole`, rounded down.
    pub fn percent_of(self, whole: Amount) -> Amount {
        Amount::try_from(self.percent_of_wide(whole.into())).unwrap_or(Amount::MAX)
    }

    /// In two parts, because amount-seconds times a share can outgrow 128 bits.
    pub(super) fn percent_of_wide(self, whole: i128) -> i128 {
        let hundred = Self::HUNDRED.units();
        whole / hundred * self.units() + whole % hundred * self.units() / hundred
    }

    pub(super) fn units(self) -> i128 {
        self.0.into()
    }
}

impl FromStr for Share {
    type Err = CapacityError;

    fn from_str(text: &str) -> Result<Self, CapacityError> {
        let (_, suffix) = split_number(text);
        if !suffix.is_empty() {
            return Err(CapacityError::Share);
        }
        let mut number = Decimal::parse(text).map_err(|_| CapacityError::Share)?;
        number.exponent += Self::DECIMALS as i32;
        match number.floor() {
            Ok((units @ ..=Self::MAX, true)) => Ok(Self(units)),
            _ => Err(CapacityError::ShareRange),
        }
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}.{:09}", self.0 / Self::ONE, self.0 % Self::ONE);
        f.write_str(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

/// How much a queue asks for of one resource of its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capacity {
    /// So much, served first.
    Absolute(Amount),
    /// A percentage of what the absolute amounts leave.
    Percent(Share),
    /// A share, beside the other weights, of what the percentages leave.
    Weight(Share),
}

/// Why a text is not a [`Capacity`]. It reads on from the quoted text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CapacityError {
    /// It is neither a share nor an amount.
    #[error(transparent)]
    Quantity(#[from] QuantityError),
    /// What stands before the `%` or `w` is no plain number.
    #[error("is not a share; write one like 40%, 12.5% or 2w, with no sign and no space")]
    Share,
    /// The share is too large or too fine.
    #[error("is out of range; a share is at most 1000000 and has at most nine decimals")]
    ShareRange,
}

impl Capacity {
    pub(crate) const fn is_zero(self) -> bool {
        matches!(self, Self::Absolute(0) | Self::Percent(Share(0)) | Self::Weight(Share(0)))
    }

    /// Reads `40%`, `2w`, or a quantity in `unit`.
    pub fn parse(text: &str, unit: Unit) -> Result<Self, CapacityError> {
        Ok(if let Some(percent) = text.trim().strip_suffix('%') {
            Self::Percent(percent.parse()?)
        } else if let Some(weight) = text.trim().strip_suffix('w') {
            Self::Weight(weight.parse()?)
        } else {
            Self::Absolute(unit.parse(text, Rounding::Down)?)
        })
    }

    /// The inverse of [`Capacity::parse`].
    pub fn format(self, unit: Unit) -> String {
        match self {
            Self::Absolute(amount) => unit.format(amount),
            Self::Percent(share) => format!("{share}%"),
            Self::Weight(share) => format!("{share}w"),
        }
    }
}

/// A [`Capacity`] for each resource, by its Kubernetes name.
///
/// It parses from and prints in YARN's bracket spelling:
///
/// ```
/// use laycan::engine::{Capacity, CapacityVector};
///
/// let vector: CapacityVector = "[memory-mb=4096, vcores=50%, yarn.io/gpu=2w]".parse()?;
/// assert_eq!(vector.get("memory"), Some(Capacity::Absolute(4 << 30)));
/// assert_eq!(vector.to_string(), "[memory=4Gi,vcores=50%,yarn.io/gpu=2w]");
/// # Ok::<(), laycan::engine::BracketError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CapacityVector {
    /// The resources that are named.
    pub named: BTreeMap<Name, Capacity>,
    /// What holds for every other resource.
    pub default: Option<Capacity>,
}

impl CapacityVector {
    /// What the vector says of `resource`, if anything.
    pub fn get(&self, resource: &str) -> Option<Capacity> {
        self.named.get(resource).copied().or(self.default)
    }

    /// This vector, and `base` for the resources that it is silent on.
    pub(super) fn over(&self, base: &Self) -> Self {
        if self.default.is_some() {
            return self.clone();
        }
        let mut merged = base.clone();
        merged.named.extend(self.named.clone());
        merged
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_read_and_print() {
        for text in ["12.5%", "0.5w", "0%", "100%", "1000000w", "33.333333333%", "16"] {
            assert_eq!(Capacity::parse(text, Unit::Devices).unwrap().format(Unit::Devices), text);
        }
        for text in ["50 %", "-5%", "+5%", "%", "1e2%", "2kw"] {
            assert_eq!(Capacity::parse(text, Unit::Devices), Err(CapacityError::Share), "{text}");
        }
        for text in ["1000001w", "0.0000000001%"] {
            assert_eq!(Capacity::parse(text, Unit::Devices), Err(CapacityError::ShareRange));
        }
    }
}
