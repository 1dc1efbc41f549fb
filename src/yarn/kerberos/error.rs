//! Why no token could be made.

use super::principal::Principal;

#[derive(Clone, Debug, thiserror::Error)]
pub(in crate::yarn) enum KerberosError {
    #[error("cannot sign in as {client}: {cause}")]
    SignIn { client: Principal, cause: ExchangeError },
    #[error("no ticket for {service}: {cause}")]
    NoTicket { service: Principal, cause: ExchangeError },
    #[error(transparent)]
    Token(MessageError),
}

impl KerberosError {
    /// Whether trying again with the same credentials is of no use. A KDC that cannot be reached
    /// has refused nothing.
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::SignIn { cause, .. } | Self::NoTicket { cause, .. } => {
                matches!(cause, ExchangeError::OtherRealm { .. } | ExchangeError::Message(_))
            }
            Self::Token(_) => true,
        }
    }
}

/// Why one exchange with a KDC gave no ticket.
#[derive(Clone, Debug, thiserror::Error)]
pub(in crate::yarn) enum ExchangeError {
    #[error("it is outside the realm of {client}")]
    OtherRealm { client: Principal },
    #[error(transparent)]
    Message(#[from] MessageError),
    #[error("no random numbers")]
    NoRandomNumbers,
    #[error("no KDC is given")]
    NoKdc,
    #[error("KDC {kdc}: {cause}")]
    Unreachable { kdc: String, cause: String },
}

/// Why a request could not be written, or a reply holds no ticket.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(in crate::yarn) enum MessageError {
    #[error("no key")]
    NoKey,
    #[error("{0:?} is not ASCII, as the name of a principal or realm must be")]
    NotAscii(String),
    #[error("cannot write a request: {cause}")]
    Unwritable { cause: String },
    #[error("the KDC's reply cannot be read")]
    Unreadable,
    #[error("the KDC's reply is for another key")]
    OtherKey,
    #[error("{} (error {code})", meaning(*.code))]
    Refused { code: u32 },
}

impl MessageError {
    pub fn unwritable(cause: impl ToString) -> Self {
        Self::Unwritable { cause: cause.to_string() }
    }
}

/// RFC 4120, section 7.5.9.
const fn meaning(code: u32) -> &'static str {
    match code {
        6 | 7 => "the KDC does not know that principal",
        14 => "the KDC has no AES key for it",
        18 => "the account is locked or disabled",
        23 => "its key has expired",
        24 | 31 => "the key is wrong or out of date",
        25 => "the KDC wants another kind of proof than a key",
        32 => "the ticket has expired",
        37 => "this clock and the KDC's are too far apart",
        68 => "the KDC serves another realm",
        _ => "the KDC refused",
    }
}
