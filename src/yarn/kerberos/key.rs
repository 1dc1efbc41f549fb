//! A secret key, of one of the two AES-SHA1 ciphers.

use picky_krb::crypto::{Cipher, CipherSuite};

use super::error::MessageError;

pub(super) const AES128: u32 = 17;
pub(super) const AES256: u32 = 18;

// No `Debug`: it is a secret.
#[derive(Clone, PartialEq)]
pub(super) struct Key {
    /// Its encryption type: [`AES128`] or [`AES256`].
    pub kind: u32,
    bytes: Vec<u8>,
}

impl Key {
    /// `None` unless it is an AES key of the right size.
    pub fn new(kind: u32, bytes: &[u8]) -> Option<Self> {
        matches!((kind, bytes.len()), (AES128, 16) | (AES256, 32))
            .then(|| Self { kind, bytes: bytes.to_vec() })
    }

    pub fn encrypt(&self, usage: i32, plain: &[u8]) -> Result<Vec<u8>, MessageError> {
        self.cipher().encrypt(&self.bytes, usage, plain).map_err(MessageError::unwritable)
    }

    pub fn decrypt(&self, usage: i32, sealed: &[u8]) -> Result<Vec<u8>, MessageError> {
        self.cipher().decrypt(&self.bytes, usage, sealed).map_err(|_| MessageError::OtherKey)
    }

    /// The type of checksum that goes with this key, and that checksum of `data`.
    pub fn checksum(&self, usage: i32, data: &[u8]) -> Result<(u32, Vec<u8>), MessageError> {
        let suite = self.cipher().checksum_type();
        let sum = suite.hasher().checksum(&self.bytes, usage, data);
        Ok((suite.into(), sum.map_err(MessageError::unwritable)?))
    }

    fn cipher(&self) -> Box<dyn Cipher> {
        match self.kind {
            AES128 => CipherSuite::Aes128CtsHmacSha196.cipher(),
            _ => CipherSuite::Aes256CtsHmacSha196.cipher(),
        }
    }
}
