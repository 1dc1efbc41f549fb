//! The name of a user or a service.

use std::fmt;

use crate::yarn::text::excerpt;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Principal {
    pub name: Vec<String>,
    pub realm: String,
}

impl Principal {
    pub fn parse(text: &str, default_realm: &str) -> Self {
        let (name, realm) = text.rsplit_once('@').unwrap_or((text, default_realm));
        Self { name: name.split('/').map(str::to_owned).collect(), realm: realm.to_owned() }
    }

    pub fn ticket_granter(realm: &str) -> Self {
        Self { name: vec!["krbtgt".to_owned(), realm.to_owned()], realm: realm.to_owned() }
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&excerpt(&format!("{}@{}", self.name.join("/"), self.realm)))
    }
}
