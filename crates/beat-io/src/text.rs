//! Whole files as bytes, text or JSON, within a limit of size.

use std::{borrow::Cow, fs::File, io::Read, path::Path};

use serde::de::DeserializeOwned;

use crate::{Error, Result, error::refuse};

/// Up to here a file is read without asking for its size, which takes as long as the reading.
const SMALL_FILE: usize = 8192;

/// The bytes of a file, or of standard input for `-`. Refuses more than `limit_mib`.
pub fn read_bytes(path: impl AsRef<Path>, limit_mib: u64) -> Result<Vec<u8>> {
    crate::error::naming(path.as_ref(), |path| read_within(path, limit_mib))
}

fn read_within(path: &Path, limit_mib: u64) -> Result<Vec<u8>> {
    let limit = limit_mib.min(1 << 40) << 20;
    let too_large = || {
        refuse(format!(
            "is over the limit of {limit_mib} MiB for its kind; split it"
        ))
    };
    let mut bytes = Vec::with_capacity(SMALL_FILE);
    if crate::is_standard_input(path) {
        std::io::stdin().take(limit + 1).read_to_end(&mut bytes)?;
    } else {
        let file = File::open(path)?;
        if (&file).take(SMALL_FILE as u64).read_to_end(&mut bytes)? == SMALL_FILE {
            let size = file.metadata()?.len();
            if size > limit {
                return too_large();
            }
            bytes.reserve(size as usize);
            file.take(limit).read_to_end(&mut bytes)?;
        }
    }
    if bytes.len() as u64 > limit {
        too_large()
    } else {
        Ok(bytes)
    }
}

/// Text in UTF-8, or in UTF-16 with a byte-order mark.
///
/// Only numbers and ASCII names are ever read, so titles in a legacy encoding do no harm.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return refuse("is not text in UTF-8 or marked UTF-16; save it as plain UTF-8 text or CSV");
    }
    Ok(text)
}

/// Parses JSON, nested at most 128 deep. The bare `NaN` and `Infinity` that Python writes are null.
pub(crate) fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(&with_nulls(unfenced(text)))
        .map_err(|error| Error::Content(format!("is not the JSON expected: {error}")))
}

/// Text without a first line of comment, or the code fence that it was copied with.
pub(crate) fn unfenced(text: &str) -> &str {
    let text = text.trim();
    match text.split_once('\n') {
        Some((first, rest)) if first.starts_with("```") || first.starts_with("//") => {
            rest.trim_end_matches('`').trim()
        }
        _ => text,
    }
}

fn with_nulls(text: &str) -> Cow<'_, str> {
    const WORDS: [&str; 3] = ["NaN", "-Infinity", "Infinity"];
    if !WORDS.iter().any(|word| text.contains(word)) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len());
    let (mut rest, mut quoted, mut escaped) = (text, false, false);
    while let Some(next) = rest.chars().next() {
        if let Some(after) = WORDS
            .iter()
            .find_map(|word| rest.strip_prefix(word))
            .filter(|_| !quoted)
        {
            out.push_str("null");
            rest = after;
            continue;
        }
        quoted ^= next == '"' && !escaped;
        escaped = next == '\\' && !escaped;
        out.push(next);
        rest = &rest[next.len_utf8()..];
    }
    out.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bare_nan_is_null_but_quoted_nan_stays() {
        let value: serde_json::Value = parse_json(r#"[NaN, "a \" NaN", -Infinity, -1]"#).unwrap();
        assert_eq!(value, serde_json::json!([null, "a \" NaN", null, -1]));
    }

    #[test]
    fn a_file_over_the_limit_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len((1 << 20) + 1).unwrap();
        assert!(
            read_bytes(file.path(), 1)
                .unwrap_err()
                .to_string()
                .contains("1 MiB")
        );
    }
}
