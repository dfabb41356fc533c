//! Reads the TOML files that people write, with errors that name the file and the line.

use serde::{Deserialize, de::DeserializeOwned};
use std::{fmt::Display, io::Read};
use toml::Spanned;

const MAX_BYTES: usize = 1 << 20;
/// The version of the format of contracts, rules and project files. A file without `format` has it too.
pub const FORMAT: i64 = 1;

/// What is wrong with a file: `rules.toml:3: unknown name ...`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TomlError(String);

impl TomlError {
    /// A fault of the file as a whole.
    pub fn of(name: &str, problem: impl Display) -> Self {
        Self(format!("{name}: {problem}"))
    }
}

pub struct TomlFile {
    name: String,
    text: String,
    /// The offset of each line break.
    breaks: Vec<usize>,
}

impl TomlFile {
    /// `name` is for messages.
    pub fn read(name: &str, file: impl Read) -> Result<Self, TomlError> {
        let mut bytes = Vec::new();
        file.take(MAX_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .map_err(|cause| TomlError::of(name, cause))?;
        if bytes.len() > MAX_BYTES {
            return Err(TomlError::of(name, "larger than the limit of 1 MiB for a TOML file"));
        }
        let text =
            String::from_utf8(bytes).map_err(|_| TomlError::of(name, "not UTF-8 text; save it as UTF-8"))?;
        let breaks = text.match_indices('\n').map(|(at, _)| at).collect();
        Ok(Self { name: name.into(), text, breaks })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Refuses a file of another format. Call this first, since a later format may have keys that this one
    /// refuses. `kind` is what such files are called, in the plural.
    pub fn check_format(&self, kind: &str) -> Result<(), TomlError> {
        #[derive(Deserialize)]
        struct Header {
            format: Option<Spanned<i64>>,
        }
        match self.parse::<Header>()?.format {
            Some(format) if *format.get_ref() != FORMAT => {
                Err(self.error(&format, format!("this version reads {kind} of format {FORMAT} only")))
            }
            _ => Ok(()),
        }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, TomlError> {
        toml::from_str(&self.text)
            .map_err(|error| self.error_at(error.span().map_or(0, |span| span.start), error.message()))
    }

    /// The line on which a value starts, counted from 1.
    pub fn line<T>(&self, value: &Spanned<T>) -> usize {
        self.line_at(value.span().start)
    }

    pub fn error<T>(&self, value: &Spanned<T>, problem: impl Display) -> TomlError {
        self.error_at(value.span().start, problem)
    }

    fn line_at(&self, offset: usize) -> usize {
        self.breaks.partition_point(|&end| end < offset) + 1
    }

    fn error_at(&self, offset: usize, problem: impl Display) -> TomlError {
        TomlError(format!("{}:{}: {problem}", self.name, self.line_at(offset)))
    }
}
