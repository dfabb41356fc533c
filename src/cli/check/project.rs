//! `onnx-shapes.toml`: the models of a project, each with what `check` is to ask of it.

use crate::{
    analysis::gate::Question,
    api::{Options, Setting, targets},
    base::toml_file::{TomlError, TomlFile},
};
use anyhow::{Context, Result};
use itertools::Itertools;
use serde::Deserialize;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};
use toml::{Spanned, Value};

pub const NAME: &str = "onnx-shapes.toml";

/// Models, and what is asked of them. A command line gives one too.
#[derive(Clone, Default)]
pub struct Group {
    pub models: Vec<PathBuf>,
    pub options: Options,
    pub contract: Option<PathBuf>,
    /// Names, or paths from the current folder.
    pub targets: Vec<String>,
    pub questions: Vec<Question>,
    pub scan_weights: bool,
    pub complete: bool,
    pub deny_warnings: bool,
    /// What an error calls it, unless it is the command line.
    pub place: Option<String>,
}

pub struct Project {
    /// What holds for all entries. It has no models.
    pub shared: Group,
    pub entries: Vec<Group>,
}

type Table = BTreeMap<Spanned<String>, Value>;

/// The top of the file, or one of its `[[models]]`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Section {
    format: Option<Spanned<i64>>,
    #[serde(alias = "model")]
    models: Vec<Spanned<Section>>,
    path: Option<Spanned<Value>>,
    #[serde(alias = "dim", alias = "dims")]
    sizes: Table,
    #[serde(alias = "shape")]
    shapes: Table,
    #[serde(alias = "value")]
    values: Table,
    contract: Option<Spanned<String>>,
    #[serde(alias = "target")]
    targets: Option<Spanned<Value>>,
    independent: Option<Spanned<String>>,
    padding: Option<Spanned<String>>,
    mask: Option<Spanned<String>>,
    rules: Option<Spanned<Value>>,
    allow: Option<Spanned<Value>>,
    deny: Option<Spanned<Value>>,
    #[serde(alias = "scan-weights")]
    scan_weights: bool,
    complete: bool,
    #[serde(alias = "deny-warnings")]
    deny_warnings: bool,
    #[serde(alias = "ignore-declared")]
    ignore_declared: bool,
}

struct Reader<'a> {
    file: TomlFile,
    /// Paths in the file start here.
    folder: &'a Path,
}

impl Project {
    /// The nearest project file, in the current folder or above it.
    pub fn find() -> Result<PathBuf> {
        let depth = std::env::current_dir().context("the current folder")?.ancestors().count();
        let mut paths = (0..depth).map(|up| std::iter::repeat_n("..", up).chain([NAME]).collect::<PathBuf>());
        paths
            .find(|path| path.exists())
            .with_context(|| format!("no MODEL is given, and there is no {NAME} in this folder or above it"))
    }

    pub fn read(path: &Path) -> Result<Self, TomlError> {
        let file = TomlFile::open(path)?;
        file.check_format("project files")?;
        let top: Section = file.parse()?;
        if let Some(path) = &top.path {
            return Err(file.error(path, "`path` belongs under a line `[[models]]`"));
        } else if top.models.is_empty() {
            return Err(TomlError::of(file.name(), "no model is listed; add `[[models]]` with a `path`"));
        }
        let reader = Reader { file, folder: path.parent().unwrap_or(Path::new("")) };
        let entries = top.models.iter().map(|entry| reader.entry(entry)).try_collect()?;
        Ok(Self { shared: reader.group(&top, reader.file.name().into())?, entries })
    }
}

impl Reader<'_> {
    fn place<T>(&self, value: &Spanned<T>) -> String {
        format!("{}:{}", self.file.name(), self.file.line(value))
    }

    fn entry(&self, entry: &Spanned<Section>) -> Result<Group, TomlError> {
        let section = entry.get_ref();
        let Some(path) = &section.path else {
            return Err(self.file.error(entry, "this model has no `path`"));
        };
        if section.format.is_some() || !section.models.is_empty() {
            return Err(self.file.error(entry, "`format` and `models` belong at the top of the file"));
        }
        let mut models = Vec::new();
        for text in self.texts(Some(path))? {
            self.path("path", path, text)?;
            models.extend(self.files(text).map_err(|problem| self.file.error(path, problem))?);
        }
        if models.is_empty() {
            return Err(self.file.error(path, "no model is listed"));
        }
        Ok(Group { models, ..self.group(section, self.place(entry))? })
    }

    /// A pattern that matches nothing would turn a check off unnoticed.
    fn files(&self, text: &str) -> Result<Vec<PathBuf>, String> {
        let literal = self.folder.join(text);
        if literal.exists() || !text.contains('*') {
            // A file called `-` is not standard input.
            return Ok(vec![if literal == Path::new("-") { Path::new(".").join(text) } else { literal }]);
        }
        let pattern = Path::new(&glob::Pattern::escape(&self.folder.to_string_lossy())).join(text);
        let found =
            glob::glob(&pattern.to_string_lossy()).map_err(|error| format!("in `{text}`: {error}"))?;
        let found: Vec<PathBuf> = found.try_collect().map_err(|error| error.to_string())?;
        if found.is_empty() { Err(format!("no file matches `{text}`")) } else { Ok(found) }
    }

    fn group(&self, section: &Section, place: String) -> Result<Group, TomlError> {
        let codes = |list: &Option<Spanned<Value>>| -> Result<_, TomlError> {
            let setting = |code: &str| Some(Setting::at(self.place(list.as_ref()?), code.into()));
            Ok(self.texts(list.as_ref())?.into_iter().filter_map(setting).collect_vec())
        };
        let mut rules = Vec::new();
        if let Some(value) = &section.rules {
            for text in self.texts(Some(value))? {
                rules.push(self.path("rules", value, text)?);
            }
        }
        let options = Options {
            verbose: false,
            dims: self.settings(&section.sizes)?,
            shapes: self.settings(&section.shapes)?,
            values: self.settings(&section.values)?,
            rules,
            allowed: codes(&section.allow)?,
            denied: codes(&section.deny)?,
            ignore_declared: section.ignore_declared,
        };
        let contract =
            section.contract.as_ref().map(|x| self.path("contract", x, x.get_ref())).transpose()?;
        let &Section { scan_weights, complete, deny_warnings, .. } = section;
        let targets = section.targets.as_ref().map_or(Ok(Vec::new()), |value| self.targets(value))?;
        let questions = Question::read(&self.file, [&section.independent, &section.padding, &section.mask])?;
        Ok(Group {
            models: Vec::new(),
            questions: questions.into_iter().map(|(question, _)| question).collect(),
            options,
            contract,
            targets,
            scan_weights,
            complete,
            deny_warnings,
            place: Some(place),
        })
    }

    fn targets(&self, value: &Spanned<Value>) -> Result<Vec<String>, TomlError> {
        let mut all = Vec::new();
        for text in self.texts(Some(value))? {
            if targets::is_path(text) {
                all.push(self.folder.join(text).to_string_lossy().into_owned());
            } else {
                targets::read_profile(text).map_err(|error| self.file.error(value, error))?;
                all.push(text.into());
            }
        }
        Ok(all)
    }

    /// An empty path would name the project's folder.
    fn path<T>(&self, key: &str, value: &Spanned<T>, text: &str) -> Result<PathBuf, TomlError> {
        if text.trim().is_empty() {
            return Err(self
                .file
                .error(value, format!("`{key}` is empty; give a file's path, or remove the key")));
        }
        Ok(self.folder.join(text))
    }

    /// One text, or a list of them.
    fn texts<'v>(&self, value: Option<&'v Spanned<Value>>) -> Result<Vec<&'v str>, TomlError> {
        let Some(value) = value else { return Ok(Vec::new()) };
        let items = value.get_ref().as_array().map_or(std::slice::from_ref(value.get_ref()), Vec::as_slice);
        let texts: Option<Vec<_>> = items.iter().map(Value::as_str).collect();
        texts.ok_or_else(|| self.file.error(value, "expected a text in quotes, or a list of them"))
    }

    fn settings(&self, table: &Table) -> Result<Vec<Setting>, TomlError> {
        let setting = |(key, value): (&Spanned<String>, &Value)| match typed(value) {
            Some(text) => Ok(Setting::at(self.place(key), format!("{key}={text}"))),
            None => Err(self
                .file
                .error(key, "expected a text, a number or a list; a name with a dot in it needs quotes")),
        };
        table.iter().sorted_by_key(|(key, _)| key.span().start).map(setting).collect()
    }
}

/// A value as it would be typed after a flag.
fn typed(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Array(items) => {
            Some(format!("[{}]", items.iter().map(typed).collect::<Option<Vec<_>>>()?.join(", ")))
        }
        Value::Table(_) | Value::Datetime(_) => None,
        Value::Integer(_) | Value::Float(_) | Value::Boolean(_) => Some(value.to_string()),
    }
}
