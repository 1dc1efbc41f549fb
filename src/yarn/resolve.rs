//! From a YarnCluster's spec, and the ConfigMaps and Secrets that it names, to a [`Config`].

use std::{collections::BTreeMap, time::Duration};

use k8s_openapi::{
    ByteString,
    api::core::v1::{ConfigMap, Secret},
};
use kube::{Api, Client};

use super::{
    Config, Credentials,
    connection::UrlError,
    kerberos::{self, FileError},
    parse_endpoint,
    proxy::{AllowedPaths, PatternError},
    text::{excerpt, root_cause},
    yarn_site::{self, SiteError},
};
use crate::api::{
    Lenient,
    yarn_cluster::{Access, Authentication, CaBundle, YarnClusterSpec},
};

/// In each variant, `object` is such as `Secret laycan-system/keytab`.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ResolveError {
    #[error(transparent)]
    Invalid(#[from] SpecError),
    #[error("{object} does not exist")]
    NoObject { object: String },
    #[error("{object} has no key {key:?}")]
    NoKey { object: String, key: String },
    /// The API server failed, which says nothing about the spec.
    #[error("cannot read {object}: {cause}")]
    ApiServer { object: String, cause: String },
    #[error("the API server did not answer in time")]
    Timeout,
}

/// What is wrong with a spec, or with the contents of an object that it names.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SpecError {
    #[error("spec.yarnSite: {0}")]
    YarnSite(SiteError),
    #[error("spec.resourceManagers: {0}")]
    ResourceManager(UrlError),
    #[error("spec.proxy.url: {0}")]
    ProxyUrl(UrlError),
    #[error("spec.proxy.allowedPaths: {0}")]
    AllowedPath(PatternError),
    #[error("spec.access: Anonymous would lend the credentials in a Secret to every caller")]
    AnonymousWithSecret,
    #[error("spec.caBundle: it names nothing")]
    NoCaBundle,
    #[error("spec.authentication.kerberos: {0}")]
    Keytab(FileError),
    #[error("spec.authentication.basic: the {key} in Secret {secret} is not UTF-8 text")]
    NotUtf8 { secret: String, key: &'static str },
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

    pub async fn config(&self, spec: &YarnClusterSpec) -> Result<Config, ResolveError> {
        let proxy = spec.proxy.clone().unwrap_or_default();
        let page_timeout =
            proxy.timeout_seconds.map(|it| Duration::from_secs(it.unsigned_abs().into()));
        let mut config =
            Config { rest_prefix: spec.rest_prefix.clone(), page_timeout, ..Config::default() };
        if let Some(file) = &spec.yarn_site {
            let key = file.key.as_deref().unwrap_or("yarn-site.xml");
            let files = self.config_map(&file.config_map_name).await?;
            let core_site = files.get("core-site.xml").unwrap_or_default();
            let site = yarn_site::parse(files.get(key)?, core_site).map_err(SpecError::YarnSite)?;
            config.resource_managers = site.resource_managers;
            config.web_proxy = site.web_proxy;
        }
        for url in spec.resource_managers.iter().flatten() {
            let url = parse_endpoint(url).map_err(SpecError::ResourceManager)?;
            config.resource_managers.push(url);
        }
        if let Some(url) = &proxy.url {
            config.web_proxy = Some(parse_endpoint(url).map_err(SpecError::ProxyUrl)?);
        }
        if let Some(paths) = proxy.allowed_paths {
            config.allowed_paths = AllowedPaths::new(paths).map_err(SpecError::AllowedPath)?;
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
            return Err(SpecError::AnonymousWithSecret.into());
        }
        Ok(config)
    }

    async fn ca_bundle(&self, bundle: &CaBundle) -> Result<Vec<u8>, ResolveError> {
        let key = bundle.key.as_deref().unwrap_or("ca.crt");
        match (&bundle.config_map_name, &bundle.secret_name) {
            (Some(name), _) => Ok(self.config_map(name).await?.get(key)?.into()),
            (None, Some(name)) => Ok(self.secret(name).await?.get(key)?.into()),
            (None, None) => Err(SpecError::NoCaBundle.into()),
        }
    }

    async fn credentials(&self, given: &Authentication) -> Result<Credentials, ResolveError> {
        if let Some(kerberos) = &given.kerberos {
            let secret = self.secret(&kerberos.secret_name).await?;
            let mut identity = kerberos::Identity::from_keytab(
                secret.get("keytab")?,
                kerberos.principal.as_deref(),
            )
            .map_err(SpecError::Keytab)?;
            identity.kdcs.clone_from(&kerberos.kdcs);
            identity.service_principal.clone_from(&kerberos.service_principal);
            return Ok(Credentials::Kerberos(identity));
        }
        if let Some(basic) = &given.basic {
            let secret = &basic.secret_name;
            let files = self.secret(secret).await?;
            return Ok(Credentials::Basic {
                username: secret_text(secret, "username", files.get("username")?)?,
                password: secret_text(secret, "password", files.get("password")?)?,
            });
        }
        Ok((given.user_name.clone()).map_or(Credentials::None, Credentials::UserName))
    }

    async fn config_map(&self, name: &str) -> Result<Files, ResolveError> {
        let object = format!("ConfigMap {}/{name}", self.namespace);
        let api = Api::<Lenient<ConfigMap>>::namespaced(self.client.clone(), &self.namespace);
        let map = found(&object, api.get_opt(name).await)?;
        let mut data = map.binary_data.unwrap_or_default();
        data.extend(
            map.data.into_iter().flatten().map(|(key, text)| (key, ByteString(text.into()))),
        );
        Ok(Files { object, data })
    }

    async fn secret(&self, name: &str) -> Result<Files, ResolveError> {
        let object = format!("Secret {}/{name}", self.namespace);
        let api = Api::<Lenient<Secret>>::namespaced(self.client.clone(), &self.namespace);
        let data = found(&object, api.get_opt(name).await)?.data.unwrap_or_default();
        Ok(Files { object, data })
    }
}

/// The contents of a ConfigMap or a Secret.
struct Files {
    object: String,
    data: BTreeMap<String, ByteString>,
}

impl Files {
    fn get(&self, key: &str) -> Result<&[u8], ResolveError> {
        let missing = || ResolveError::NoKey { object: self.object.clone(), key: excerpt(key) };
        Ok(&self.data.get(key).ok_or_else(missing)?.0)
    }
}

fn secret_text(secret: &str, key: &'static str, value: &[u8]) -> Result<String, SpecError> {
    let text =
        str::from_utf8(value).map_err(|_| SpecError::NotUtf8 { secret: secret.to_owned(), key })?;
    // A Secret made from a file usually ends in a newline.
    Ok(text.trim_end_matches(['\r', '\n']).to_owned())
}

fn found<T>(object: &str, answer: kube::Result<Option<Lenient<T>>>) -> Result<T, ResolveError> {
    let object = object.to_owned();
    match answer.and_then(|found| Ok(found.map(Lenient::into_result).transpose()?)) {
        Ok(Some(found)) => Ok(found),
        Ok(None) => Err(ResolveError::NoObject { object }),
        Err(error) => Err(ResolveError::ApiServer { object, cause: root_cause(&error) }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_taken_as_it_is_or_refused() {
        assert_eq!(secret_text("knox", "password", "José\r\n".as_bytes()).unwrap(), "José");
        let error = secret_text("knox", "password", b"Jos\xe9").unwrap_err().to_string();
        assert!(error.ends_with("the password in Secret knox is not UTF-8 text"), "{error}");
    }
}
