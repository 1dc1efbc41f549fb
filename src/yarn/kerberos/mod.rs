//! A Kerberos client that does just what SPNEGO over HTTP needs (RFC 4120, 4178 and 4559), so
//! that the binary needs no system library.
//!
//! A keytab's key buys a ticket-granting ticket, which buys a ticket for `HTTP/host`, from which
//! each `Negotiate` token is made. It stays within one realm, and uses the AES ciphers.

mod aes_sha2;
mod config;
mod error;
mod files;
mod identity;
mod kdc;
mod key;
mod messages;
mod principal;
mod tickets;

pub(crate) use config::Krb5Conf;
pub(super) use error::KerberosError;
pub(crate) use files::FileError;
pub(crate) use identity::Identity;
pub(super) use tickets::Tickets;
