//! The little of ASN.1 that Kerberos uses: nearly every type is a sequence of numbered fields.

use std::collections::BTreeMap;

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use yasna::{
    PCBit, Tag, construct_der,
    models::{ObjectIdentifier, TaggedDerValue},
    parse_ber,
    tags::{TAG_GENERALIZEDTIME, TAG_GENERALSTRING, TAG_SEQUENCE},
};

pub(super) type Der = Vec<u8>;

const SEQUENCE: u8 = 0x30;
const TIME_FORMAT: &str = "%Y%m%d%H%M%SZ";

pub(super) fn integer(value: impl Into<i64>) -> Der {
    construct_der(|writer| writer.write_i64(value.into()))
}

pub(super) fn octets(bytes: &[u8]) -> Der {
    construct_der(|writer| writer.write_bytes(bytes))
}

pub(super) fn no_flags() -> Der {
    construct_der(|writer| writer.write_bitvec_bytes(&[0; 4], 32))
}

pub(super) fn oid(arcs: &[u64]) -> Der {
    construct_der(|writer| writer.write_oid(&ObjectIdentifier::from_slice(arcs)))
}

pub(super) fn string(text: &str) -> Der {
    tagged(TAG_GENERALSTRING, PCBit::Primitive, text.into())
}

pub(super) fn time(at: Timestamp) -> Der {
    let text = at.strftime(TIME_FORMAT).to_string();
    tagged(TAG_GENERALIZEDTIME, PCBit::Primitive, text.into())
}

pub(super) fn list(items: impl IntoIterator<Item = Der>) -> Der {
    tagged(TAG_SEQUENCE, PCBit::Constructed, items.into_iter().flatten().collect())
}

pub(super) fn field(number: u64, value: Der) -> Der {
    tagged(Tag::context(number), PCBit::Constructed, value)
}

pub(super) fn fields(numbered: impl IntoIterator<Item = (u64, Der)>) -> Der {
    list(numbered.into_iter().map(|(n, value)| field(n, value)))
}

pub(super) fn application(number: u64, content: Der) -> Der {
    tagged(Tag::application(number), PCBit::Constructed, content)
}

fn tagged(tag: Tag, form: PCBit, content: Vec<u8>) -> Der {
    let value = TaggedDerValue::from_tag_pc_and_bytes(tag, form, content);
    construct_der(|writer| writer.write_tagged_der(&value))
}

/// The first value's tag number and content, and what follows it. yasna's reader of any tag panics on
/// a length near the largest there is. Kerberos has no tag above 30, so each is one byte.
fn split(der: &[u8]) -> Option<(u64, &[u8], &[u8])> {
    let (&[tag, first], rest) = der.split_first_chunk()?;
    let (length, rest) = match first {
        ..=0x7f => (first.into(), rest),
        0x81..=0x84 => {
            let (digits, rest) = rest.split_at_checked((first - 0x80).into())?;
            (digits.iter().fold(0, |length, digit| length << 8 | usize::from(*digit)), rest)
        }
        _ => return None,
    };
    let (content, rest) = rest.split_at_checked(length)?;
    Some(((tag & 0x1f).into(), content, rest))
}

/// The same, of a value that nothing follows.
fn only(der: &[u8]) -> Option<(u64, &[u8])> {
    let (number, content, rest) = split(der)?;
    rest.is_empty().then_some((number, content))
}

/// A sequence that has been read. Each getter gives `None` for a missing or malformed field.
pub(super) struct Fields(BTreeMap<u64, Der>);

impl Fields {
    /// A message's type, which is its application tag, and its fields.
    pub fn of_message(der: &[u8]) -> Option<(u64, Self)> {
        let (number, content) = only(der)?;
        Some((number, Self::parse(content)?))
    }

    fn parse(der: &[u8]) -> Option<Self> {
        let (_, mut rest) = only(der).filter(|_| der.starts_with(&[SEQUENCE]))?;
        let mut fields = BTreeMap::new();
        while !rest.is_empty() {
            let (number, content, after) = split(rest)?;
            fields.insert(number, content.to_vec());
            rest = after;
        }
        Some(Self(fields))
    }

    pub fn raw(&self, number: u64) -> Option<&[u8]> {
        self.0.get(&number).map(Vec::as_slice)
    }

    pub fn nested(&self, number: u64) -> Option<Self> {
        Self::parse(self.raw(number)?)
    }

    pub fn integer(&self, number: u64) -> Option<i64> {
        parse_ber(self.raw(number)?, |reader| reader.read_i64()).ok()
    }

    pub fn octets(&self, number: u64) -> Option<Vec<u8>> {
        parse_ber(self.raw(number)?, |reader| reader.read_bytes()).ok()
    }

    pub fn time(&self, number: u64) -> Option<Timestamp> {
        let (_, text) = only(self.raw(number)?)?;
        let civil = DateTime::strptime(TIME_FORMAT, text).ok()?;
        TimeZone::UTC.to_timestamp(civil).ok()
    }
}
