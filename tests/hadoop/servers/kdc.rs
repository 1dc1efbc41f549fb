//! MIT's KDC, with a realm of its own.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::Duration,
};

use tempfile::TempDir;

use super::{fetched, free_port, run};

pub const REALM: &str = "LAYCAN.TEST";

pub struct Kdc {
    pub address: String,
    server: Child,
    dir: TempDir,
}

impl Kdc {
    pub async fn start() -> Self {
        let dir = TempDir::with_prefix("laycan-kdc-").unwrap();
        let (path, address) = (dir.path().display(), format!("127.0.0.1:{}", free_port()));
        let config = format!(
            "[libdefaults]
  default_realm = {REALM}
  udp_preference_limit = 1
  dns_lookup_kdc = false
  dns_lookup_realm = false
[kdcdefaults]
  kdc_listen = {address}
  kdc_tcp_listen = {address}
[realms]
  {REALM} = {{
    kdc = {address}
    database_name = {path}/database
    key_stash_file = {path}/stash
    default_principal_flags = +preauth
  }}
[logging]
  kdc = FILE:{path}/log
"
        );
        fs::write(dir.path().join("krb5.conf"), config).unwrap();
        run(tool(dir.path(), "sbin/kdb5_util").args(["create", "-s", "-P", "secret"]));
        let mut server = tool(dir.path(), "sbin/krb5kdc");
        let server = server.arg("-n").stderr(Stdio::null()).spawn().unwrap();
        let mut kdc = Self { address, server, dir };
        while tokio::net::TcpStream::connect(&kdc.address).await.is_err() {
            assert!(kdc.server.try_wait().unwrap().is_none(), "the KDC exited");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        kdc
    }

    pub fn config(&self) -> PathBuf {
        self.dir.path().join("krb5.conf")
    }

    /// Creates the principals, or gives them new keys, so that earlier keytabs stop working.
    pub fn keytab(&self, principals: &[&str]) -> PathBuf {
        self.keytab_with(principals, "aes256-cts-hmac-sha1-96,aes128-cts-hmac-sha1-96")
    }

    pub fn keytab_with(&self, principals: &[&str], ciphers: &str) -> PathBuf {
        let file = self.dir.path().join(format!("{}.keytab", fastrand::u64(..)));
        for principal in principals {
            for query in [
                format!("addprinc -randkey {principal}"),
                format!("ktadd -k {} -e {ciphers} {principal}", file.display()),
            ] {
                run(tool(self.dir.path(), "sbin/kadmin.local").args(["-q", &query]));
            }
        }
        file
    }

    /// Runs `kinit` with these `[libdefaults]`, and gives a `KRB5_CONFIG` that has them.
    pub fn kinit_with(&self, principal: &str, session_cipher: &str, defaults: &str) -> String {
        let allow = format!("setstr krbtgt/{REALM} session_enctypes {session_cipher},aes256-cts");
        run(tool(self.dir.path(), "sbin/kadmin.local").args(["-q", &allow]));
        let own = self.dir.path().join(format!("{principal}.conf"));
        let cache = format!("FILE:{}/{principal}_%{{uid}}", self.dir.path().display());
        let text = format!(
            "[libdefaults]\ndefault_ccache_name = {cache}\ndefault_tkt_enctypes = {session_cipher} aes256-cts\n{defaults}\n"
        );
        fs::write(&own, text).unwrap();
        let files = format!("{}:{}", own.display(), self.config().display());
        let tool = |name| {
            let mut tool = tool(self.dir.path(), name);
            tool.env("KRB5_CONFIG", &files).env_remove("KRB5CCNAME");
            tool
        };
        // kinit asks first for the ciphers that its keytab has.
        let keytab = self.keytab_with(&[principal], session_cipher);
        run(tool("bin/kinit").arg("-kt").arg(keytab).arg(principal));
        let listed =
            String::from_utf8(tool("bin/klist").arg("-e").output().unwrap().stdout).unwrap();
        assert!(listed.contains(&format!("(skey, tkt): {session_cipher}")), "{listed}");
        files
    }

    /// The ticket cache that `kinit` leaves for a new principal.
    pub fn kinit(&self, principal: &str) -> PathBuf {
        let (keytab, cache) = (self.keytab(&[principal]), self.dir.path().join("tickets"));
        let mut kinit = tool(self.dir.path(), "bin/kinit");
        run(kinit.arg("-c").arg(&cache).arg("-kt").arg(keytab).arg(principal));
        cache
    }
}

fn tool(dir: &Path, name: &str) -> Command {
    let mut tool = Command::new(fetched("tools").join(name));
    let config = dir.join("krb5.conf");
    tool.env("KRB5_CONFIG", &config).env("KRB5_KDC_PROFILE", &config);
    tool
}

impl Drop for Kdc {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
