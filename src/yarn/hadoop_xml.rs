//! Hadoop's XML configuration files, read as Hadoop reads them.
//!
//! Names are trimmed and values are not. An empty value is no value. The last value of a name wins,
//! unless an earlier one is final.

use std::{collections::HashMap, io};

use roxmltree::{Document, Node, ParsingOptions};

use super::text::excerpt;
use crate::api::text::{NotUtf8, decode_text};

/// Hadoop's own limit, which also ends a cycle.
const MAX_EXPANSIONS: usize = 20;
const MAX_VALUE_BYTES: usize = 64 << 10;
/// In all, which also ends a cycle.
const MAX_INCLUDES: usize = 64;

/// Gives the bytes of an XInclude, by its `href` joined to the directory of the file that has it.
pub(crate) type Include<'a> = &'a dyn Fn(&str) -> io::Result<Vec<u8>>;

/// Why a file cannot be read.
#[derive(Debug, thiserror::Error)]
pub(crate) enum XmlError {
    #[error(transparent)]
    Unreadable(io::Error),
    #[error(transparent)]
    NotUtf8(#[from] NotUtf8),
    #[error("not well-formed XML: {}", excerpt(&.0.to_string()))]
    Malformed(roxmltree::Error),
    #[error("the root element is <{0}>, not <configuration>")]
    WrongRoot(String),
    #[error("over {MAX_INCLUDES} includes, or a cycle of them")]
    TooManyIncludes,
    #[error("the XInclude of {file}: {cause}")]
    Include { file: String, cause: Box<XmlError> },
}

/// Why a property's value cannot be expanded. It reads on from the property's name.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ValueError {
    #[error("is over {MAX_VALUE_BYTES} bytes")]
    TooLong,
    #[error("refers to itself, or needs over {MAX_EXPANSIONS} expansions")]
    TooManyExpansions,
    #[error("uses ${{{0}}}, which is not set")]
    UnsetVariable(String),
    #[error("uses ${{{0}}}, but the environment is not read")]
    EnvironmentVariable(String),
}

#[derive(Debug)]
pub(crate) struct Property {
    pub name: String,
    pub value: Option<String>,
    /// Such as `line 12` or `teams.xml, line 12`.
    pub place: String,
    is_final: bool,
}

#[derive(Debug, Default)]
pub(crate) struct HadoopXml {
    properties: Vec<Property>,
    /// For each name, which of `properties` holds its value.
    effective: HashMap<String, usize>,
    /// What a JVM would take from its system properties and, as `env.NAME`, its environment.
    pub variables: HashMap<String, String>,
    includes: usize,
}

impl HadoopXml {
    pub fn parse(bytes: &[u8], include: Include) -> Result<Self, XmlError> {
        let mut configuration = Self::default();
        configuration.read("", bytes, include)?;
        Ok(configuration)
    }

    /// Lets a `${name}` that this file does not set come from `core-site.xml`. One that cannot be
    /// read is passed over, since most files need nothing from it.
    pub fn inherit(&mut self, core_site: &[u8]) {
        let core = Self::parse(core_site, &|_| Ok(b"<configuration/>".into())).unwrap_or_default();
        for name in core.effective.keys() {
            if let (None, Some(value)) = (self.raw(name), core.raw(name)) {
                self.variables.insert(name.clone(), value.into());
            }
        }
    }

    /// Every property in order, those without a value and those that another overrides included.
    pub fn properties(&self) -> &[Property] {
        &self.properties
    }

    /// The property that gives `name` its value.
    pub fn effective(&self, name: &str) -> Option<&Property> {
        self.properties.get(*self.effective.get(name)?)
    }

    /// The value with every `${name}` replaced, innermost first.
    pub fn get(&self, key: &str) -> Result<Option<String>, ValueError> {
        let Some(mut value) = self.raw(key).map(str::to_owned) else {
            return Ok(None);
        };
        for _ in 0..=MAX_EXPANSIONS {
            if value.len() > MAX_VALUE_BYTES {
                return Err(ValueError::TooLong);
            }
            let Some((before, name, after)) = innermost_variable(&value) else {
                return Ok(Some(value));
            };
            value = format!("{before}{}{after}", self.variable(name)?);
        }
        Err(ValueError::TooManyExpansions)
    }

    fn raw(&self, name: &str) -> Option<&str> {
        self.effective(name)?.value.as_deref()
    }

    fn variable<'a>(&'a self, reference: &'a str) -> Result<&'a str, ValueError> {
        let given = |name: &str| self.variables.get(name).map(String::as_str);
        if !reference.starts_with("env.") {
            let value = given(reference).or(self.raw(reference));
            return value.ok_or_else(|| ValueError::UnsetVariable(excerpt(reference)));
        }
        let value = match reference.split_once('-') {
            Some((name, default)) => given(name.trim_end_matches(':')).or(Some(default)),
            None => given(reference),
        };
        value.ok_or_else(|| ValueError::EnvironmentVariable(excerpt(reference)))
    }

    /// `file` is empty for the outermost.
    fn read(&mut self, file: &str, bytes: &[u8], include: Include) -> Result<(), XmlError> {
        let text = decode_text(bytes)?;
        let xml = text.trim_start();
        // Entities that the file defines itself work. External ones are never fetched.
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document = Document::parse_with_options(xml, options).map_err(XmlError::Malformed)?;
        let root = document.root_element().tag_name().name();
        if root != "configuration" && (file.is_empty() || root != "property") {
            return Err(XmlError::WrongRoot(excerpt(root)));
        }

        let skipped = text.len() - xml.len();
        let newlines: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        let mut pending = vec![document.root_element()];
        while let Some(node) = pending.pop() {
            match node.tag_name().name() {
                "property" => {
                    let line =
                        1 + newlines.partition_point(|at| *at < skipped + node.range().start);
                    let comma = if file.is_empty() { "" } else { ", " };
                    self.add(node, format!("{file}{comma}line {line}"));
                }
                "include" if self.read_include(node, file, include)? => {}
                _ => pending.extend(node.children().rev()),
            }
        }
        Ok(())
    }

    /// False if the file cannot be had, and `node` has a fallback to take its place.
    fn read_include(&mut self, node: Node, from: &str, include: Include) -> Result<bool, XmlError> {
        self.includes += 1;
        if self.includes > MAX_INCLUDES {
            return Err(XmlError::TooManyIncludes);
        }
        let href = node.attribute("href").unwrap_or_default();
        let href = href.strip_prefix("file://").unwrap_or(href);
        let file = std::path::Path::new(from).with_file_name(href);
        let file = file.to_string_lossy();
        let outcome = match include(&file) {
            Err(_) if node.children().any(|n| n.tag_name().name() == "fallback") => {
                return Ok(false);
            }
            Err(error) => Err(XmlError::Unreadable(error)),
            Ok(bytes) => self.read(&file, &bytes, include),
        };
        match outcome {
            Ok(()) => Ok(true),
            // The innermost file is the one to mend, so the files that include it are not named.
            Err(error @ XmlError::Include { .. }) => Err(error),
            Err(error) => Err(XmlError::Include { file: excerpt(&file), cause: error.into() }),
        }
    }

    fn add(&mut self, node: Node, place: String) {
        let name = field(node, "name").unwrap_or_default().trim().to_owned();
        let value = field(node, "value").filter(|value| !value.is_empty());
        if value.is_some() && !self.effective(&name).is_some_and(|earlier| earlier.is_final) {
            self.effective.insert(name.clone(), self.properties.len());
        }
        self.properties.push(Property {
            is_final: field(node, "final").is_some_and(|text| text.trim() == "true"),
            name,
            value,
            place,
        });
    }
}

fn innermost_variable(value: &str) -> Option<(&str, &str, &str)> {
    let first = value.find("${")?;
    let end = first + value[first..].find('}')?;
    let (before, name) = value[..end].rsplit_once("${")?;
    Some((before, name, &value[end + 1..]))
}

/// A property's field is a child element or, from Hadoop 2.8, an attribute.
fn field(property: Node, name: &str) -> Option<String> {
    match property.children().rfind(|child| child.has_tag_name(name)) {
        Some(child) => {
            let texts = child.children().filter(Node::is_text);
            Some(texts.filter_map(|text| text.text()).collect())
        }
        None => property.attribute(name).map(str::to_owned),
    }
}
