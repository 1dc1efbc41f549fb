//! Filling in and reading the messages of RFC 4120, section 5, as `picky_krb` defines them.

use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::TimeZone};
use picky_asn1::{
    bit_string::BitString,
    date::GeneralizedTime,
    restricted_string::Ia5String,
    tag::Tag,
    wrapper::{Asn1SequenceOf, IntegerAsn1, ObjectIdentifierAsn1, OctetStringAsn1, Optional},
};
use picky_asn1_der::Length;
use picky_asn1_x509::oids;
use picky_krb::{
    constants::{gss_api::AP_REQ_TOKEN_ID, key_usages, types},
    data_types::{
        self, Authenticator, AuthenticatorInner, Checksum, EncryptedData, KerberosFlags,
        KerberosStringAsn1, KerberosTime, PaData, PaEncTsEnc, PrincipalName,
    },
    gss_api::{ApplicationTag0, GssApiNegInit, KrbMessage, NegTokenInit},
    messages::{
        ApReq, ApReqInner, AsRep, AsReq, EncAsRepPart, EncKdcRepPart, EncTgsRepPart, KdcReq,
        KdcReqBody, KrbError, TgsRep, TgsReq,
    },
};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    error::MessageError,
    key::{KINDS, Key},
    principal::Principal,
};
use crate::yarn::text::excerpt;

const VERSION: u8 = 5;
const SERVICE_UNAVAILABLE: u32 = 29;
/// RFC 4121, section 4.1.1.
const GSS_CHECKSUM: u32 = 0x8003;
/// How a length just short of 2^64 begins. `picky_asn1_der` overflows when it adds a header to one.
const OVERFLOWING_LENGTH: [u8; 8] = [0x88, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff];

type Result<T> = std::result::Result<T, MessageError>;

#[derive(Clone, PartialEq)]
pub(super) struct Ticket {
    /// Only the service can read it.
    pub sealed: data_types::Ticket,
    pub session_key: Key,
    pub end: Timestamp,
}

#[derive(Clone, Copy)]
pub(super) enum Exchange {
    /// AS: a key buys a ticket-granting ticket.
    SignIn,
    /// TGS: that ticket buys one for a service.
    ServiceTicket,
}

/// Always proves the key up front, which saves a round trip where the KDC insists on it.
pub(super) fn as_request(client: &Principal, keys: &[Key], nonce: u32) -> Result<Vec<u8>> {
    let key = keys.first().ok_or(MessageError::NoKey)?;
    let now = Timestamp::now();
    let stamp = PaEncTsEnc { patimestamp: time(now)?.into(), pausec: present(microseconds(now)) };
    let proof = PaData {
        padata_type: IntegerAsn1(types::PA_ENC_TIMESTAMP.into()).into(),
        padata_data: octets(&encrypt(key, key_usages::AS_REQ_TIMESTAMP, &stamp)?)?.into(),
    };
    // The reply is sealed with the first of these. The session key may have to be of another.
    let mut kinds = KINDS;
    kinds.sort_by_key(|kind| keys.iter().all(|key| key.kind != *kind));
    let body = KdcReqBody {
        cname: present(name(client)?),
        ..request_body(&Principal::ticket_granter(&client.realm), &kinds, nonce)?
    };
    encode(&AsReq::from(kdc_request(types::AS_REQ_MSG_TYPE, proof, body)))
}

pub(super) fn tgs_request(
    client: &Principal,
    granting: &Ticket,
    service: &Principal,
    nonce: u32,
) -> Result<Vec<u8>> {
    let body = request_body(service, &KINDS, nonce)?;
    let usage = key_usages::TGS_REQ_PA_DATA_AP_REQ_AUTHENTICATOR_CKSUM;
    let (kind, sum) = granting.session_key.checksum(usage, &encode(&body)?)?;
    let usage = key_usages::TGS_REQ_PA_DATA_AP_REQ_AUTHENTICATOR;
    let proof = PaData {
        padata_type: IntegerAsn1(types::PA_TGS_REQ_TYPE.into()).into(),
        padata_data: octets(&ap_request(client, granting, usage, checksum(kind, sum))?)?.into(),
    };
    encode(&TgsReq::from(kdc_request(types::TGS_REQ_MSG_TYPE, proof, body)))
}

/// SPNEGO's first token, offering only Kerberos.
pub(super) fn spnego(client: &Principal, ticket: &Ticket) -> Result<Vec<u8>> {
    // The length of the channel binding, then no binding and no flags.
    let mut options = vec![0; 24];
    options[0] = 16;
    let options = checksum(GSS_CHECKSUM, options);
    let token = ApplicationTag0(KrbMessage {
        krb5_oid: oids::krb5().into(),
        krb5_token_id: AP_REQ_TOKEN_ID,
        krb_msg: ap_request(client, ticket, key_usages::AP_REQ_AUTHENTICATOR, options)?,
    });
    let offer = NegTokenInit {
        mech_types: present(Asn1SequenceOf(vec![ObjectIdentifierAsn1(oids::krb5())])),
        req_flags: Optional(None),
        mech_token: present(octets(&token)?),
        mech_list_mic: Optional(None),
    };
    encode(&ApplicationTag0(GssApiNegInit {
        oid: oids::spnego().into(),
        neg_token_init: offer.into(),
    }))
}

/// The ticket in the KDC's reply, which must be sealed with one of `keys` and repeat `nonce`.
pub(super) fn read_reply(
    reply: &[u8],
    exchange: Exchange,
    keys: &[Key],
    nonce: u32,
) -> Result<Ticket> {
    if let Some(error) = decode::<KrbError>(reply) {
        return Err(MessageError::Refused { code: error.0.error_code.0 });
    }
    let (reply, usage) = match exchange {
        Exchange::SignIn => (decode::<AsRep>(reply).map(|reply| reply.0), key_usages::AS_REP_ENC),
        Exchange::ServiceTicket => {
            (decode::<TgsRep>(reply).map(|reply| reply.0), key_usages::TGS_REP_ENC_SESSION_KEY)
        }
    };
    let reply = reply.ok_or(MessageError::Unreadable)?;
    let EncryptedData { etype, cipher, .. } = reply.enc_part.0;
    let key = keys.iter().find(|key| etype.0 == integer(key.kind));
    let plain = key.ok_or(MessageError::OtherKey)?.decrypt(usage, &cipher.0.0)?;
    // Section 5.4.2 allows either tag in either exchange, and MIT's KDC always uses the second.
    let part = decode::<EncAsRepPart>(&plain).map(|part| part.0);
    let part = part.or_else(|| decode::<EncTgsRepPart>(&plain).map(|part| part.0));
    let part = part.filter(|part| part.nonce.0 == integer(nonce));
    part.and_then(|part| ticket(reply.ticket.0, &part)).ok_or(MessageError::Unreadable)
}

/// Whether the KDC says that it cannot serve now, so that another may.
pub(super) fn is_unavailable(reply: &[u8]) -> bool {
    decode::<KrbError>(reply).is_some_and(|error| error.0.error_code.0 == SERVICE_UNAVAILABLE)
}

fn ticket(sealed: data_types::Ticket, part: &EncKdcRepPart) -> Option<Ticket> {
    let key = &part.key.0;
    let kind = KINDS.into_iter().find(|kind| key.key_type.0 == integer(*kind))?;
    let session_key = Key::new(kind, &key.key_value.0.0)?;
    Some(Ticket { sealed, session_key, end: timestamp(&part.end_time.0)? })
}

/// `None` unless `der` is one message of this type, and nothing more.
pub(super) fn decode<T: DeserializeOwned>(der: &[u8]) -> Option<T> {
    // `picky_asn1_der` ignores what follows a value, and takes any constructed tag for a sequence.
    let fields = sole_content(der)?;
    let is_one_sequence =
        fields.first() == Some(&Tag::SEQUENCE.inner()) && sole_content(fields).is_some();
    let overflows = der.array_windows().any(|bytes| *bytes == OVERFLOWING_LENGTH);
    if !is_one_sequence || overflows {
        return None;
    }
    picky_asn1_der::from_bytes(der).ok()
}

/// The content of the value in `der`, if nothing follows that value.
fn sole_content(der: &[u8]) -> Option<&[u8]> {
    let (_tag, mut rest) = der.split_first()?;
    let length = Length::deserialized(&mut rest).ok()?;
    (rest.len() == length).then_some(rest)
}

fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    picky_asn1_der::to_vec(message).map_err(MessageError::unwritable)
}

fn request_body(service: &Principal, key_kinds: &[u32], nonce: u32) -> Result<KdcReqBody> {
    Ok(KdcReqBody {
        kdc_options: no_flags().into(),
        cname: Optional(None),
        realm: string(&service.realm)?.into(),
        sname: present(name(service)?),
        from: Optional(None),
        till: time(Timestamp::now() + SignedDuration::from_hours(24))?.into(),
        rtime: Optional(None),
        nonce: integer(nonce).into(),
        etype: Asn1SequenceOf(key_kinds.iter().copied().map(integer).collect()).into(),
        addresses: Optional(None),
        enc_authorization_data: Optional(None),
        additional_tickets: Optional(None),
    })
}

fn kdc_request(message_type: u8, proof: PaData, body: KdcReqBody) -> KdcReq {
    KdcReq {
        pvno: integer(VERSION).into(),
        msg_type: integer(message_type).into(),
        padata: present(Asn1SequenceOf(vec![proof])),
        req_body: body.into(),
    }
}

fn ap_request(
    client: &Principal,
    ticket: &Ticket,
    usage: i32,
    checksum: Checksum,
) -> Result<ApReq> {
    let now = Timestamp::now();
    let authenticator = Authenticator::from(AuthenticatorInner {
        authenticator_vno: integer(VERSION).into(),
        crealm: string(&client.realm)?.into(),
        cname: name(client)?.into(),
        cksum: present(checksum),
        cusec: microseconds(now).into(),
        ctime: time(now)?.into(),
        subkey: Optional(None),
        seq_number: Optional(None),
        authorization_data: Optional(None),
    });
    Ok(ApReq::from(ApReqInner {
        pvno: integer(VERSION).into(),
        msg_type: integer(types::AP_REQ_MSG_TYPE).into(),
        ap_options: no_flags().into(),
        ticket: ticket.sealed.clone().into(),
        authenticator: encrypt(&ticket.session_key, usage, &authenticator)?.into(),
    }))
}

fn encrypt(key: &Key, usage: i32, message: &impl Serialize) -> Result<EncryptedData> {
    Ok(EncryptedData {
        etype: integer(key.kind).into(),
        kvno: Optional(None),
        cipher: OctetStringAsn1(key.encrypt(usage, &encode(message)?)?).into(),
    })
}

fn checksum(kind: u32, sum: Vec<u8>) -> Checksum {
    Checksum { cksumtype: integer(kind).into(), checksum: OctetStringAsn1(sum).into() }
}

fn name(principal: &Principal) -> Result<PrincipalName> {
    let parts = principal.name.iter().map(|part| string(part)).collect::<Result<_>>()?;
    // The type is only a hint.
    let kind = if principal.name.len() > 1 { types::NT_SRV_INST } else { types::NT_PRINCIPAL };
    Ok(PrincipalName { name_type: integer(kind).into(), name_string: Asn1SequenceOf(parts).into() })
}

/// An optional field that is there, in its tag.
fn present<T, Tagged: From<T>>(value: T) -> Optional<Option<Tagged>> {
    Optional(Some(value.into()))
}

/// One message, as a field of another.
fn octets(message: &impl Serialize) -> Result<OctetStringAsn1> {
    encode(message).map(OctetStringAsn1)
}

fn integer(value: impl Into<u32>) -> IntegerAsn1 {
    IntegerAsn1::from_bytes_be_unsigned(value.into().to_be_bytes().into())
}

fn string(text: &str) -> Result<KerberosStringAsn1> {
    let ascii = text.parse::<Ia5String>().map_err(|_| MessageError::NotAscii(excerpt(text)))?;
    Ok(ascii.into())
}

fn no_flags() -> KerberosFlags {
    BitString::with_bytes(vec![0; 4]).into()
}

fn microseconds(at: Timestamp) -> IntegerAsn1 {
    integer(at.subsec_microsecond().unsigned_abs())
}

fn time(at: Timestamp) -> Result<KerberosTime> {
    let at = TimeZone::UTC.to_datetime(at);
    let [month, day, hour, minute, second] =
        [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(i8::cast_unsigned);
    let time = GeneralizedTime::new(at.year().cast_unsigned(), month, day, hour, minute, second);
    Ok(time.ok_or_else(|| MessageError::unwritable(format!("{at} is out of range")))?.into())
}

fn timestamp(time: &GeneralizedTime) -> Option<Timestamp> {
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(u8::cast_signed);
    let civil =
        DateTime::new(time.year().cast_signed(), month, day, hour, minute, second, 0).ok()?;
    TimeZone::UTC.to_timestamp(civil).ok()
}

#[cfg(test)]
mod tests {
    use picky_krb::{
        data_types::{EncryptionKey, TicketInner},
        messages::{KdcRep, KrbErrorInner},
    };

    use super::{
        super::{
            error::ExchangeError,
            kdc,
            key::{AES128, AES256},
        },
        *,
    };

    const NONCE: u32 = 7;

    fn key(byte: u8) -> Key {
        Key::new(AES256, &[byte; 32]).unwrap()
    }

    fn read(reply: &[u8]) -> Result<Ticket> {
        read_reply(reply, Exchange::SignIn, &[key(1)], NONCE)
    }

    fn granter() -> PrincipalName {
        name(&Principal::ticket_granter("R")).unwrap()
    }

    fn reply(key: &Key, nonce: u32) -> Vec<u8> {
        let (realm, epoch) = (string("R").unwrap(), time(Timestamp::UNIX_EPOCH).unwrap());
        let session_key = EncryptionKey {
            key_type: integer(AES128).into(),
            key_value: OctetStringAsn1(vec![9; 16]).into(),
        };
        let part = EncAsRepPart::from(EncKdcRepPart {
            key: session_key.into(),
            last_req: Asn1SequenceOf(Vec::new()).into(),
            nonce: integer(nonce).into(),
            key_expiration: Optional(None),
            flags: no_flags().into(),
            auth_time: epoch.clone().into(),
            start_time: Optional(None),
            end_time: epoch.into(),
            renew_till: Optional(None),
            srealm: realm.clone().into(),
            sname: granter().into(),
            caddr: Optional(None),
            encrypted_pa_data: Optional(None),
        });
        let ticket = data_types::Ticket::from(TicketInner {
            tkt_vno: integer(VERSION).into(),
            realm: realm.clone().into(),
            sname: granter().into(),
            enc_part: encrypt(key, key_usages::TICKET_REP, &realm).unwrap().into(),
        });
        let reply = AsRep::from(KdcRep {
            pvno: integer(VERSION).into(),
            msg_type: integer(types::AS_REP_MSG_TYPE).into(),
            padata: Optional(None),
            crealm: realm.into(),
            cname: name(&Principal::parse("ada", "R")).unwrap().into(),
            ticket: ticket.into(),
            enc_part: encrypt(key, key_usages::AS_REP_ENC, &part).unwrap().into(),
        });
        encode(&reply).unwrap()
    }

    /// A wrong key, with the client's time in it as some KDCs send it.
    fn refusal() -> Vec<u8> {
        error(24)
    }

    fn error(code: u32) -> Vec<u8> {
        let epoch = time(Timestamp::UNIX_EPOCH).unwrap();
        let error = KrbError::from(KrbErrorInner {
            pvno: integer(VERSION).into(),
            msg_type: integer(types::KRB_ERROR_MSG_TYPE).into(),
            ctime: Optional(None),
            cusec: Optional(None),
            stime: epoch.into(),
            susec: integer(0_u8).into(),
            error_code: code.into(),
            crealm: Optional(None),
            cname: Optional(None),
            realm: string("R").unwrap().into(),
            sname: granter().into(),
            e_text: Optional(None),
            e_data: Optional(None),
        });
        // `picky_krb` has `cusec` as a time where the RFC has an integer, so it is put in by hand.
        let cusec = [0xa3, 3, 2, 1, 42];
        let mut der = encode(&error).unwrap();
        der.splice(14..14, cusec);
        der[1] += cusec.len() as u8;
        der[3] += cusec.len() as u8;
        der
    }

    fn assert_harmless(damaged: &[u8]) {
        if let Ok(ticket) = read(damaged) {
            assert!(Some(ticket.session_key) == Key::new(AES128, &[9; 16]));
        }
    }

    #[test]
    fn a_reply_must_answer_this_request_with_this_key() {
        assert_eq!(
            read(&reply(&key(1), NONCE)).map(|ticket| ticket.end),
            Ok(Timestamp::UNIX_EPOCH)
        );
        assert_eq!(read(&reply(&key(1), NONCE + 1)).err(), Some(MessageError::Unreadable));
        assert_eq!(read(&reply(&key(2), NONCE)).err(), Some(MessageError::OtherKey));
    }

    #[test]
    fn a_refusal_gives_its_code() {
        assert_eq!(read(&refusal()).err(), Some(MessageError::Refused { code: 24 }));
    }

    #[test]
    fn trailing_bytes_and_wrong_outer_tags_are_refused() {
        let whole = reply(&key(1), NONCE);
        let sequence_at = whole.len() - sole_content(&whole).unwrap().len();
        let trailing = [&whole[..], &[0]].concat();
        let mut trailing_inside = trailing.clone();
        trailing_inside[sequence_at - 1] += 1;
        let with_tag = |at: usize, tag: u8| {
            let mut changed = whole.clone();
            changed[at] = tag;
            changed
        };
        let (tgs_reply, octet_string, set) = (0x6d, 0x04, 0x31);
        for damaged in [
            trailing,
            trailing_inside,
            with_tag(0, tgs_reply),
            with_tag(sequence_at, octet_string),
            with_tag(sequence_at, set),
        ] {
            assert_eq!(read(&damaged).err(), Some(MessageError::Unreadable));
        }
    }

    #[test]
    fn no_length_anywhere_in_a_reply_panics() {
        for whole in [reply(&key(1), NONCE), refusal()] {
            for at in 1..whole.len() {
                for digits in [0, 4, 7, 8, 9] {
                    let length = [0x80 + digits].into_iter().chain(vec![0xff; digits.into()]);
                    let mut damaged = whole.clone();
                    for (byte, new) in damaged[at..].iter_mut().zip(length) {
                        *byte = new;
                    }
                    assert_harmless(&damaged);
                }
            }
        }
    }

    #[test]
    fn a_damaged_reply_never_yields_another_session_key() {
        let mut random = fastrand::Rng::with_seed(1);
        for whole in [reply(&key(1), NONCE), refusal()] {
            for at in 0..whole.len() {
                assert_eq!(read(&whole[..at]).err(), Some(MessageError::Unreadable));
                for byte in [0, random.u8(..)] {
                    let mut damaged = whole.clone();
                    damaged[at] = byte;
                    assert_harmless(&damaged);
                }
            }
        }
    }

    #[test]
    fn a_name_that_is_not_ascii_is_refused_by_name() {
        let request = as_request(&Principal::parse("josé", "R"), &[key(1)], NONCE);
        assert_eq!(request, Err(MessageError::NotAscii("josé".to_owned())));
    }

    /// A real KDC cannot be made to say that it is unavailable.
    #[tokio::test]
    async fn a_kdc_that_is_unavailable_is_passed_over() {
        use tokio::io::{AsyncReadExt, AsyncWriteExt};
        let mut kdcs = Vec::new();
        for code in [SERVICE_UNAVAILABLE, 24] {
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            kdcs.push(listener.local_addr().unwrap().to_string());
            tokio::spawn(async move {
                let (mut stream, _) = listener.accept().await.unwrap();
                stream.write_u32(error(code).len() as u32).await.unwrap();
                stream.write_all(&error(code)).await.unwrap();
                stream.read_to_end(&mut Vec::new()).await
            });
        }
        let answer = kdc::sign_in(&kdcs, &Principal::parse("ada", "R"), &[key(1)]).await;
        assert!(matches!(answer, Err(ExchangeError::Message(MessageError::Refused { code: 24 }))));
    }
}
