//! Hadoop's XML configuration files, read as Hadoop reads them.
//!
//! Names are trimmed and values are not. An empty value is no value. The last value of a name wins,
//! unless an earlier one is final.

use std::collections::HashMap;

use encoding_rs::{Encoding, UTF_8};
use roxmltree::{Document, Node, ParsingOptions};

use super::error::excerpt;

/// Hadoop's own limit, which also ends a cycle.
const MAX_EXPANSIONS: usize = 20;
const MAX_VALUE_BYTES: usize = 64 << 10;
/// In all, which also ends a cycle.
const MAX_INCLUDES: usize = 64;

/// Gives the bytes of an XInclude, by its `href` joined to the directory of the file that has it.
pub(crate) type Include<'a> = &'a dyn Fn(&str) -> Result<Vec<u8>, String>;

#[derive(Debug)]
pub(crate) struct Property {
    pub name: String,
    pub value: Option<String>,
    /// Such as `line 12` or `teams.xml, line 12`.
    pub place: String,
    is_final: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Configuration {
    properties: Vec<Property>,
    /// For each name, which of `properties` holds its value.
    winners: HashMap<String, usize>,
    /// What a JVM would take from its system properties and, as `env.NAME`, its environment.
    pub variables: HashMap<String, String>,
    includes: usize,
}

impl Configuration {
    pub fn parse(bytes: &[u8], include: Include) -> Result<Self, String> {
        let mut configuration = Self::default();
        configuration.read("", bytes, include)?;
        Ok(configuration)
    }

    /// Every property in order, those without a value and those that another overrides included.
    pub fn properties(&self) -> &[Property] {
        &self.properties
    }

    /// The property that gives `name` its value.
    pub fn winner(&self, name: &str) -> Option<&Property> {
        self.properties.get(*self.winners.get(name)?)
    }

    /// The value with every `${name}` replaced, innermost first. An error reads on from the key.
    pub fn get(&self, key: &str) -> Result<Option<String>, String> {
        let Some(mut value) = self.raw(key).map(str::to_owned) else {
            return Ok(None);
        };
        for _ in 0..=MAX_EXPANSIONS {
            if value.len() > MAX_VALUE_BYTES {
                return Err(format!("is over {MAX_VALUE_BYTES} bytes"));
            }
            let Some((before, name, after)) = innermost_variable(&value) else {
                return Ok(Some(value));
            };
            value = format!("{before}{}{after}", self.variable(name)?);
        }
        Err(format!("refers to itself, or needs over {MAX_EXPANSIONS} expansions"))
    }

    fn raw(&self, name: &str) -> Option<&str> {
        self.winner(name)?.value.as_deref()
    }

    fn variable<'a>(&'a self, reference: &'a str) -> Result<&'a str, String> {
        let given = |name: &str| self.variables.get(name).map(String::as_str);
        let (value, otherwise) = if reference.starts_with("env.") {
            let value = match reference.split_once('-') {
                Some((name, default)) => given(name.trim_end_matches(':')).or(Some(default)),
                None => given(reference),
            };
            (value, "but the environment is not read")
        } else {
            (given(reference).or(self.raw(reference)), "which is not set")
        };
        value.ok_or_else(|| format!("uses ${{{}}}, {otherwise}", excerpt(reference)))
    }

    /// `file` is empty for the outermost.
    fn read(&mut self, file: &str, bytes: &[u8], include: Include) -> Result<(), String> {
        let (text, ..) = declared_encoding(bytes).unwrap_or(UTF_8).decode(bytes);
        let xml = text.trim_start();
        // Entities that the file defines itself work. External ones are never fetched.
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document = Document::parse_with_options(xml, options)
            .map_err(|error| format!("not well-formed XML: {}", excerpt(&error.to_string())))?;
        let root = document.root_element().tag_name().name();
        if root != "configuration" && (file.is_empty() || root != "property") {
            let root = excerpt(root);
            return Err(format!("the root element is <{root}>, not <configuration>"));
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
                "include" if self.follow(node, file, include)? => {}
                _ => pending.extend(node.children().rev()),
            }
        }
        Ok(())
    }

    /// False if the file cannot be had, and `node` has a fallback to take its place.
    fn follow(&mut self, node: Node, from: &str, include: Include) -> Result<bool, String> {
        self.includes += 1;
        if self.includes > MAX_INCLUDES {
            return Err(format!("over {MAX_INCLUDES} includes, or a cycle of them"));
        }
        let href = node.attribute("href").unwrap_or_default();
        let href = href.strip_prefix("file://").unwrap_or(href);
        let file = std::path::Path::new(from).with_file_name(href);
        let file = file.to_string_lossy();
        let outcome = match include(&file) {
            Err(_) if node.children().any(|n| n.tag_name().name() == "fallback") => {
                return Ok(false);
            }
            bytes => bytes.and_then(|bytes| self.read(&file, &bytes, include)),
        };
        match outcome {
            Err(why) if from.is_empty() => Err(format!("the XInclude of {}: {why}", excerpt(href))),
            outcome => outcome.map(|()| true),
        }
    }

    fn add(&mut self, node: Node, place: String) {
        let name = field(node, "name").unwrap_or_default().trim().to_owned();
        let value = field(node, "value").filter(|value| !value.is_empty());
        if value.is_some() && !self.winner(&name).is_some_and(|earlier| earlier.is_final) {
            self.winners.insert(name.clone(), self.properties.len());
        }
        self.properties.push(Property {
            is_final: field(node, "final").is_some_and(|text| text.trim() == "true"),
            name,
            value,
            place,
        });
    }
}

/// The encoding that `<?xml … encoding="…"?>` names. A byte-order mark outranks it.
fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let declaration = bytes.strip_prefix(b"<?xml")?.split(|b| *b == b'>').next()?;
    let mut quoted = declaration.split(|byte| b"\"'".contains(byte));
    // It was legible as ASCII, so it is not the UTF-16 that some editors leave it claiming.
    Some(Encoding::for_label(quoted.nth(3)?)?.output_encoding())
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
