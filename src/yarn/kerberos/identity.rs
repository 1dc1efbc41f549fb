//! Who laycan signs in as, and with what.

use super::{
    files::{self, FileError},
    key::Key,
    messages::Ticket,
    principal::Principal,
};

#[derive(Clone, PartialEq)]
pub(crate) struct Identity {
    pub(super) client: Principal,
    pub(super) proof: Proof,
    /// Each `host` or `host:port`.
    pub kdcs: Vec<String>,
    /// In place of `HTTP/_HOST`, where `_HOST` stands for the endpoint's.
    pub service_principal: Option<String>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Proof {
    /// The preferred first.
    Keys(Vec<Key>),
    GrantingTicket(Box<Ticket>),
}

impl Identity {
    /// As `principal`, or else as the keytab's first.
    pub fn from_keytab(keytab: &[u8], principal: Option<&str>) -> Result<Self, FileError> {
        let (client, keys) = files::keytab(keytab, principal)?;
        Ok(Self::new(client, Proof::Keys(keys)))
    }

    /// As whoever ran `kinit`.
    pub fn from_ticket_cache(cache: &[u8]) -> Result<Self, FileError> {
        let (client, ticket) = files::ticket_cache(cache)?;
        Ok(Self::new(client, Proof::GrantingTicket(ticket.into())))
    }

    fn new(client: Principal, proof: Proof) -> Self {
        Self { client, proof, kdcs: Vec::new(), service_principal: None }
    }

    pub fn realm(&self) -> &str {
        &self.client.realm
    }

    pub(super) fn service(&self, host: &str) -> Principal {
        let pattern = self.service_principal.as_deref().unwrap_or("HTTP/_HOST");
        Principal::parse(&pattern.replace("_HOST", host), self.realm())
    }
}
