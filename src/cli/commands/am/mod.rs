//! `laycan am`: asks the ResourceManagers, or the API server, directly. It needs no operator, and
//! signs in to Hadoop as whoever runs it.

mod show;
mod sign_in;

use std::{env, fs, path::PathBuf, process::ExitCode, sync::Arc};

use anyhow::{Context, Result, anyhow, ensure};
use futures::future::join_all;
use kube::{Api, ResourceExt};
use reqwest::Url;
use sign_in::{SignIn, read};

use crate::{
    api::{Stored, YarnCluster, yarn_cluster::Authentication},
    cli::support::{
        connect::KubeArgs,
        output::{Format, warn},
    },
    yarn::{
        self, AppId, Cluster, Config, Credentials, Found, Search, parse_endpoint, spark, yarn_site,
    },
};

/// Find an application's master
///
/// The ResourceManagers are those given with --rm, else those of --cluster, else those in
/// yarn-site.xml under $YARN_CONF_DIR or $HADOOP_CONF_DIR, else those of every YarnCluster.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  laycan am application_1700000000000_0042 --rm http://rm1:8088,http://rm2:8088
  laycan am --name wordcount")]
pub(crate) struct Args {
    /// A YARN id such as application_1700000000000_0001, or spark/NAME for a driver on Kubernetes
    #[arg(value_name = "APP_ID", required_unless_present_any = ["name", "tag"], conflicts_with_all = ["name", "tag"])]
    application: Option<String>,

    /// List the YARN applications that have this name, newest first
    #[arg(long)]
    name: Option<String>,

    /// List the YARN applications that have this tag, newest first
    #[arg(long)]
    tag: Option<String>,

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

pub(crate) async fn run(args: Args) -> Result<ExitCode> {
    let Some(application) = &args.application else { return search(&args).await };
    let found = match application.strip_prefix("spark/") {
        Some(name) => {
            let client = args.kube.client().await?;
            spark::lookup(&client, client.default_namespace(), name).await?
        }
        None => {
            let id: AppId = application.parse()?;
            yarn::first_found(args.clusters().await?, &id).await?.1
        }
    };
    args.output.print(&found, || show::summary(&found))?;
    Ok(ExitCode::SUCCESS)
}

async fn search(args: &Args) -> Result<ExitCode> {
    let search = Search { name: args.name.clone(), tag: args.tag.clone() };
    search.check()?;
    let ask = async |cluster: Candidate| cluster?.search(&search).await;
    let (mut found, mut failures) = (Found::default(), Vec::new());
    for answer in join_all(args.clusters().await?.into_iter().map(ask)).await {
        match answer {
            Ok(more) => found = found.and(more),
            Err(failure) => failures.push(failure),
        }
    }
    if found.total == 0 {
        // It may be on a cluster that could not answer.
        return Err(failures.pop().map_or_else(|| anyhow!("no application matches"), Into::into));
    }
    failures.iter().for_each(|failure| warn(&failure.to_string()));
    args.output.print(&found, || show::list(&found))?;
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
            let core_site = fs::read(dir.join("core-site.xml")).unwrap_or_default();
            let site = yarn_site::parse(&read(&file)?, &core_site);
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
