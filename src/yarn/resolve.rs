//! From a YarnCluster's spec, and the ConfigMaps and Secrets that it names, to a [`Config`].

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::{Api, Client};

use super::{
    AllowedPaths, Config, Credentials,
    error::{excerpt, root_cause},
    kerberos, parse_endpoint, yarn_site,
};
use crate::api::{
    Lenient,
    yarn_cluster::{Access, Authentication, CaBundle, YarnClusterSpec},
};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Unresolved {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Missing(String),
    /// The API server failed, which says nothing about the spec.
    #[error("{0}")]
    Unreadable(String),
}

fn invalid(field: &'static str) -> impl Fn(String) -> Unresolved {
    move |why| Unresolved::Invalid(format!("spec.{field}: {why}"))
}

/// Reads from the operator's namespace.
pub(crate) struct Resolver {
    client: Client,
    namespace: String,
}

impl Resolver {
    pub fn new(client: Client, namespace: String) -> Self {
        Self { client, namespace }
    }

    pub async fn config(&self, spec: &YarnClusterSpec) -> Result<Config, Unresolved> {
        let proxy = spec.proxy.clone().unwrap_or_default();
        let mut config = Config { rest_prefix: spec.rest_prefix.clone(), ..Config::default() };
        if let Some(file) = &spec.yarn_site {
            let key = file.key.as_deref().unwrap_or("yarn-site.xml");
            let xml = self.config_map(&file.config_map_name, key).await?;
            let site = yarn_site::parse(&xml).map_err(invalid("yarnSite"))?;
            config.resource_managers = site.resource_managers;
            config.web_proxy = site.web_proxy;
        }
        for url in spec.resource_managers.iter().flatten() {
            let url = parse_endpoint(url).map_err(invalid("resourceManagers"))?;
            config.resource_managers.push(url);
        }
        if let Some(url) = &proxy.url {
            config.web_proxy = Some(parse_endpoint(url).map_err(invalid("proxy.url"))?);
        }
        if let Some(paths) = proxy.allowed_paths {
            config.allowed_paths =
                AllowedPaths::new(paths).map_err(invalid("proxy.allowedPaths"))?;
        }
        if let Some(bundle) = &spec.ca_bundle {
            config.ca_bundle = Some(self.ca_bundle(bundle).await?);
        }
        if let Some(authentication) = &spec.authentication {
            config.credentials = self.credentials(authentication).await?;
        }
        // The schema refuses this too, but the CRD may be older than the operator.
        let secret =
            matches!(config.credentials, Credentials::Basic { .. } | Credentials::Kerberos(_));
        if secret && spec.access == Some(Access::Anonymous) {
            return Err(invalid("access")(
                "Anonymous would lend the credentials in a Secret to every caller".to_owned(),
            ));
        }
        Ok(config)
    }

    async fn ca_bundle(&self, bundle: &CaBundle) -> Result<Vec<u8>, Unresolved> {
        let key = bundle.key.as_deref().unwrap_or("ca.crt");
        match (&bundle.config_map_name, &bundle.secret_name) {
            (Some(name), _) => self.config_map(name, key).await,
            (None, Some(name)) => self.secret(name, [key]).await.map(|[pem]| pem),
            (None, None) => Err(invalid("caBundle")("it names nothing".to_owned())),
        }
    }

    async fn credentials(&self, given: &Authentication) -> Result<Credentials, Unresolved> {
        if let Some(kerberos) = &given.kerberos {
            let [keytab] = self.secret(&kerberos.secret_name, ["keytab"]).await?;
            let mut identity =
                kerberos::Identity::from_keytab(&keytab, kerberos.principal.as_deref())
                    .map_err(invalid("authentication.kerberos"))?;
            identity.kdcs.clone_from(&kerberos.kdcs);
            identity.service_principal.clone_from(&kerberos.service_principal);
            return Ok(Credentials::Kerberos(identity));
        }
        if let Some(basic) = &given.basic {
            let values = self.secret(&basic.secret_name, ["username", "password"]).await?;
            // A Secret made from a file usually ends in a newline.
            let [username, password] = values.map(|bytes| {
                String::from_utf8_lossy(&bytes).trim_end_matches(['\r', '\n']).to_owned()
            });
            return Ok(Credentials::Basic { username, password });
        }
        Ok((given.user_name.clone()).map_or(Credentials::None, Credentials::UserName))
    }

    async fn config_map(&self, name: &str, key: &str) -> Result<Vec<u8>, Unresolved> {
        let what = format!("ConfigMap {}/{name}", self.namespace);
        let api = Api::<Lenient<ConfigMap>>::namespaced(self.client.clone(), &self.namespace);
        let map = found(&what, api.get_opt(name).await)?;
        let text = map.data.and_then(|mut data| data.remove(key));
        (text.map(String::into_bytes))
            .or_else(|| Some(map.binary_data?.remove(key)?.0))
            .ok_or_else(|| no_key(&what, key))
    }

    async fn secret<const N: usize>(
        &self,
        name: &str,
        keys: [&str; N],
    ) -> Result<[Vec<u8>; N], Unresolved> {
        let what = format!("Secret {}/{name}", self.namespace);
        let api = Api::<Lenient<Secret>>::namespaced(self.client.clone(), &self.namespace);
        let mut data = found(&what, api.get_opt(name).await)?.data.unwrap_or_default();
        match keys.iter().find(|key| !data.contains_key(**key)) {
            Some(key) => Err(no_key(&what, key)),
            None => Ok(keys.map(|key| data.remove(key).unwrap_or_default().0)),
        }
    }
}

fn found<T>(what: &str, answer: kube::Result<Option<Lenient<T>>>) -> Result<T, Unresolved> {
    answer
        .and_then(|found| Ok(found.map(Lenient::into_result).transpose()?))
        .map_err(|error| {
            Unresolved::Unreadable(format!("cannot read {what}: {}", root_cause(&error)))
        })?
        .ok_or_else(|| Unresolved::Missing(format!("{what} does not exist")))
}

fn no_key(what: &str, key: &str) -> Unresolved {
    Unresolved::Missing(format!("{what} has no key {:?}", excerpt(key)))
}
