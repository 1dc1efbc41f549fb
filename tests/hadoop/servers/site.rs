//! A YARN cluster's configuration, from which its daemons are started.

use std::{collections::BTreeMap, fs, path::PathBuf, process::Command};

use tempfile::TempDir;

use super::{Jvm, Kdc, REALM, fetched, free_port, java, run};

const RM: &str = "yarn.resourcemanager";
const SERVICES: [&str; 6] = [
    "address",
    "scheduler.address",
    "resource-tracker.address",
    "admin.address",
    "webapp.address",
    "webapp.https.address",
];
const LOG4J: &str = "log4j.rootLogger=INFO,log
log4j.appender.log=org.apache.log4j.ConsoleAppender
log4j.appender.log.Target=System.err
log4j.appender.log.layout=org.apache.log4j.PatternLayout
log4j.appender.log.layout.ConversionPattern=%d{ISO8601} %p %c{1}: %m%n
";

pub struct Site {
    pub version: &'static str,
    properties: BTreeMap<String, String>,
    capacity_scheduler: String,
    krb5_conf: Option<PathBuf>,
    dir: TempDir,
}

impl Site {
    /// One ResourceManager with one queue, `default`, and a NodeManager's settings.
    pub fn new(version: &'static str) -> Self {
        let mut site = Self {
            version,
            properties: BTreeMap::new(),
            capacity_scheduler: xml([
                ("yarn.scheduler.capacity.root.queues", "default"),
                ("yarn.scheduler.capacity.root.default.capacity", "100"),
                ("yarn.scheduler.capacity.maximum-am-resource-percent", "1"),
            ]),
            krb5_conf: None,
            dir: TempDir::with_prefix("laycan-hadoop-").unwrap(),
        };
        for (key, value) in [
            ("hadoop.tmp.dir", &*site.path("tmp")),
            // By default all ResourceManagers share one, and two that start together collide.
            ("yarn.node-attribute.fs-store.root-dir", &site.path("attributes")),
            ("yarn.nodemanager.log-dirs", &site.path("logs")),
            ("yarn.nodemanager.remote-app-log-dir", &site.path("logs")),
            ("yarn.nodemanager.hostname", "localhost"),
            ("yarn.nodemanager.vmem-check-enabled", "false"),
            ("yarn.nodemanager.pmem-check-enabled", "false"),
            ("yarn.nodemanager.disk-health-checker.enable", "false"),
            (
                "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage",
                "100",
            ),
            ("yarn.scheduler.minimum-allocation-mb", "128"),
            ("yarn.resourcemanager.hostname", "localhost"),
            ("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "200"),
            ("yarn.resourcemanager.connect.retry-interval.ms", "200"),
            ("ipc.client.connect.max.retries", "0"),
        ] {
            site = site.set(key, value);
        }
        for service in ["address", "localizer.address", "webapp.address", "webapp.https.address"] {
            site = site.listen(&format!("yarn.nodemanager.{service}"));
        }
        SERVICES.iter().fold(site, |site, service| site.listen(&format!("{RM}.{service}")))
    }

    pub fn set(mut self, key: &str, value: &str) -> Self {
        self.properties.insert(key.to_owned(), value.to_owned());
        self
    }

    /// Sets an address to a free port on loopback.
    pub fn listen(self, key: &str) -> Self {
        self.set(key, &format!("localhost:{}", free_port()))
    }

    /// The whole of `capacity-scheduler.xml`.
    pub fn capacity_scheduler(mut self, xml: &str) -> Self {
        xml.clone_into(&mut self.capacity_scheduler);
        self
    }

    /// A ResourceManager for each id. They start as standbys, and share their applications.
    pub fn failover(mut self, ids: &[&str]) -> Self {
        for service in SERVICES {
            self.properties.remove(&format!("{RM}.{service}"));
            for id in ids {
                self = self.listen(&format!("{RM}.{service}.{id}"));
            }
        }
        let store = "org.apache.hadoop.yarn.server.resourcemanager.recovery.FileSystemRMStateStore";
        for (key, value) in [
            ("ha.enabled", "true"),
            ("ha.rm-ids", &ids.join(",")),
            ("ha.automatic-failover.enabled", "false"),
            ("recovery.enabled", "true"),
            ("work-preserving-recovery.enabled", "true"),
            ("store.class", store),
            ("fs.state-store.uri", &format!("file://{}", self.path("state"))),
        ] {
            self = self.set(&format!("{RM}.{key}"), value);
        }
        self
    }

    /// Kerberos for RPC and the web, and HTTPS only, with the certificate in `ca.crt`.
    pub fn secure(mut self, kdc: &Kdc) -> Self {
        let keytab = kdc.keytab(&["yarn/localhost", "HTTP/localhost"]);
        let keytab = keytab.to_str().unwrap();
        let (yarn, http) = (format!("yarn/localhost@{REALM}"), format!("HTTP/localhost@{REALM}"));
        let store = self.path("keystore.jks");
        for args in [
            "-genkeypair -keyalg RSA -keysize 2048 -keypass secret -dname CN=localhost -ext san=dns:localhost",
            "-exportcert -rfc -file ca.crt",
        ] {
            run(Command::new(fetched("tools/bin/keytool"))
                .current_dir(&self.dir)
                .args(["-keystore", &store, "-storepass", "secret", "-alias", "web"])
                .args(args.split(' ')));
        }
        let ssl = xml([
            ("ssl.server.keystore.location", &*store),
            ("ssl.server.keystore.password", "secret"),
            ("ssl.server.keystore.keypassword", "secret"),
        ]);
        fs::write(self.path("ssl-server.xml"), ssl).unwrap();
        fs::write(self.path("signing-secret"), "secret").unwrap();
        for daemon in [RM, "yarn.nodemanager"] {
            self = self
                .set(&format!("{daemon}.principal"), &yarn)
                .set(&format!("{daemon}.keytab"), keytab);
        }
        let filter = "org.apache.hadoop.security.AuthenticationFilterInitializer";
        for (key, value) in [
            ("yarn.http.policy", "HTTPS_ONLY"),
            ("hadoop.security.authentication", "kerberos"),
            ("hadoop.http.filter.initializers", filter),
            ("hadoop.http.authentication.type", "kerberos"),
            ("hadoop.http.authentication.kerberos.principal", &http),
            ("hadoop.http.authentication.kerberos.keytab", keytab),
            ("hadoop.http.authentication.signature.secret.file", &self.path("signing-secret")),
        ] {
            self = self.set(key, value);
        }
        self.krb5_conf = Some(kdc.config());
        self
    }

    /// A file in the site's directory.
    pub fn path(&self, name: &str) -> String {
        self.dir.path().join(name).to_str().unwrap().to_owned()
    }

    pub fn yarn_site(&self) -> String {
        xml(self.properties.iter().map(|(key, value)| (&**key, &**value)))
    }

    /// The base URL of a web address, such as `yarn.web-proxy.address`.
    pub fn url(&self, key: &str) -> String {
        let scheme = if self.krb5_conf.is_some() { "https" } else { "http" };
        format!("{scheme}://{}", self.properties[key])
    }

    /// Starts a JVM with these daemons: `resourcemanager`, and perhaps `webproxy`.
    pub async fn start(&self, daemons: &[&str]) -> Jvm {
        self.start_as("", daemons).await
    }

    /// The same, for one of the ids given to [`Self::failover`].
    pub async fn start_as(&self, id: &str, daemons: &[&str]) -> Jvm {
        let mut jvm = self.spawn(id, &format!("jvm-{id}"));
        for daemon in daemons {
            jvm.command(daemon).await;
        }
        jvm
    }

    /// A NodeManager, once it has found the active ResourceManager. It needs a JVM of its own,
    /// because Guice serves one web application in each. Masters end with the JVM that submits them.
    pub async fn start_node(&self) -> Jvm {
        // On a machine that it shares with a pair, 2.6's insists on being told which it is.
        let ids = self.properties.get(&format!("{RM}.ha.rm-ids"));
        let id = ids.and_then(|ids| ids.split(',').next());
        let mut jvm = self.spawn(id.unwrap_or_default(), "node");
        jvm.command("nodemanager").await;
        jvm
    }

    /// A directory for `HADOOP_CONF_DIR`.
    pub fn conf_dir(&self) -> String {
        fs::write(self.path("yarn-site.xml"), self.yarn_site()).unwrap();
        self.path("")
    }

    fn spawn(&self, id: &str, name: &str) -> Jvm {
        let dir = self.dir.path().join(name);
        fs::create_dir_all(&dir).unwrap();
        let (id_key, mut web_key) = (format!("{RM}.ha.id"), format!("{RM}.webapp.address"));
        if self.krb5_conf.is_some() {
            web_key = format!("{RM}.webapp.https.address");
            fs::copy(self.path("ssl-server.xml"), dir.join("ssl-server.xml")).unwrap();
        }
        let mut properties: Vec<_> = self.properties.iter().map(|(k, v)| (&**k, &**v)).collect();
        if !id.is_empty() {
            properties.push((&id_key, id));
            web_key = format!("{web_key}.{id}");
        }
        let site = xml(properties);
        for (name, content) in [
            ("core-site.xml", &*site),
            ("yarn-site.xml", &site),
            ("capacity-scheduler.xml", &self.capacity_scheduler),
            ("log4j.properties", LOG4J),
        ] {
            fs::write(dir.join(name), content).unwrap();
        }

        let mut java = java(self.version, &dir);
        java.arg(format!("-Djava.io.tmpdir={}", dir.display()));
        match &self.krb5_conf {
            Some(file) => java.arg(format!("-Djava.security.krb5.conf={}", file.display())),
            None => java.env("HADOOP_USER_NAME", "ada"),
        };
        Jvm::spawn(java, &dir, self.url(&web_key))
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.dir.disable_cleanup(true);
            eprintln!("Hadoop's logs are kept in {}", self.dir.path().display());
        }
    }
}

/// A `capacity-scheduler.xml`, from settings like `root.queues=a,b`.
pub fn capacity_xml<'a>(settings: impl IntoIterator<Item = &'a str>) -> String {
    xml(settings.into_iter().map(|setting| {
        let (key, value) = setting.trim_start().split_once('=').unwrap();
        (format!("yarn.scheduler.capacity.{key}"), value)
    }))
}

fn xml<'a>(properties: impl IntoIterator<Item = (impl std::fmt::Display, &'a str)>) -> String {
    let lines = properties.into_iter().map(|(name, value)| {
        format!("  <property><name>{name}</name><value>{value}</value></property>\n")
    });
    format!("<configuration>\n{}</configuration>\n", lines.collect::<String>())
}
