//! A secret key, of one of the four AES ciphers.

use picky_krb::crypto::{Cipher, CipherSuite};

use super::{aes_sha2::AesSha2, error::MessageError};

pub(super) const AES128: u32 = 17;
pub(super) const AES256: u32 = 18;
const AES128_SHA256: u32 = 19;
const AES256_SHA384: u32 = 20;
/// In order of preference. Java 8, which many ResourceManagers run on, has only the first two.
pub(super) const KINDS: [u32; 4] = [AES256, AES128, AES256_SHA384, AES128_SHA256];

// No `Debug`: it is a secret.
#[derive(Clone, PartialEq)]
pub(super) struct Key {
    /// Its encryption type, one of [`KINDS`].
    pub kind: u32,
    bytes: Vec<u8>,
}

enum Suite<'a> {
    Sha1(Box<dyn Cipher>),
    Sha2(AesSha2<'a>),
}

impl Key {
    /// `None` unless it is an AES key of the right size.
    pub fn new(kind: u32, bytes: &[u8]) -> Option<Self> {
        matches!((kind, bytes.len()), (AES128 | AES128_SHA256, 16) | (AES256 | AES256_SHA384, 32))
            .then(|| Self { kind, bytes: bytes.to_vec() })
    }

    pub fn encrypt(&self, usage: i32, plain: &[u8]) -> Result<Vec<u8>, MessageError> {
        match self.suite() {
            Suite::Sha1(cipher) => {
                cipher.encrypt(&self.bytes, usage, plain).map_err(MessageError::unwritable)
            }
            Suite::Sha2(key) => {
                key.encrypt(usage, plain).ok_or_else(|| MessageError::unwritable("cannot encrypt"))
            }
        }
    }

    pub fn decrypt(&self, usage: i32, sealed: &[u8]) -> Result<Vec<u8>, MessageError> {
        let plain = match self.suite() {
            Suite::Sha1(cipher) => cipher.decrypt(&self.bytes, usage, sealed).ok(),
            Suite::Sha2(key) => key.decrypt(usage, sealed),
        };
        plain.ok_or(MessageError::OtherKey)
    }

    /// The type of checksum that goes with this key, and that checksum of `data`.
    pub fn checksum(&self, usage: i32, data: &[u8]) -> Result<(u32, Vec<u8>), MessageError> {
        match self.suite() {
            Suite::Sha1(cipher) => {
                let suite = cipher.checksum_type();
                let sum = suite.hasher().checksum(&self.bytes, usage, data);
                Ok((suite.into(), sum.map_err(MessageError::unwritable)?))
            }
            // These checksums have the numbers of their ciphers.
            Suite::Sha2(key) => Ok((self.kind, key.checksum(usage, data))),
        }
    }

    fn suite(&self) -> Suite<'_> {
        match self.kind {
            AES128 => Suite::Sha1(CipherSuite::Aes128CtsHmacSha196.cipher()),
            AES256 => Suite::Sha1(CipherSuite::Aes256CtsHmacSha196.cipher()),
            _ => Suite::Sha2(AesSha2(&self.bytes)),
        }
    }
}
