//! Kerberos messages. Field numbers are those of RFC 4120, section 5.

use jiff::{SignedDuration, Timestamp};
use picky_krb::{
    constants::key_usages::{
        AP_REQ_AUTHENTICATOR, AS_REQ_TIMESTAMP, TGS_REQ_PA_DATA_AP_REQ_AUTHENTICATOR,
        TGS_REQ_PA_DATA_AP_REQ_AUTHENTICATOR_CKSUM,
    },
    crypto::{Cipher, CipherSuite},
};

use super::{
    Principal,
    der::{self, Der, Fields, application, fields, integer, list, octets},
};

const VERSION: u8 = 5;
const AUTHENTICATOR: u8 = 2;
const AS_REQ: u8 = 10;
const TGS_REQ: u8 = 12;
const AP_REQ: u8 = 14;
const KRB_ERROR: u64 = 30;

const PA_TGS_REQ: u8 = 1;
const PA_ENC_TIMESTAMP: u8 = 2;

const AES128: i64 = 17;
const AES256: i64 = 18;

const KERBEROS_OID: [u64; 7] = [1, 2, 840, 113_554, 1, 2, 2];
const SPNEGO_OID: [u64; 7] = [1, 3, 6, 1, 5, 5, 2];

#[derive(Clone, PartialEq)]
pub(super) struct Key {
    pub kind: i64,
    bytes: Vec<u8>,
}

impl Key {
    /// `None` unless it is an AES key of the right size.
    pub fn new(kind: i64, bytes: &[u8]) -> Option<Self> {
        matches!((kind, bytes.len()), (AES128, 16) | (AES256, 32))
            .then(|| Self { kind, bytes: bytes.to_vec() })
    }

    fn cipher(&self) -> Box<dyn Cipher> {
        match self.kind {
            AES128 => CipherSuite::Aes128CtsHmacSha196.cipher(),
            _ => CipherSuite::Aes256CtsHmacSha196.cipher(),
        }
    }

    /// `EncryptedData`.
    fn encrypt(&self, usage: i32, plain: &[u8]) -> Result<Der, String> {
        let sealed = self.cipher().encrypt(&self.bytes, usage, plain);
        let sealed = sealed.map_err(|error| error.to_string())?;
        Ok(fields([(0, integer(self.kind)), (2, octets(&sealed))]))
    }

    /// `Checksum`.
    fn sign(&self, usage: i32, data: &[u8]) -> Result<Der, String> {
        let suite = self.cipher().checksum_type();
        let sum = suite.hasher().checksum(&self.bytes, usage, data);
        let sum = sum.map_err(|error| error.to_string())?;
        Ok(fields([(0, integer(u32::from(suite))), (1, octets(&sum))]))
    }
}

#[derive(Clone, PartialEq)]
pub(super) struct Ticket {
    /// Only the service can read it.
    pub sealed: Der,
    pub session_key: Key,
    pub end: Timestamp,
}

/// Always proves the key up front, which saves a round trip where the KDC insists on it.
pub(super) fn as_request(client: &Principal, keys: &[Key], nonce: u32) -> Result<Der, String> {
    let key = keys.first().ok_or("no key")?;
    let now = Timestamp::now();
    let stamp = fields([(0, der::time(now)), (1, integer(now.subsec_microsecond()))]);
    let granter = Principal::ticket_granter(&client.realm);
    let kinds = keys.iter().map(|key| key.kind).collect::<Vec<_>>();
    let body = request_body(Some(client), &granter, &kinds, nonce);
    let proof = key.encrypt(AS_REQ_TIMESTAMP, &stamp)?;
    Ok(kdc_request(AS_REQ, PA_ENC_TIMESTAMP, &proof, body))
}

pub(super) fn tgs_request(
    client: &Principal,
    granting: &Ticket,
    service: &Principal,
    nonce: u32,
) -> Result<Der, String> {
    let body = request_body(None, service, &[AES256, AES128], nonce);
    let checksum =
        (granting.session_key).sign(TGS_REQ_PA_DATA_AP_REQ_AUTHENTICATOR_CKSUM, &body)?;
    let proof = ap_request(client, granting, TGS_REQ_PA_DATA_AP_REQ_AUTHENTICATOR, checksum)?;
    Ok(kdc_request(TGS_REQ, PA_TGS_REQ, &proof, body))
}

/// SPNEGO's first token, offering only Kerberos.
pub(super) fn spnego(client: &Principal, ticket: &Ticket) -> Result<Der, String> {
    // RFC 4121, section 4.1.1: no channel binding, and no flags.
    let mut options = [0; 24];
    options[0] = 16;
    let checksum = fields([(0, integer(0x8003)), (1, octets(&options))]);
    let request = ap_request(client, ticket, AP_REQ_AUTHENTICATOR, checksum)?;
    let token_id = vec![1, 0];
    let kerberos = application(0, [der::oid(&KERBEROS_OID), token_id, request].concat());
    let offer = fields([(0, list([der::oid(&KERBEROS_OID)])), (2, octets(&kerberos))]);
    Ok(application(0, [der::oid(&SPNEGO_OID), der::field(0, offer)].concat()))
}

fn name(principal: &Principal) -> Der {
    let parts = principal.name.iter().map(|part| der::string(part));
    // Its type is only a hint: a plain name, or a service and its instance.
    let kind = if principal.name.len() > 1 { 2 } else { 1 };
    fields([(0, integer(kind)), (1, list(parts))])
}

fn request_body(client: Option<&Principal>, service: &Principal, kinds: &[i64], nonce: u32) -> Der {
    let until = Timestamp::now() + SignedDuration::from_hours(24);
    let mut body = vec![(0, der::no_flags())];
    body.extend(client.map(|client| (1, name(client))));
    body.extend([
        (2, der::string(&service.realm)),
        (3, name(service)),
        (5, der::time(until)),
        (7, integer(nonce)),
        (8, list(kinds.iter().copied().map(integer))),
    ]);
    fields(body)
}

fn kdc_request(kind: u8, proof_kind: u8, proof: &[u8], body: Der) -> Der {
    let proof = fields([(1, integer(proof_kind)), (2, octets(proof))]);
    let request =
        fields([(1, integer(VERSION)), (2, integer(kind)), (3, list([proof])), (4, body)]);
    application(kind.into(), request)
}

fn ap_request(
    client: &Principal,
    ticket: &Ticket,
    usage: i32,
    checksum: Der,
) -> Result<Der, String> {
    let now = Timestamp::now();
    let authenticator = fields([
        (0, integer(VERSION)),
        (1, der::string(&client.realm)),
        (2, name(client)),
        (3, checksum),
        (4, integer(now.subsec_microsecond())),
        (5, der::time(now)),
    ]);
    let authenticator = application(AUTHENTICATOR.into(), authenticator);
    let request = fields([
        (0, integer(VERSION)),
        (1, integer(AP_REQ)),
        (2, der::no_flags()),
        (3, ticket.sealed.clone()),
        (4, ticket.session_key.encrypt(usage, &authenticator)?),
    ]);
    Ok(application(AP_REQ.into(), request))
}

/// The ticket in the KDC's reply, which must be sealed with one of `keys` and repeat `nonce`.
pub(super) fn read_reply(
    reply: &[u8],
    keys: &[Key],
    usage: i32,
    nonce: u32,
) -> Result<Ticket, String> {
    let unreadable = || "the KDC's reply cannot be read".to_owned();
    let (kind, reply) = Fields::of_message(reply).ok_or_else(unreadable)?;
    if kind == KRB_ERROR {
        return Err(explain(reply.integer(6).ok_or_else(unreadable)?));
    }
    let sealed = reply.nested(6).ok_or_else(unreadable)?;
    let key = keys.iter().find(|key| Some(key.kind) == sealed.integer(0));
    let plain = (key.zip(sealed.octets(2)))
        .and_then(|(key, sealed)| key.cipher().decrypt(&key.bytes, usage, &sealed).ok())
        .ok_or("the KDC's reply is for another key")?;
    let read = || {
        let (_, part) = Fields::of_message(&plain)?;
        (part.integer(2)? == i64::from(nonce)).then_some(())?;
        let key = part.nested(0)?;
        Some(Ticket {
            sealed: reply.raw(5)?.to_vec(),
            session_key: Key::new(key.integer(0)?, &key.octets(1)?)?,
            end: part.time(7)?,
        })
    };
    read().ok_or_else(unreadable)
}

fn explain(code: i64) -> String {
    let meaning = match code {
        6 | 7 => "the KDC does not know that principal",
        14 => "the KDC has no aes256-cts-hmac-sha1-96 or aes128-cts-hmac-sha1-96 key for it",
        18 => "the account is locked or disabled",
        23 => "its key has expired",
        24 | 31 => "the key is wrong or out of date",
        25 => "the KDC wants another kind of proof than a key",
        32 => "the ticket has expired",
        37 => "this clock and the KDC's are too far apart",
        68 => "the KDC serves another realm",
        _ => "the KDC refused",
    };
    format!("{meaning} (error {code})")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(key: &Key, nonce: u32) -> Der {
        let part = fields([
            (0, fields([(0, integer(AES128)), (1, octets(&[9; 16]))])),
            (2, integer(nonce)),
            (7, der::time(Timestamp::UNIX_EPOCH)),
        ]);
        let sealed = key.encrypt(3, &application(25, part)).unwrap();
        application(11, fields([(5, octets(b"ticket")), (6, sealed)]))
    }

    #[test]
    fn a_reply_must_answer_this_request_with_this_key() {
        let [ours, other] = [1, 2].map(|byte| [Key::new(AES256, &[byte; 32]).unwrap()]);
        let reply = reply(&ours[0], 7);
        assert!(read_reply(&reply, &ours, 3, 7).is_ok());
        assert!(read_reply(&reply, &ours, 3, 8).is_err());
        assert!(read_reply(&reply, &other, 3, 7).is_err());
        assert!(read_reply(&[&reply[..], &[0]].concat(), &ours, 3, 7).is_err());
        assert!(Fields::of_message(&application(11, octets(&[]))).is_none());
    }

    #[test]
    fn no_length_anywhere_in_a_reply_panics() {
        let keys = [Key::new(AES256, &[1; 32]).unwrap()];
        let whole = reply(&keys[0], 7);
        for (at, digits) in (1..whole.len()).flat_map(|at| [0, 4, 8, 9].map(|digits| (at, digits)))
        {
            let mut damaged = whole.clone();
            let length = [0x80 + digits].into_iter().chain([0xff; 9]).take(1 + usize::from(digits));
            damaged.iter_mut().skip(at).zip(length).for_each(|(byte, new)| *byte = new);
            if let Ok(ticket) = read_reply(&damaged, &keys, 3, 7) {
                assert_eq!(ticket.session_key.bytes, [9; 16]);
            }
        }
    }

    #[test]
    fn a_damaged_reply_never_yields_another_session_key() {
        let keys = [Key::new(AES256, &[1; 32]).unwrap()];
        let whole = reply(&keys[0], 7);
        let mut random = fastrand::Rng::with_seed(1);
        for at in 0..whole.len() {
            assert!(read_reply(&whole[..at], &keys, 3, 7).is_err());
            let mut damaged = whole.clone();
            damaged[at] = random.u8(..);
            if let Ok(ticket) = read_reply(&damaged, &keys, 3, 7) {
                assert_eq!(ticket.session_key.bytes, [9; 16]);
            }
        }
    }
}
