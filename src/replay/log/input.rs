//! The text of a log, from a file or standard input, plain or gzipped.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use anyhow::{Context, ensure};
use flate2::read::MultiGzDecoder;

use crate::replay::limits;

const STANDARD_INPUT: &str = "-";
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// What to call the log in a message.
pub(super) fn name(path: &Path) -> String {
    if path == STANDARD_INPUT { "standard input".into() } else { path.display().to_string() }
}

pub(super) fn read(path: &Path) -> anyhow::Result<String> {
    if path == STANDARD_INPUT {
        text(io::stdin().lock(), limits::BYTES)
    } else {
        text(File::open(path)?, limits::BYTES)
    }
}

fn text(source: impl Read, max_bytes: usize) -> anyhow::Result<String> {
    let mut bytes = read_at_most(source, max_bytes)?;
    if bytes.starts_with(&GZIP_MAGIC) {
        bytes = read_at_most(MultiGzDecoder::new(&*bytes), max_bytes).context("as gzip")?;
    }
    // Every field that is read is ASCII, so a job's name in another encoding does no harm.
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn read_at_most(source: impl Read, max_bytes: usize) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(max_bytes as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= max_bytes,
        "it holds more than {} MiB; export a shorter time, or fewer columns",
        max_bytes >> 20
    );
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::{Compression, write::GzEncoder};

    use super::*;

    #[test]
    fn reading_stops_at_the_limit_before_and_after_unzipping() {
        let endless = text(io::repeat(b'\n'), 1 << 20).unwrap_err();
        assert!(endless.to_string().contains("more than 1 MiB"), "{endless}");

        let mut member = GzEncoder::new(Vec::new(), Compression::fast());
        member.write_all(&vec![b'\n'; 1 << 18]).unwrap();
        let member = member.finish().unwrap();
        assert_eq!(text(&*member.repeat(4), 1 << 20).unwrap().len(), 1 << 20);
        let unzipped = text(&*member.repeat(100), 1 << 20).unwrap_err();
        assert!(format!("{unzipped:#}").starts_with("as gzip: it holds more than 1 MiB"));
    }
}
