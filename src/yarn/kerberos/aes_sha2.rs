//! The ciphers of RFC 8009, which `picky_krb` lacks, put together from AES-CTS and HMAC.

use aes::{Aes128, Aes256};
use cts::{CbcCs3, Decrypt, Encrypt, KeyIvInit};
use ring::hmac;
use subtle::ConstantTimeEq;

const BLOCK: usize = 16;
const IV: [u8; BLOCK] = [0; BLOCK];

/// What a key is derived for.
#[derive(Clone, Copy)]
enum Purpose {
    Checksum = 0x99,
    Encryption = 0xaa,
    Integrity = 0x55,
}

/// A key of 16 bytes, for SHA-256, or of 32, for SHA-384.
#[derive(Clone, Copy)]
pub(super) struct AesSha2<'a>(pub &'a [u8]);

impl AesSha2<'_> {
    pub fn encrypt(self, usage: i32, plain: &[u8]) -> Option<Vec<u8>> {
        let mut text = [&[0; BLOCK], plain].concat();
        getrandom::fill(&mut text[..BLOCK]).ok()?;
        let key = self.derive(usage, Purpose::Encryption, self.0.len());
        if self.is_256() {
            CbcCs3::<Aes256>::new_from_slices(&key, &IV).ok()?.encrypt(&mut text).ok()?;
        } else {
            CbcCs3::<Aes128>::new_from_slices(&key, &IV).ok()?.encrypt(&mut text).ok()?;
        }
        text.extend(self.tag(usage, Purpose::Integrity, &[&IV, &text[..]].concat()));
        Some(text)
    }

    pub fn decrypt(self, usage: i32, sealed: &[u8]) -> Option<Vec<u8>> {
        let (text, tag) = sealed.split_at(sealed.len().checked_sub(self.tag_length())?);
        if self.tag(usage, Purpose::Integrity, &[&IV, text].concat()).ct_ne(tag).into() {
            return None;
        }
        let (key, mut text) =
            (self.derive(usage, Purpose::Encryption, self.0.len()), text.to_vec());
        if self.is_256() {
            CbcCs3::<Aes256>::new_from_slices(&key, &IV).ok()?.decrypt(&mut text).ok()?;
        } else {
            CbcCs3::<Aes128>::new_from_slices(&key, &IV).ok()?.decrypt(&mut text).ok()?;
        }
        text.get(BLOCK..).map(Vec::from)
    }

    pub fn checksum(self, usage: i32, data: &[u8]) -> Vec<u8> {
        self.tag(usage, Purpose::Checksum, data)
    }

    fn tag(self, usage: i32, purpose: Purpose, data: &[u8]) -> Vec<u8> {
        self.hmac(&self.derive(usage, purpose, self.tag_length()), data, self.tag_length())
    }

    /// Section 3.
    fn derive(self, usage: i32, purpose: Purpose, length: usize) -> Vec<u8> {
        let bits = length as u32 * 8;
        let input = [
            1_u32.to_be_bytes().as_slice(),
            &usage.to_be_bytes(),
            &[purpose as u8, 0],
            &bits.to_be_bytes(),
        ]
        .concat();
        self.hmac(self.0, &input, length)
    }

    fn hmac(self, key: &[u8], data: &[u8], length: usize) -> Vec<u8> {
        let algorithm = if self.is_256() { hmac::HMAC_SHA384 } else { hmac::HMAC_SHA256 };
        hmac::sign(&hmac::Key::new(algorithm, key), data).as_ref()[..length].to_vec()
    }

    const fn tag_length(self) -> usize {
        if self.is_256() { 24 } else { 16 }
    }

    const fn is_256(self) -> bool {
        self.0.len() == 32
    }
}
