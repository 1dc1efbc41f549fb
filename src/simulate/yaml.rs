//! YAML documents as kubectl reads them.
//!
//! The values are built from the parser's events. The YAML crate's serde layer cannot be made to
//! agree with kubectl on numbers and booleans, as it does not say whether a scalar was quoted.

use std::collections::HashMap;

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Parser, ScanError, StrInput, options};

use super::scalar::{self, ScalarError};

/// Of all that a file's anchors and aliases copy. The file itself may be of any size.
const MAX_COPIED_MIB: usize = 64;
/// About the memory that a value takes besides its text.
const VALUE_BYTES: usize = 64;
const MAX_DEPTH: usize = 128;

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub(super) struct YamlError {
    line: usize,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("{}, at column {}", .0.info(), .0.marker().col() + 1)]
    Syntax(Box<ScanError>),
    #[error(transparent)]
    Scalar(#[from] ScalarError),
    #[error("only a comment may follow --- on its line")]
    TextAfterSeparator,
    #[error("a key must be text, a number or a boolean")]
    BadKey,
    #[error("<< takes a map, or a list of maps")]
    BadMerge,
    #[error("an alias cannot stand inside its own anchor")]
    Cycle,
    #[error("aliases expand past the limit of {MAX_COPIED_MIB} MiB for one file")]
    TooManyCopies,
    #[error("values nest past the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("a value is missing")]
    MissingValue,
}

/// An empty document is null. `warn` is told of what kubectl drops in silence.
pub(super) fn documents(text: &str, warn: &dyn Fn(&str)) -> Result<Vec<Value>, YamlError> {
    let mut documents = Vec::new();
    let mut copied = 0;
    for Section { lines_before, text } in sections(text)? {
        let options = options! { block_scalar_eof_without_line_feed: true };
        let mut reader = DocumentReader {
            parser: Parser::new_from_str_with_options(text.trim_start_matches('\u{feff}'), options),
            lines_before,
            line: lines_before + 1,
            anchors: HashMap::new(),
            built: 0,
            copied,
            warn,
        };
        documents.push(reader.read().map_err(|problem| YamlError { line: reader.line, problem })?);
        copied = reader.copied;
    }
    Ok(documents)
}

struct Section<'a> {
    lines_before: usize,
    text: &'a str,
}

/// kubectl cuts a file at its `---` lines and parses each piece by itself, so each may open with a
/// byte-order mark. A `---` with nothing before it is left to the parser.
fn sections(text: &str) -> Result<Vec<Section<'_>>, YamlError> {
    let mut sections = Vec::new();
    let (mut start, mut end, mut lines_before) = (0, 0, 0);
    for (index, line) in text.split_inclusive('\n').enumerate() {
        if let Some(rest) = line.strip_prefix("---").map(str::trim) {
            if !rest.is_empty() && !rest.starts_with('#') {
                return Err(YamlError { line: index + 1, problem: Problem::TextAfterSeparator });
            }
            if start < end {
                sections.push(Section { lines_before, text: &text[start..end] });
                (start, lines_before) = (end + line.len(), index + 1);
            }
        }
        end += line.len();
    }
    sections.push(Section { lines_before, text: &text[start..] });
    Ok(sections)
}

struct DocumentReader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    lines_before: usize,
    /// In the file, of the last event.
    line: usize,
    anchors: HashMap<usize, Anchored>,
    /// The size of all values so far, in bytes.
    built: usize,
    /// The size of the file's copies so far, in bytes.
    copied: usize,
    warn: &'a dyn Fn(&str),
}

struct Anchored {
    value: Value,
    size: usize,
}

impl<'a> DocumentReader<'a> {
    fn read(&mut self) -> Result<Value, Problem> {
        let first = self.next_event()?;
        if first == Event::StreamEnd {
            return Ok(Value::Null);
        }
        let document = self.value(first, 0)?;
        if self.next_event()? != Event::StreamEnd {
            self.warn("no --- stands before this, so it is left out");
        }
        Ok(document)
    }

    /// The next that opens, closes or is a value.
    fn next_event(&mut self) -> Result<Event<'a>, Problem> {
        while let Some(parsed) = self.parser.next_event() {
            let (event, span) = parsed.map_err(|error| {
                self.line = self.lines_before + error.marker().line();
                Problem::Syntax(Box::new(error))
            })?;
            self.line = self.lines_before + span.start.line();
            if event.is_node() || matches!(event, Event::SequenceEnd | Event::MappingEnd) {
                return Ok(event);
            }
        }
        Ok(Event::StreamEnd)
    }

    /// The value that `first` begins.
    fn value(&mut self, first: Event<'a>, depth: usize) -> Result<Value, Problem> {
        if depth > MAX_DEPTH {
            return Err(Problem::TooDeep);
        }
        let (anchor, built_before) = (first.anchor_id(), self.built);
        self.built += VALUE_BYTES;
        let value = match first {
            Event::Scalar(text, style, _, tag) => {
                self.built += text.len();
                scalar::resolve(&text, style, tag.as_deref())?
            }
            Event::SequenceStart(..) => self.list(depth + 1)?.into(),
            Event::MappingStart(..) => self.map(depth + 1)?.into(),
            Event::Alias(anchor) => self.copy_of(anchor, depth)?,
            _ => return Err(Problem::MissingValue),
        };
        if let Some(anchor) = anchor {
            let size = self.built - built_before;
            self.count_copy(size)?;
            self.anchors.insert(anchor, Anchored { value: value.clone(), size });
        }
        Ok(value)
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Value>, Problem> {
        let mut items = Vec::new();
        loop {
            match self.next_event()? {
                Event::SequenceEnd => return Ok(items),
                first => items.push(self.value(first, depth)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Map<String, Value>, Problem> {
        let mut fields = Map::new();
        let mut has_merged = false;
        loop {
            let first = self.next_event()?;
            if first == Event::MappingEnd {
                return Ok(fields);
            }
            let is_merge = scalar::is_merge_key(&first);
            let key = key_text(self.value(first, depth)?)?;
            if fields.contains_key(&key) && !has_merged {
                self.warn(&format!("{key:?} is given again, and the last one counts"));
            }
            let first = self.next_event()?;
            let value = self.value(first, depth)?;
            if is_merge {
                merge(&mut fields, value)?;
                has_merged = true;
            } else {
                fields.insert(key, value);
            }
        }
    }

    fn copy_of(&mut self, anchor: usize, depth: usize) -> Result<Value, Problem> {
        let size = self.anchors.get(&anchor).ok_or(Problem::Cycle)?.size;
        self.count_copy(size)?;
        self.built += size;
        let value = &self.anchors[&anchor].value;
        if depth + depth_of(value) > MAX_DEPTH {
            return Err(Problem::TooDeep);
        }
        Ok(value.clone())
    }

    fn count_copy(&mut self, size: usize) -> Result<(), Problem> {
        self.copied += size;
        if self.copied > MAX_COPIED_MIB << 20 {
            return Err(Problem::TooManyCopies);
        }
        Ok(())
    }

    fn warn(&self, message: &str) {
        (self.warn)(&format!("line {}: {message}", self.line));
    }
}

fn depth_of(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth_of).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth_of).max().unwrap_or(0),
        _ => 0,
    }
}

fn key_text(key: Value) -> Result<String, Problem> {
    match key {
        Value::String(text) => Ok(text),
        Value::Bool(truth) => Ok(truth.to_string()),
        Value::Number(number) => Ok(number.to_string().trim_end_matches(".0").to_owned()),
        Value::Null | Value::Array(_) | Value::Object(_) => Err(Problem::BadKey),
    }
}

/// Against YAML's own rule, kubectl lets merged fields replace those that stand before the `<<`.
fn merge(fields: &mut Map<String, Value>, merged: Value) -> Result<(), Problem> {
    let maps = match merged {
        Value::Array(maps) => maps,
        map => vec![map],
    };
    for map in maps.into_iter().rev() {
        let Value::Object(map) = map else { return Err(Problem::BadMerge) };
        fields.extend(map);
    }
    Ok(())
}
