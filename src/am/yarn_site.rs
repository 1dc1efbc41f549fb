//! The endpoints that a `yarn-site.xml` names, found the way Hadoop finds them.

use std::collections::{HashMap, HashSet};

use reqwest::Url;
use roxmltree::{Document, Node, ParsingOptions};

use super::error::excerpt;
use super::parse_endpoint;

const RM: &str = "yarn.resourcemanager";
/// Hadoop's own limit, which also ends a cycle.
const MAX_EXPANSIONS: usize = 20;
const MAX_VALUE_BYTES: usize = 4096;

#[derive(Debug, PartialEq)]
pub(crate) struct Site {
    pub resource_managers: Vec<Url>,
    pub web_proxy: Option<Url>,
}

pub(crate) fn parse(bytes: &[u8]) -> Result<Site, String> {
    let (xml, _, _) = encoding_rs::UTF_8.decode(bytes);
    let properties = Properties::parse(xml.trim_start())?;
    let https = properties.get("yarn.http.policy")?;
    let (scheme, address_key, port) = match https {
        Some(policy) if policy.eq_ignore_ascii_case("HTTPS_ONLY") => {
            ("https", "webapp.https.address", 8090)
        }
        _ => ("http", "webapp.address", 8088),
    };

    let mut resource_managers = Vec::new();
    for suffix in properties.id_suffixes()? {
        let address_key = format!("{RM}.{address_key}{suffix}");
        let hostname_key = format!("{RM}.hostname{suffix}");
        let hostname = properties.get(&hostname_key)?;
        let hostname = hostname.filter(|host| host != "0.0.0.0");
        let (key, address) = match (properties.get(&address_key)?, hostname) {
            // An address that only says which port to listen on.
            (Some(address), Some(host)) if address.starts_with("0.0.0.0:") => {
                (&address_key, address.replacen("0.0.0.0", &host, 1))
            }
            (Some(address), _) => (&address_key, address),
            (None, Some(host)) => (&hostname_key, host),
            (None, None) => return Err(format!("neither {address_key} nor {hostname_key} is set")),
        };
        resource_managers.push(url(key, scheme, &address, port)?);
    }

    let proxy_key = "yarn.web-proxy.address";
    let web_proxy = properties.get(proxy_key)?;
    let web_proxy = web_proxy.map(|address| url(proxy_key, scheme, &address, 9099));
    Ok(Site {
        web_proxy: (web_proxy.transpose()?).filter(|proxy| !resource_managers.contains(proxy)),
        resource_managers,
    })
}

fn url(key: &str, scheme: &str, address: &str, default_port: u16) -> Result<Url, String> {
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    let url = if address.contains(':') && !address.ends_with(']') {
        format!("{scheme}://{address}")
    } else {
        format!("{scheme}://{address}:{default_port}")
    };
    parse_endpoint(&url).map_err(|why| format!("{key}: {why}"))
}

struct Properties(HashMap<String, String>);

impl Properties {
    fn parse(xml: &str) -> Result<Self, String> {
        // Entities that the file defines itself work. External ones are never fetched.
        let options = ParsingOptions {
            allow_dtd: true,
            ..ParsingOptions::default()
        };
        let document = Document::parse_with_options(xml, options)
            .map_err(|error| format!("not well-formed XML: {}", excerpt(&error.to_string())))?;
        if !document.root_element().has_tag_name("configuration") {
            return Err("the root element is not <configuration>".to_owned());
        }
        let (mut values, mut finals) = (HashMap::new(), HashSet::new());
        for node in document.descendants() {
            if node.tag_name().name() == "include" {
                return Err("XInclude is not followed; paste the included properties in".to_owned());
            }
            if node.has_tag_name("property")
                && let (Some(name), Some(value)) = (field(node, "name"), field(node, "value"))
                && !finals.contains(&name)
            {
                if field(node, "final").as_deref() == Some("true") {
                    finals.insert(name.clone());
                }
                values.insert(name, value);
            }
        }
        Ok(Self(values))
    }

    /// What follows each key: `.rm1` and so on with failover, else one empty suffix.
    fn id_suffixes(&self) -> Result<Vec<String>, String> {
        let enabled = self.get(&format!("{RM}.ha.enabled"))?;
        if !enabled.is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return Ok(vec![String::new()]);
        }
        let ids = self.get(&format!("{RM}.ha.rm-ids"))?.unwrap_or_default();
        let ids = ids.split([',', '\n']).map(str::trim);
        let suffixes: Vec<_> = (ids.filter(|id| !id.is_empty()))
            .map(|id| format!(".{}", excerpt(id)))
            .collect();
        if suffixes.is_empty() {
            return Err(format!(
                "{RM}.ha.enabled is true, but {RM}.ha.rm-ids is empty"
            ));
        }
        Ok(suffixes)
    }

    /// The value with every `${name}` replaced, innermost first.
    fn get(&self, key: &str) -> Result<Option<String>, String> {
        let Some(mut value) = self.0.get(key).cloned() else {
            return Ok(None);
        };
        for _ in 0..=MAX_EXPANSIONS {
            if value.len() > MAX_VALUE_BYTES {
                return Err(format!("{key} is over {MAX_VALUE_BYTES} bytes"));
            }
            let Some((before, name, after)) = innermost_variable(&value) else {
                return Ok(Some(value));
            };
            let refuse = |why| format!("{key} uses ${{{}}}, {why}", excerpt(name));
            if name.starts_with("env.") {
                return Err(refuse("but the environment is not read"));
            }
            let replacement = self.0.get(name).ok_or_else(|| refuse("which is not set"))?;
            value = format!("{before}{replacement}{after}");
        }
        Err(format!(
            "{key} refers to itself, or needs over {MAX_EXPANSIONS} expansions"
        ))
    }
}

fn innermost_variable(value: &str) -> Option<(&str, &str, &str)> {
    let first = value.find("${")?;
    let end = first + value[first..].find('}')?;
    let (before, name) = value[..end].rsplit_once("${")?;
    Some((before, name, &value[end + 1..]))
}

/// A property's field is a child element or, from Hadoop 2.8, an attribute. Blank means unset.
fn field(property: Node, name: &str) -> Option<String> {
    let text = match property.children().find(|child| child.has_tag_name(name)) {
        Some(child) => (child.children().filter(Node::is_text))
            .filter_map(|text| text.text())
            .collect(),
        None => property.attribute(name)?.to_owned(),
    };
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `@` stands for `yarn.resourcemanager.`.
    fn xml(properties: &[(&str, &str)]) -> String {
        let each = properties.iter().map(|(name, value)| {
            format!("<property><name>{name}</name><value>{value}</value></property>")
        });
        format!(
            "<configuration>{}</configuration>",
            each.collect::<String>()
        )
        .replace('@', "yarn.resourcemanager.")
    }

    fn endpoints(xml: impl AsRef<[u8]>) -> Result<String, String> {
        let urls = parse(xml.as_ref())?.resource_managers;
        Ok(urls.iter().map(Url::as_str).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn a_hostname_alone_is_enough() {
        assert_eq!(
            endpoints(xml(&[("@hostname", "rm")])).unwrap(),
            "http://rm:8088/"
        );
    }

    #[test]
    fn ha_ids_have_any_name_under_https_only() {
        let site = xml(&[
            ("yarn.http.policy", "HTTPS_ONLY"),
            ("@ha.enabled", " TRUE "),
            ("@ha.rm-ids", "rm41,\n  rm57,"),
            ("@webapp.address.rm41", "a:8088"),
            ("@webapp.https.address.rm41", "a:443"),
            ("@webapp.address.rm57", "b:8088"),
            ("@hostname.rm57", "b"),
        ]);
        assert_eq!(endpoints(site).unwrap(), "https://a/ https://b:8090/");
    }

    #[test]
    fn ha_keys_count_only_when_ha_is_on() {
        let site = xml(&[
            ("yarn.http.policy", "HTTP_AND_HTTPS"),
            ("@ha.rm-ids", "rm1"),
            ("@hostname.rm1", "a"),
            ("@hostname", "b"),
            ("@webapp.address", "0.0.0.0:9"),
        ]);
        assert_eq!(endpoints(site).unwrap(), "http://b:9/");
    }

    #[test]
    fn variables_expand_from_other_properties() {
        let site = xml(&[
            ("@webapp.address", "${@hostname}:${port.${tier}}"),
            ("@hostname", "${tier}.example.com"),
            ("tier", "prod"),
            ("port.prod", "18088"),
            ("unrelated", "${env.HOME}"),
        ]);
        assert_eq!(endpoints(site).unwrap(), "http://prod.example.com:18088/");
    }

    #[test]
    fn the_last_value_wins_unless_an_earlier_one_is_final() {
        let twice = xml(&[("@hostname", "a"), ("@hostname", "b<!-- was a -->2")]);
        assert_eq!(endpoints(&twice).unwrap(), "http://b2:8088/");
        let pinned = twice.replacen("</value>", "</value><final>true</final>", 1);
        assert_eq!(endpoints(pinned).unwrap(), "http://a:8088/");
    }

    #[test]
    fn a_web_proxy_counts_only_if_it_runs_apart() {
        let proxy = |address| {
            let site = xml(&[("@hostname", "rm"), ("yarn.web-proxy.address", address)]);
            parse(site.as_bytes()).unwrap().web_proxy.map(String::from)
        };
        assert_eq!(proxy("rm:20888").as_deref(), Some("http://rm:20888/"));
        assert_eq!(proxy("rm:8088"), None);
    }

    #[test]
    fn files_read_as_editors_save_them() {
        let site = format!(
            "\u{feff}\r\n<?xml version=\"1.0\"?>\r\n{}",
            xml(&[("@hostname", "rm")])
        );
        let utf16: Vec<_> = site.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(endpoints(site).unwrap(), "http://rm:8088/");
        assert_eq!(endpoints(utf16).unwrap(), "http://rm:8088/");
    }

    #[test]
    fn refusals_name_the_cause() {
        let include = r#"<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
            <xi:include href="more.xml"/></configuration>"#;
        let entity = r#"<!DOCTYPE c [<!ENTITY host SYSTEM "host.txt">]>"#;
        for (site, cause) in [
            (xml(&[]), "neither yarn.resourcemanager.webapp.address nor"),
            (xml(&[("@hostname", "0.0.0.0")]), "neither"),
            (xml(&[("@ha.enabled", "true")]), "ha.rm-ids is empty"),
            (
                xml(&[("@hostname", "${env.HOST}")]),
                "environment is not read",
            ),
            (
                xml(&[("@hostname", "${gone}")]),
                "${gone}, which is not set",
            ),
            (xml(&[("@hostname", "${@hostname}")]), "refers to itself"),
            (
                xml(&[("@webapp.address", "rm:web")]),
                "webapp.address: \"http://rm:web\"",
            ),
            (include.to_owned(), "XInclude"),
            (
                entity.to_owned() + &xml(&[("@hostname", "&host;")]),
                "entity",
            ),
            ("<html/>".to_owned(), "<configuration>"),
        ] {
            let error = endpoints(site).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
