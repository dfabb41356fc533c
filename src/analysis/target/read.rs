//! Reads a profile, with errors that name the line.

use super::{
    built_in,
    condition::{Condition, Defaults, Subject},
    profile::{Entry, Folding, Layer, Loader, Pattern, Profile, Rule, Source, Sources},
};
use crate::{
    base::toml_file::{TomlError, TomlFile},
    infer::Options,
    model::AttributeValue,
    symbolic::Interval,
};
use itertools::Itertools;
use serde::Deserialize;
use std::{collections::BTreeMap, sync::Arc};
use toml::{Spanned, Value};

type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(rename = "format")]
    _format: i64,
    name: Text,
    #[serde(default)]
    title: String,
    extends: Option<Text>,
    source: Text,
    sources: BTreeMap<String, Source>,
    loader: Option<Loader>,
    fallback: Option<bool>,
    static_shapes: Option<bool>,
    folds: Option<Folding>,
    fuses: Option<Vec<Pattern>>,
    fails_on: Option<Vec<Pattern>>,
    ir_versions: Option<Text>,
    #[serde(default)]
    opsets: BTreeMap<String, Text>,
    #[serde(default)]
    limits: Vec<WrittenLimit>,
    #[serde(default)]
    ops: BTreeMap<Text, Vec<WrittenEntry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenLimit {
    requires: Vec<Text>,
    source: Option<Text>,
    hint: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { opsets = \"13..\", requires = [] }")]
struct WrittenEntry {
    opsets: Option<Text>,
    requires: Vec<Text>,
    tested: Vec<Text>,
    defaults: BTreeMap<String, Spanned<Value>>,
    source: Option<Text>,
    hint: Option<String>,
}

struct Reader<'a> {
    file: &'a TomlFile,
    sources: &'a Sources,
    source: &'a Arc<Source>,
}

impl Profile {
    pub fn parse(file: &TomlFile) -> Result<Self, TomlError> {
        file.check_format("profiles")?;
        profile(file, &[])
    }
}

/// `lines` are the `[ops]` of a built-in profile and of those that it extends.
pub(super) fn profile(file: &TomlFile, lines: &[&'static str]) -> Result<Profile, TomlError> {
    let document: Document = file.parse()?;
    if document.name.get_ref().trim().is_empty() {
        return Err(file.error(&document.name, "`name` is empty"));
    }
    let base = match &document.extends {
        Some(name) if lines.is_empty() => {
            Some(built_in(name.get_ref()).map_err(|error| file.error(name, error))?)
        }
        _ => None,
    };
    let base = base.as_ref();
    let sources: Sources = document.sources.into_iter().map(|(name, source)| (name, source.into())).collect();
    let source = named_source(file, &sources, &document.source)?;
    let reader = Reader { file, sources: &sources, source: &source };

    let mut opsets = base.map(|base| base.opsets.clone()).unwrap_or_default();
    for (domain, range) in &document.opsets {
        opsets.insert(if domain == "ai.onnx" { String::new() } else { domain.clone() }, reader.range(range)?);
    }
    let mut limits = base.map(|base| base.limits.clone()).unwrap_or_default();
    for limit in &document.limits {
        limits.extend(reader.rules(&limit.requires, Subject::Tensor, &limit.source, &limit.hint)?);
    }
    let own = document.ops.iter().map(|(key, entries)| Ok((reader.operator(key)?, reader.entries(entries)?)));
    let mut layers = vec![Layer::Parsed(own.collect::<Result<_, TomlError>>()?)];
    layers.extend(lines.iter().map(|&text| Layer::Lines {
        text,
        sources: sources.clone(),
        source: source.clone(),
    }));
    layers.extend(base.iter().flat_map(|base| base.layers.clone()));
    let ir_versions = document.ir_versions.as_ref().map(|range| reader.range(range)).transpose()?;

    Ok(Profile {
        name: document.name.into_inner(),
        title: document.title,
        argument: file.name().into(),
        loader: document.loader.or(base.map(|x| x.loader)).unwrap_or_default(),
        has_fallback: document.fallback.or(base.map(|x| x.has_fallback)).unwrap_or_default(),
        needs_static_shapes: document
            .static_shapes
            .or(base.map(|x| x.needs_static_shapes))
            .unwrap_or_default(),
        folds: document.folds.or(base.map(|x| x.folds)).unwrap_or_default(),
        fuses: document.fuses.or(base.map(|x| x.fuses.clone())).unwrap_or_default(),
        fails_on: document.fails_on.or(base.map(|x| x.fails_on.clone())).unwrap_or_default(),
        ir_versions: ir_versions.or(base.map(|x| x.ir_versions)).unwrap_or(Interval::ALL),
        source,
        opsets,
        limits,
        layers,
        is_default: false,
    })
}

/// One line of a built-in profile's `[ops]`.
pub(super) fn line(text: &str, sources: &Sources, source: &Arc<Source>) -> Result<Arc<[Entry]>, TomlError> {
    let file = TomlFile::read("a built-in profile", text.as_bytes())?;
    let entries: BTreeMap<String, Vec<WrittenEntry>> = file.parse()?;
    Reader { file: &file, sources, source }.entries(&entries.into_values().flatten().collect_vec())
}

fn named_source(file: &TomlFile, sources: &Sources, name: &Text) -> Result<Arc<Source>, TomlError> {
    let missing = || file.error(name, format!("`[sources]` has no `{name}`"));
    sources.get(name.get_ref()).cloned().ok_or_else(missing)
}

impl Reader<'_> {
    fn range(&self, text: &Text) -> Result<Interval, TomlError> {
        let problem =
            || format!("expected a version such as \"17\" or a range such as \"13..21\", found `{text}`");
        Options::parse_range(text.get_ref()).map_err(|_| self.file.error(text, problem()))
    }

    fn operator(&self, key: &Text) -> Result<String, TomlError> {
        match key.get_ref().strip_prefix("ai.onnx::") {
            Some(op) => Err(self.file.error(key, format!("write `{op}`, without the default domain"))),
            None => Ok(key.get_ref().clone()),
        }
    }

    fn entries(&self, written: &[WrittenEntry]) -> Result<Arc<[Entry]>, TomlError> {
        let mut entries: Vec<Entry> = Vec::new();
        for entry in written {
            let opsets = entry.opsets.as_ref().map_or(Ok(Interval::ALL), |range| self.range(range))?;
            let subject = Subject::Node(self.defaults(&entry.defaults)?);
            let rules = |texts| self.rules(texts, subject.clone(), &entry.source, &entry.hint);
            entries.push(Entry { opsets, requires: rules(&entry.requires)?, tested: rules(&entry.tested)? });
        }
        Ok(entries.into())
    }

    fn defaults(&self, written: &BTreeMap<String, Spanned<Value>>) -> Result<Defaults, TomlError> {
        let default = |(name, value): (&String, &Spanned<Value>)| {
            let value = match value.get_ref() {
                Value::Integer(number) => AttributeValue::Int(*number),
                Value::Float(number) => AttributeValue::Float(*number as f32),
                Value::String(text) => AttributeValue::Text(text.as_str().into()),
                _ => return Err(self.file.error(value, "a default is a number or a text")),
            };
            Ok((name.clone(), value))
        };
        written.iter().map(default).collect()
    }

    fn rules(
        &self,
        texts: &[Text],
        subject: Subject,
        source: &Option<Text>,
        hint: &Option<String>,
    ) -> Result<Vec<Arc<Rule>>, TomlError> {
        let source = match source {
            Some(name) => named_source(self.file, self.sources, name)?,
            None => self.source.clone(),
        };
        let hint: Option<Arc<str>> = hint.as_deref().map(Arc::from);
        let rule = |text: &Text| {
            let condition = Condition::parse(text.get_ref(), subject.clone())
                .map_err(|problem| self.file.error(text, format!("in `{text}`: {problem}")))?;
            Ok(Arc::new(Rule { condition, source: source.clone(), hint: hint.clone() }))
        };
        texts.iter().map(rule).collect()
    }
}
