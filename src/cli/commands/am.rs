//! `laycan am`: asks the ResourceManagers, or the API server, directly. It needs no operator, and
//! signs in to Hadoop as whoever runs it.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use kube::{Api, ResourceExt};
use reqwest::Url;

use crate::{
    api::{Stored, YarnCluster, text::decode_text, yarn_cluster::Authentication},
    cli::support::{
        connect::KubeArgs,
        output::{Format, printable},
    },
    yarn::{
        self, AppId, Application, Cluster, Config, Credentials,
        kerberos::{self, Identity},
        parse_endpoint, spark, yarn_site,
    },
};

/// Find an application's master
///
/// The ResourceManagers are those given with --rm, else those of --cluster, else those in
/// yarn-site.xml under $YARN_CONF_DIR or $HADOOP_CONF_DIR, else those of every YarnCluster.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  laycan am application_1700000000000_0042 --rm http://rm1:8088,http://rm2:8088"
)]
pub(crate) struct Args {
    /// A YARN id such as application_1700000000000_0001, or spark/NAME for a driver on Kubernetes
    #[arg(value_name = "APP_ID")]
    application: String,

    /// A ResourceManager's web address; repeat it for a pair
    #[arg(long, value_name = "URL", value_delimiter = ',', conflicts_with = "cluster")]
    rm: Vec<String>,

    /// The YarnCluster to ask
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,

    /// The path of the REST API, if a gateway changes it [default: /ws/v1/cluster]
    #[arg(long, value_name = "PATH")]
    rest_prefix: Option<String>,

    /// A summary, or the answer that the HTTP route gives
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    kube: KubeArgs,

    #[command(flatten)]
    sign_in: SignIn,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Signing in to Hadoop")]
struct SignIn {
    /// The name to send as user.name, or with --password-file
    #[arg(long, value_name = "NAME", env = "HADOOP_USER_NAME")]
    user: Option<String>,

    /// Use basic authentication, with the password in this file
    #[arg(long, value_name = "FILE", requires = "user", group = "method")]
    password_file: Option<PathBuf>,

    /// Use Kerberos, with the ticket that kinit left in the file $KRB5CCNAME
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
    ca_file: Option<PathBuf>,
}

pub(crate) async fn run(args: Args) -> Result<ExitCode> {
    let found = match args.application.strip_prefix("spark/") {
        Some(name) => {
            let client = args.kube.client().await?;
            spark::lookup(&client, client.default_namespace(), name).await?
        }
        None => {
            let id: AppId = args.application.parse()?;
            yarn::first_found(args.clusters().await?, &id).await?.1
        }
    };
    args.output.print(&found, || summary(&found))?;
    Ok(ExitCode::SUCCESS)
}

type Candidate = Result<Arc<Cluster>, yarn::Error>;

impl Args {
    async fn clusters(&self) -> Result<Vec<Candidate>> {
        let common = Config {
            rest_prefix: self.rest_prefix.clone(),
            ca_bundle: self.sign_in.ca_file.as_deref().map(read).transpose()?,
            credentials: self.sign_in.credentials()?,
            ..Config::default()
        };
        let resource_managers = if !self.rm.is_empty() {
            parse_all(&self.rm).context("--rm")?
        } else if self.cluster.is_none()
            && let Some(dir) = conf_dir()
        {
            let file = dir.join("yarn-site.xml");
            let site = yarn_site::parse(&read(&file)?);
            site.with_context(|| file.display().to_string())?.resource_managers
        } else {
            return self.yarn_clusters(&common).await;
        };
        let config = Config { resource_managers, ..common };
        Ok(vec![Ok(Cluster::new(config, Default::default())?)])
    }

    async fn yarn_clusters(&self, common: &Config) -> Result<Vec<Candidate>> {
        const HINT: &str = "without Kubernetes, give --rm URL or set HADOOP_CONF_DIR";
        let objects = async {
            let api = Api::<Stored<YarnCluster>>::all(self.kube.client().await?);
            anyhow::Ok(match &self.cluster {
                Some(name) => {
                    yarn::check_name(name)?;
                    vec![api.get(name).await?]
                }
                None => api.list(&Default::default()).await?.items,
            })
        };
        let objects =
            objects.await.with_context(|| format!("cannot read YarnClusters ({HINT})"))?;
        ensure!(!objects.is_empty(), "there is no YarnCluster; {HINT}");
        let candidate = |object: Stored<YarnCluster>| {
            let name = object.name_any();
            open(object, common.clone()).map_err(|cause| yarn::Error::NamedClusterUnusable {
                name,
                cause: cause.into_boxed_dyn_error().into(),
            })
        };
        Ok(objects.into_iter().map(candidate).collect())
    }
}

/// A `yarnSite` is in the operator's namespace, which the user may not read, so its addresses come
/// from the status.
fn open(object: Stored<YarnCluster>, mut config: Config) -> Result<Arc<Cluster>> {
    let spec = object.spec?;
    let status = object.status?;
    let urls = spec.resource_managers.unwrap_or(status.resource_managers);
    ensure!(!urls.is_empty(), "the operator has not read its yarnSite");
    config.resource_managers = parse_all(&urls)?;
    config.rest_prefix = config.rest_prefix.or(spec.rest_prefix);
    match (&mut config.credentials, spec.authentication) {
        (Credentials::None, Some(Authentication { user_name: Some(name), .. })) => {
            config.credentials = Credentials::UserName(name);
        }
        (Credentials::Kerberos(identity), Some(Authentication { kerberos: Some(given), .. })) => {
            identity.service_principal = given.service_principal;
        }
        _ => {}
    }
    Ok(Cluster::new(config, Default::default())?)
}

fn parse_all(urls: &[String]) -> Result<Vec<Url>> {
    urls.iter().map(|url| Ok(parse_endpoint(url)?)).collect()
}

fn conf_dir() -> Option<PathBuf> {
    let dirs = ["YARN_CONF_DIR", "HADOOP_CONF_DIR"].into_iter().filter_map(env::var_os);
    dirs.filter(|dir| !dir.is_empty()).map(PathBuf::from).next()
}

impl SignIn {
    fn credentials(&self) -> Result<Credentials> {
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
        let file = self.keytab.clone().map_or_else(ticket_cache, Ok)?;
        let identity = match self.keytab {
            Some(_) => Identity::from_keytab(&read(&file)?, self.principal.as_deref()),
            None => Identity::from_ticket_cache(&read(&file).context("no ticket; run kinit")?),
        };
        let mut identity = identity.with_context(|| file.display().to_string())?;
        identity.kdcs.clone_from(&self.kdc);
        if identity.kdcs.is_empty() {
            let files = env::var_os("KRB5_CONFIG").unwrap_or_else(|| "/etc/krb5.conf".into());
            for config in env::split_paths(&files).filter_map(|file| fs::read(file).ok()) {
                // Only host names are taken from it, so a comment may be in any encoding.
                let config = String::from_utf8_lossy(&config);
                let kdcs = kerberos::kdcs_in_config(&config, identity.realm());
                identity.kdcs.extend(kdcs);
            }
        }
        let realm = identity.realm();
        ensure!(!identity.kdcs.is_empty(), "krb5.conf lists no KDC for {realm:?}; give --kdc");
        Ok(identity)
    }
}

fn ticket_cache() -> Result<PathBuf> {
    let Ok(name) = env::var("KRB5CCNAME") else {
        #[cfg(target_os = "linux")]
        if let Ok(process) = fs::metadata("/proc/self") {
            let uid = std::os::unix::fs::MetadataExt::uid(&process);
            return Ok(format!("/tmp/krb5cc_{uid}").into());
        }
        bail!("set KRB5CCNAME to the ticket cache's file");
    };
    match name.split_once(':') {
        Some(("FILE", path)) => Ok(path.into()),
        Some(("KEYRING" | "KCM" | "API" | "DIR", _)) => {
            bail!("KRB5CCNAME is {name}, but only a file can be read; set it to one and run kinit")
        }
        _ => Ok(name.into()),
    }
}

fn read(file: &Path) -> Result<Vec<u8>> {
    fs::read(file).with_context(|| format!("cannot read {}", file.display()))
}

fn read_text(file: &Path) -> Result<String> {
    decode_text(&read(file)?).with_context(|| format!("cannot read {}", file.display()))
}

fn summary(found: &Application) -> String {
    let (master, source) = (found.master.clone().unwrap_or_default(), &found.source);
    let state = match &found.final_status {
        Some(final_status) if found.phase.has_ended() => {
            format!("{}, final status {final_status}", found.state)
        }
        _ => found.state.clone(),
    };
    let version = source.version.as_deref().unwrap_or("unknown");
    let rows = [
        ("Application:", Some(found.id.clone())),
        ("Name:", found.name.clone()),
        ("User:", found.user.clone()),
        ("Queue:", found.queue.clone()),
        ("Phase:", Some(format!("{:?} ({state})", found.phase))),
        ("Attempt:", found.attempt.map(|number| number.to_string())),
        ("Host:", master.host),
        ("RPC address:", master.rpc_address),
        ("Tracking URL:", master.tracking_url),
        ("Logs:", master.logs_url),
        ("Source:", Some(format!("{}, version {version}", source.endpoint))),
    ];
    // A job's owner chooses its name, and must not be able to drive the terminal with it.
    let line = |(label, value): (&str, Option<String>)| {
        Some(format!("{label:<14}{}\n", printable(&value?)))
    };
    rows.into_iter().filter_map(line).collect()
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

    #[test]
    fn a_name_stays_text_in_a_terminal() {
        let found =
            Application { name: Some("a\u{1b}[2J\nHost: b".to_owned()), ..Application::default() };
        assert!(summary(&found).contains(r"Name:         a\u{1b}[2J\nHost: b"));
    }
}
