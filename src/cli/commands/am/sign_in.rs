//! Who the command is to Hadoop, and whom it trusts.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

use crate::{
    api::text::decode_text,
    yarn::{
        Credentials,
        kerberos::{Identity, Krb5Conf},
    },
};

#[derive(clap::Args)]
#[command(next_help_heading = "Signing in to Hadoop")]
pub(super) struct SignIn {
    /// The name to send as user.name, or with --password-file
    #[arg(long, value_name = "NAME", env = "HADOOP_USER_NAME")]
    user: Option<String>,

    /// Use basic authentication, with the password in this file
    #[arg(long, value_name = "FILE", requires = "user", group = "method")]
    password_file: Option<PathBuf>,

    /// Use Kerberos, with the ticket that kinit left in a file
    #[arg(long, group = "method")]
    negotiate: bool,

    /// Use Kerberos, with this keytab
    #[arg(long, value_name = "FILE", group = "method")]
    keytab: Option<PathBuf>,

    /// Which of the keytab's principals to be [default: the first]
    #[arg(long, requires = "keytab")]
    principal: Option<String>,

    /// A KDC [default: the realm's in $KRB5_CONFIG or /etc/krb5.conf]
    #[arg(long, value_name = "HOST[:PORT]")]
    kdc: Vec<String>,

    /// PEM certificates to trust in place of the system's
    #[arg(long, value_name = "FILE")]
    pub ca_file: Option<PathBuf>,
}

impl SignIn {
    pub fn credentials(&self) -> Result<Credentials> {
        if self.negotiate || self.keytab.is_some() {
            return self.identity().map(Credentials::Kerberos);
        }
        Ok(match (self.user.clone(), &self.password_file) {
            (Some(username), Some(file)) => {
                let password = read_text(file)?.trim_end_matches(['\r', '\n']).to_owned();
                Credentials::Basic { username, password }
            }
            (Some(name), None) => Credentials::UserName(name),
            (None, _) => Credentials::None,
        })
    }

    fn identity(&self) -> Result<Identity> {
        let config = krb5_conf();
        let file = self.keytab.clone().map_or_else(|| ticket_cache(&config), Ok)?;
        let identity = match self.keytab {
            Some(_) => Identity::from_keytab(&read(&file)?, self.principal.as_deref()),
            None => Identity::from_ticket_cache(&read(&file).context("no ticket; run kinit")?),
        };
        let mut identity = identity.with_context(|| file.display().to_string())?;
        identity.kdcs.clone_from(&self.kdc);
        if identity.kdcs.is_empty() {
            identity.kdcs = config.kdcs(identity.realm());
        }
        let realm = identity.realm();
        ensure!(!identity.kdcs.is_empty(), "krb5.conf lists no KDC for {realm:?}; give --kdc");
        Ok(identity)
    }
}

fn krb5_conf() -> Krb5Conf {
    let files = env::var_os("KRB5_CONFIG").unwrap_or_else(|| "/etc/krb5.conf".into());
    let files: Vec<_> = env::split_paths(&files).filter_map(|file| fs::read(file).ok()).collect();
    // Only names are taken from it, so a comment may be in any encoding.
    Krb5Conf(String::from_utf8_lossy(&files.join(&b'\n')).into_owned())
}

fn ticket_cache(config: &Krb5Conf) -> Result<PathBuf> {
    if let Ok(name) = env::var("KRB5CCNAME") {
        return file_of(&name);
    }
    // Java reads only this one, so Hadoop's users may keep a ticket there whatever is configured.
    let usual = expand("/tmp/krb5cc_%{uid}").map(PathBuf::from);
    let Some(configured) = config.ticket_cache() else { return usual };
    let configured = expand(configured).and_then(|name| file_of(&name));
    let exists = |file: &Result<PathBuf>| file.as_ref().is_ok_and(|file| file.exists());
    if !exists(&configured) && exists(&usual) { usual } else { configured }
}

fn file_of(name: &str) -> Result<PathBuf> {
    match name.split_once(':') {
        Some(("FILE", path)) => Ok(path.into()),
        Some(("KEYRING" | "KCM" | "API" | "DIR", _)) => {
            bail!(
                "the ticket cache is {name}, but only a file can be read; set KRB5CCNAME to one and run kinit"
            )
        }
        _ => Ok(name.into()),
    }
}

/// Fills in MIT's tokens.
fn expand(name: &str) -> Result<String> {
    let mut name = name.replace("%{TEMP}", &env::temp_dir().to_string_lossy());
    if let Ok(user) = env::var("USER") {
        name = name.replace("%{username}", &user);
    }
    #[cfg(target_os = "linux")]
    if let Ok(process) = fs::metadata("/proc/self") {
        let uid = std::os::unix::fs::MetadataExt::uid(&process).to_string();
        for token in ["%{uid}", "%{euid}", "%{USERID}"] {
            name = name.replace(token, &uid);
        }
    }
    ensure!(
        !name.contains("%{"),
        "cannot tell which file {name:?} is; set KRB5CCNAME to the ticket cache"
    );
    Ok(name)
}

pub(super) fn read(file: &Path) -> Result<Vec<u8>> {
    fs::read(file).with_context(|| format!("cannot read {}", file.display()))
}

fn read_text(file: &Path) -> Result<String> {
    decode_text(&read(file)?).with_context(|| format!("cannot read {}", file.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_that_is_not_utf_8_is_refused_with_its_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, b"Jos\xe9\n").unwrap();
        let error = format!("{:#}", read_text(file.path()).unwrap_err());
        assert!(
            error.contains(file.path().to_str().unwrap()) && error.contains("UTF-8"),
            "{error}"
        );
    }
}
