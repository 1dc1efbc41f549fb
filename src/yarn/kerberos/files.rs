//! MIT's file formats: the keytab and the ticket cache.

use bytes::Buf;
use jiff::Timestamp;

use super::{
    key::{KINDS, Key},
    messages::{self, Ticket},
    principal::Principal,
};

/// Why a keytab or a ticket cache cannot be used.
#[derive(Debug, thiserror::Error)]
pub(crate) enum FileError {
    #[error("not a keytab, or cut short")]
    NotAKeytab,
    #[error("the keytab is empty")]
    EmptyKeytab,
    #[error("the keytab has no key for {client}; it starts with {first}")]
    NoKey { client: Principal, first: Principal },
    #[error("the keytab has no AES key for {0}")]
    NoAesKey(Principal),
    #[error("not a ticket cache, or cut short")]
    NotATicketCache,
    #[error("{0} has no current AES ticket; run kinit")]
    NoTicket(Principal),
}

/// A principal and its newest keys, the preferred first.
pub(super) fn keytab(
    file: &[u8],
    principal: Option<&str>,
) -> Result<(Principal, Vec<Key>), FileError> {
    let entries = keytab_entries(file).ok_or(FileError::NotAKeytab)?;
    let first = &entries.first().ok_or(FileError::EmptyKeytab)?.principal;
    let client = principal.map_or(first.clone(), |text| Principal::parse(text, &first.realm));
    let own = || entries.iter().filter(|entry| entry.principal == client);
    let Some(newest) = own().map(|entry| entry.version).max() else {
        return Err(FileError::NoKey { client, first: first.clone() });
    };
    let current = own().filter(|entry| entry.version == newest);
    let mut keys: Vec<_> = current.filter_map(|entry| entry.key.clone()).collect();
    keys.sort_by_key(|key| KINDS.iter().position(|kind| *kind == key.kind));
    if keys.is_empty() {
        return Err(FileError::NoAesKey(client));
    }
    Ok((client, keys))
}

struct Entry {
    principal: Principal,
    version: u32,
    key: Option<Key>,
}

fn keytab_entries(file: &[u8]) -> Option<Vec<Entry>> {
    let mut file = Reader(file.strip_prefix(&[5, 2])?);
    let mut entries = Vec::new();
    while !file.0.is_empty() {
        let size = file.u32()?.cast_signed();
        let mut entry = Reader(file.take(size.unsigned_abs())?);
        if size <= 0 {
            continue; // a deleted entry's hole
        }
        let parts = entry.u16()?;
        let principal = entry.principal(parts, Reader::u16)?;
        let _name_type_and_time = entry.take(8)?;
        let short_version = u32::from(*entry.take(1)?.first()?);
        let key = Key::new(entry.u16()?, entry.counted(Reader::u16)?);
        let version = entry.u32().filter(|version| *version != 0);
        entries.push(Entry { principal, version: version.unwrap_or(short_version), key });
    }
    Some(entries)
}

/// The cache's owner, and the owner's ticket-granting ticket.
pub(super) fn ticket_cache(file: &[u8]) -> Result<(Principal, Ticket), FileError> {
    let (client, ticket) = granting_ticket(file).ok_or(FileError::NotATicketCache)?;
    match ticket {
        Some(ticket) if ticket.end > Timestamp::now() => Ok((client, ticket)),
        _ => Err(FileError::NoTicket(client)),
    }
}

fn granting_ticket(file: &[u8]) -> Option<(Principal, Option<Ticket>)> {
    let principal = |file: &mut Reader| {
        let (_name_type, parts) = (file.u32()?, file.u32()?);
        file.principal(parts, Reader::u32)
    };
    let [5, version @ (3 | 4), rest @ ..] = file else { return None };
    let mut file = Reader(rest);
    if *version == 4 {
        let _header = file.counted(Reader::u16)?;
    }
    let client = principal(&mut file)?;
    let mut found = None;
    while !file.0.is_empty() {
        let (_client, service) = (principal(&mut file)?, principal(&mut file)?);
        if *version == 3 {
            let _kind_a_first_time = file.u16()?;
        }
        let key = Key::new(file.u16()?, file.counted(Reader::u32)?);
        let _issued_and_start = file.take(8)?;
        let end = Timestamp::from_second(file.u32()?.into()).ok()?;
        let _renewal_and_flags = file.take(9)?;
        for _addresses_then_authorization in 0..2 {
            for _ in 0..file.u32()? {
                let _typed_item = (file.u16()?, file.counted(Reader::u32)?);
            }
        }
        let (sealed, _second) = (file.counted(Reader::u32)?, file.counted(Reader::u32)?);
        if service == Principal::ticket_granter(&client.realm) {
            let sealed = messages::decode(sealed)?;
            found = key.map(|session_key| Ticket { sealed, session_key, end });
        }
    }
    Some((client, found))
}

/// Big-endian fields; `None` once the bytes run out.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn u16(&mut self) -> Option<u32> {
        self.0.try_get_u16().ok().map(u32::from)
    }

    fn u32(&mut self) -> Option<u32> {
        self.0.try_get_u32().ok()
    }

    fn take(&mut self, count: u32) -> Option<&'a [u8]> {
        self.0.split_off(..count as usize)
    }

    fn counted(&mut self, length: fn(&mut Self) -> Option<u32>) -> Option<&'a [u8]> {
        let length = length(self)?;
        self.take(length)
    }

    fn principal(&mut self, parts: u32, length: fn(&mut Self) -> Option<u32>) -> Option<Principal> {
        let mut text = || Some(String::from_utf8_lossy(self.counted(length)?).into_owned());
        Some(Principal { realm: text()?, name: (0..parts).map(|_| text()).collect::<Option<_>>()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(name: u8, version: u8, kind: u8, key: &[u8]) -> Vec<u8> {
        let head = [0, 1, 0, 1, b'R', 0, 1, name, 0, 0, 0, 1, 0, 0, 0, 0];
        let body = [&head[..], &[version, 0, kind, 0, key.len() as u8], key].concat();
        [&(body.len() as u32).to_be_bytes()[..], &body].concat()
    }

    #[test]
    fn a_keytab_gives_the_newest_aes_keys_of_one_principal() {
        let hole = [&(-3i32).to_be_bytes()[..], &[0; 3]].concat();
        let file = [
            vec![5, 2],
            entry(b'a', 1, 18, &[1; 32]),
            hole,
            entry(b'a', 2, 17, &[2; 16]),
            entry(b'a', 2, 18, &[3; 32]),
            entry(b'b', 3, 23, &[4; 16]),
        ]
        .concat();
        let (client, keys) = keytab(&file, None).unwrap();
        assert_eq!(client.to_string(), "a@R");
        assert!(keys == [Key::new(18, &[3; 32]).unwrap(), Key::new(17, &[2; 16]).unwrap()]);

        let refusal = |file, principal| keytab(file, principal).err().unwrap().to_string();
        assert!(refusal(&file, Some("b")).contains("no AES key"));
        assert!(refusal(&file, Some("c@R")).contains("no key for c@R; it starts with a@R"));
        assert!(refusal(&file[..file.len() - 1], None).contains("cut short"));
        assert!(refusal(b"BQIAAAA=", None).contains("not a keytab"));
    }
}
