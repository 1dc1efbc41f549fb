//! Writing to the terminal.

use std::io::{self, Write};

use comfy_table::{Table, presets};
use serde::Serialize;

#[derive(clap::ValueEnum, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Format {
    #[default]
    Table,
    Json,
    Yaml,
}

impl Format {
    /// Prints `value`, or for people, the text that `table` makes.
    pub fn print(
        self,
        value: &impl Serialize,
        table: impl FnOnce() -> String,
    ) -> anyhow::Result<()> {
        Ok(print(&match self {
            Self::Table => table(),
            Self::Json => serde_json::to_string_pretty(value)? + "\n",
            Self::Yaml => yaml(value)?,
        })?)
    }
}

/// Unlike `print!`, it does not panic when the reader has gone.
pub(super) fn print(text: &str) -> io::Result<()> {
    io::stdout().lock().write_all(text.as_bytes())
}

pub(super) fn yaml(value: &impl Serialize) -> anyhow::Result<String> {
    Ok(serde_saphyr::to_string(value)?)
}

/// `text` with its control characters spelled out, so that it cannot steer a terminal.
pub(super) fn printable(text: &str) -> String {
    let spelled = |c: char| {
        if c.is_control() {
            c.escape_default().collect()
        } else {
            String::from(c)
        }
    };
    text.chars().map(spelled).collect()
}

/// Columns as kubectl sets them.
pub(super) fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| printable(&cell))));
    for column in table.column_iter_mut() {
        column.set_padding((0, 3));
    }
    table.trim_fmt() + "\n"
}
