//! A Kerberos client that does just what SPNEGO over HTTP needs (RFC 4120, 4178 and 4559), so
//! that the binary needs no system library.
//!
//! A keytab's key buys a ticket-granting ticket, which buys a ticket for `HTTP/host`, from which
//! each `Negotiate` token is made. It stays within one realm, and uses the AES-SHA1 ciphers.

mod der;
mod files;
mod kdc;
mod messages;

use std::{collections::HashMap, fmt, time::Duration};

use base64::prelude::{BASE64_STANDARD, Engine};
pub(crate) use files::kdcs_in_config;
use jiff::{SignedDuration, Timestamp};
use messages::{Key, Ticket};
use tokio::{sync::Mutex, time::Instant};

use super::error::{Miss, excerpt};

/// A ticket this near its end is replaced, in case the clocks differ.
const RENEW_BEFORE: SignedDuration = SignedDuration::from_mins(5);
/// So that a burst of lookups with a bad key is not a burst of failed sign-ins.
const RETRY_AFTER: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq)]
struct Principal {
    name: Vec<String>,
    realm: String,
}

impl Principal {
    fn parse(text: &str, default_realm: &str) -> Self {
        let (name, realm) = text.rsplit_once('@').unwrap_or((text, default_realm));
        Self { name: name.split('/').map(str::to_owned).collect(), realm: realm.to_owned() }
    }

    fn ticket_granter(realm: &str) -> Self {
        Self { name: vec!["krbtgt".to_owned(), realm.to_owned()], realm: realm.to_owned() }
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&excerpt(&format!("{}@{}", self.name.join("/"), self.realm)))
    }
}

#[derive(Clone, PartialEq)]
pub(crate) struct Identity {
    client: Principal,
    proof: Proof,
    /// Each `host` or `host:port`.
    pub kdcs: Vec<String>,
    /// In place of `HTTP/_HOST`, where `_HOST` stands for the endpoint's.
    pub service_principal: Option<String>,
}

#[derive(Clone, PartialEq)]
enum Proof {
    /// Strongest first.
    Keys(Vec<Key>),
    GrantingTicket(Ticket),
}

impl Identity {
    /// As `principal`, or else as the keytab's first.
    pub fn from_keytab(keytab: &[u8], principal: Option<&str>) -> Result<Self, String> {
        let (client, keys) = files::keytab(keytab, principal)?;
        Ok(Self::new(client, Proof::Keys(keys)))
    }

    /// As whoever ran `kinit`.
    pub fn from_ticket_cache(cache: &[u8]) -> Result<Self, String> {
        let (client, ticket) = files::ticket_cache(cache)?;
        Ok(Self::new(client, Proof::GrantingTicket(ticket)))
    }

    fn new(client: Principal, proof: Proof) -> Self {
        Self { client, proof, kdcs: Vec::new(), service_principal: None }
    }

    pub fn realm(&self) -> &str {
        &self.client.realm
    }

    fn service(&self, host: &str) -> Principal {
        let pattern = self.service_principal.as_deref().unwrap_or("HTTP/_HOST");
        Principal::parse(&pattern.replace("_HOST", host), self.realm())
    }
}

/// The tickets of one identity.
#[derive(Default)]
pub(super) struct Tickets(Mutex<Held>);

#[derive(Default)]
struct Held {
    granting: Option<Ticket>,
    by_host: HashMap<String, Ticket>,
    refusals: HashMap<String, (Instant, Miss)>,
}

impl Tickets {
    /// A token for one request's `Authorization: Negotiate`.
    pub async fn negotiate(&self, identity: &Identity, host: &str) -> Result<String, Miss> {
        let mut held = self.0.lock().await;
        if let Some((at, why)) = held.refusals.get(host)
            && at.elapsed() < RETRY_AFTER
        {
            return Err(why.clone());
        }
        let ticket = held.ticket_for(identity, host).await.inspect_err(|why| {
            let refusal = (Instant::now(), why.clone());
            held.refusals.insert(host.to_owned(), refusal);
        })?;
        let token = messages::spnego(&identity.client, &ticket).map_err(Miss::Unauthenticated)?;
        Ok(BASE64_STANDARD.encode(token))
    }

    /// For a ticket that was turned down: the service's key may have changed.
    pub async fn forget(&self, host: &str) {
        self.0.lock().await.by_host.remove(host);
    }
}

impl Held {
    async fn ticket_for(&mut self, identity: &Identity, host: &str) -> Result<Ticket, Miss> {
        let lasts = |ticket: &Ticket| Timestamp::now().duration_until(ticket.end) > RENEW_BEFORE;
        if let Some(ticket) = self.by_host.get(host).filter(|ticket| lasts(ticket)) {
            return Ok(ticket.clone());
        }
        let Identity { client, kdcs, .. } = identity;
        // Taken, so that one which the KDC no longer honours is not tried again.
        let granting = match (&identity.proof, self.granting.take().filter(lasts)) {
            (Proof::GrantingTicket(ticket), _) => ticket.clone(),
            (Proof::Keys(_), Some(ticket)) => ticket,
            (Proof::Keys(keys), None) => kdc::sign_in(kdcs, client, keys)
                .await
                .map_err(|miss| miss.within(&format!("cannot sign in as {client}")))?,
        };
        let service = identity.service(host);
        let ticket = kdc::service_ticket(kdcs, client, &granting, &service)
            .await
            .map_err(|miss| miss.within(&format!("no ticket for {service}")))?;
        self.granting = Some(granting);
        self.by_host.insert(host.to_owned(), ticket.clone());
        Ok(ticket)
    }
}
