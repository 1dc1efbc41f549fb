//! A Kerberos client that does just what SPNEGO over HTTP needs (RFC 4120, 4178 and 4559), so
//! that the binary needs no system library.
//!
//! A keytab's key buys a ticket-granting ticket, which buys a ticket for `HTTP/host`, from which
//! each `Negotiate` token is made. It stays within one realm, and uses the AES-SHA1 ciphers.

mod error;
mod files;
mod identity;
mod kdc;
mod key;
mod messages;
mod principal;
mod tickets;

pub(super) use error::KerberosError;
pub(crate) use files::{FileError, kdcs_in_config};
pub(crate) use identity::Identity;
pub(super) use tickets::Tickets;
