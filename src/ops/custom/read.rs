//! Reads a rules file, and finds every fault that can be found without a model.

use super::{
    AttributeUse, AxisPattern, CustomRule, DTypePattern, Formula, Parsed, Pattern, Rules, qualified,
};
use crate::{
    base::limits::MAX_RANK,
    base::toml_file::{TomlError, TomlFile},
    symbolic::{Cond, Interval, ParseError, Size, Symbol, parse_cond, parse_size},
    tensor::{
        DType,
        notation::{Axis, Notation},
    },
};
use foldhash::{HashMap, HashSet};
use serde::Deserialize;
use std::collections::BTreeMap;
use toml::Spanned;

type Text = Spanned<String>;
/// The error says what is wrong with one string of the file.
type Read<T> = Result<T, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(rename = "format")]
    _format: Option<i64>,
    ops: BTreeMap<Text, Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `inputs` and `outputs`")]
struct Entry {
    inputs: Vec<Text>,
    outputs: Vec<Text>,
    required_inputs: Option<Spanned<usize>>,
    #[serde(default)]
    requires: Vec<Text>,
    #[serde(default)]
    defaults: BTreeMap<Text, DefaultValue>,
    #[serde(default)]
    data_sizes: BTreeMap<Text, Text>,
    macs: Option<Text>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected an integer or a list of integers")]
enum DefaultValue {
    One(i64),
    List(Vec<i64>),
}

impl Rules {
    /// Adds the rules of a file.
    pub fn add(&mut self, file: TomlFile) -> Result<(), TomlError> {
        file.check_format("rules")?;
        let mut entries: Vec<_> = file.parse::<Document>()?.ops.into_iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        for (key, entry) in entries {
            let rule = compile(&file, &key, &entry)?;
            if let Some(CustomRule { operator, location, .. }) = self.0.get(&rule.operator) {
                return Err(file.error(&key, format!("`{operator}` already has a rule at {location}")));
            }
            self.0.insert(rule.operator.clone(), rule);
        }
        Ok(())
    }
}

/// Checks one entry of a rules file, and parses its patterns and formulas.
fn compile(file: &TomlFile, key: &Text, entry: &Entry) -> Result<CustomRule, TomlError> {
    let at = |text: &Text, problem: String| file.error(text, format!("in `{}`: {problem}", text.get_ref()));
    let notations = |texts: &[Text]| -> Result<Vec<_>, _> {
        texts.iter().map(|text| Notation::parse(text.get_ref()).map_err(|e| at(text, e))).collect()
    };
    let operator = operator_name(key.get_ref()).map_err(|e| at(key, e))?;
    let (written_inputs, written_outputs) = (notations(&entry.inputs)?, notations(&entry.outputs)?);
    let mut names = Names::default();
    for input in &written_inputs {
        names.bind(input);
    }

    let mut inputs = Vec::new();
    for (text, input) in entry.inputs.iter().zip(&written_inputs) {
        let value = names.pattern(input).map_err(|e| at(text, e))?;
        inputs.push(Parsed { text: text.get_ref().clone(), value });
    }
    let mut requires = Vec::new();
    for text in &entry.requires {
        let value = names.cond(text.get_ref()).map_err(|e| at(text, e))?;
        requires.push(Parsed { text: text.get_ref().clone(), value });
    }
    let mut size_or_unknown = |text: &Text| match text.get_ref().trim() {
        "?" => Ok(Size::Unknown),
        formula => names.size(formula).map_err(|e| at(text, e)),
    };
    let macs = entry.macs.as_ref().map_or(Ok(Size::Unknown), &mut size_or_unknown)?;
    let limits = entry.data_sizes.values().map(size_or_unknown).collect::<Result<Vec<_>, _>>()?;
    let mut data_sizes = Vec::new();
    for (name, most) in entry.data_sizes.keys().zip(limits) {
        data_sizes.push((names.data_size(name.get_ref()).map_err(|e| at(name, e))?, most));
    }
    let outputs = entry.outputs.iter().zip(&written_outputs);
    let outputs = outputs.map(|(text, output)| names.pattern(output).map_err(|e| at(text, e)));
    let outputs = outputs.collect::<Result<Vec<_>, _>>()?;
    if outputs.is_empty() {
        return Err(at(key, "a rule needs at least one output".into()));
    }
    let required_inputs = match &entry.required_inputs {
        Some(count) if *count.get_ref() > inputs.len() => {
            return Err(file.error(count, format!("`required_inputs` is past the {} listed", inputs.len())));
        }
        count => count.as_ref().map_or(inputs.len(), |count| *count.get_ref()),
    };
    let Names { mut attributes, formulas, .. } = names;
    set_defaults(&mut attributes, &entry.defaults).map_err(|(name, e)| at(name, e.into()))?;
    let location = format!("{}:{}", file.name(), file.line(key));
    Ok(CustomRule {
        operator,
        location,
        inputs,
        required_inputs,
        outputs,
        requires,
        attributes,
        data_sizes,
        macs,
        formulas,
    })
}

fn operator_name(key: &str) -> Read<String> {
    let (domain, op) = key.rsplit_once("::").unwrap_or(("", key));
    let (domain, op) = (domain.trim(), op.trim());
    if op.is_empty() || (domain.is_empty() && op.contains([':', '.'])) {
        return Err("expected an operator as `domain::Name`".into());
    }
    Ok(qualified(domain, op))
}

fn set_defaults<'d>(
    attributes: &mut [AttributeUse],
    defaults: &'d BTreeMap<Text, DefaultValue>,
) -> Result<(), (&'d Text, &'static str)> {
    let mut used = HashSet::default();
    for attribute in attributes {
        let Some((name, default)) = defaults.get_key_value(attribute.name.as_str()) else { continue };
        used.insert(name.get_ref());
        attribute.default = Some(match (default, attribute.index) {
            (DefaultValue::One(value), None) => *value,
            (DefaultValue::List(values), Some(index)) => {
                *values.get(index).ok_or((name, "the list is too short"))?
            }
            (DefaultValue::One(_), Some(_)) => return Err((name, "the rule reads it as a list")),
            (DefaultValue::List(_), None) => return Err((name, "the rule reads it as one integer")),
        });
    }
    let unused = defaults.keys().find(|name| !used.contains(name.get_ref()));
    unused.map_or(Ok(()), |name| Err((name, "the rule reads no such attribute")))
}

/// The names of one rule, and the symbols that stand in for them.
#[derive(Default)]
struct Names {
    symbols: HashMap<String, Symbol>,
    dtypes: HashSet<String>,
    /// The sizes that the data decides. They may not occur inside a formula.
    data_sizes: HashSet<Symbol>,
    attributes: Vec<AttributeUse>,
    formulas: Vec<Parsed<Formula>>,
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// Whether a word is like `T`, `U` or `T1`. Any other word is more likely a misspelt dtype.
fn is_dtype_variable(word: &str) -> bool {
    word.strip_prefix(|c: char| c.is_ascii_uppercase())
        .is_some_and(|rest| rest.chars().all(|c| c.is_ascii_digit()))
}

impl Names {
    fn add(&mut self, name: &str, bounds: Interval) -> Symbol {
        let order = self.symbols.len();
        *self.symbols.entry(name.into()).or_insert_with(|| Symbol::free(name, order, bounds))
    }

    /// Adds the names of sizes and dtypes that an input's pattern defines.
    fn bind(&mut self, input: &Notation) {
        match input {
            Notation::Unknown => {}
            Notation::Sequence(item) | Notation::Optional(item) => self.bind(item),
            Notation::Map(key, value) => {
                self.dtypes.insert(key.clone());
                self.bind(value);
            }
            Notation::Tensor(dtype, axes) => {
                self.dtypes.insert(dtype.clone());
                for axis in axes {
                    match axis {
                        Axis::Size(name) if is_name(name) => self.add(name, Interval::at_least(0)),
                        Axis::Many(name) => self.add(name, Interval::at_least(0)),
                        _ => continue,
                    };
                }
            }
        }
    }

    fn data_size(&mut self, name: &str) -> Read<Symbol> {
        if !is_name(name) || self.symbols.contains_key(name) {
            return Err("a size that the data decides needs a name that no input has".into());
        }
        let symbol = self.add(name, Interval::at_least(0));
        self.data_sizes.insert(symbol);
        Ok(symbol)
    }

    fn resolve(&mut self, word: &str) -> Option<Symbol> {
        if let Some(&symbol) = self.symbols.get(word) {
            return Some(symbol);
        }
        let path = word.strip_prefix("attr.")?;
        let (name, index) = match path.split_once('.') {
            Some((name, index)) => (name, Some(index.parse().ok()?)),
            None => (path, None),
        };
        if !is_name(name) {
            return None;
        }
        let symbol = self.add(word, Interval::ALL);
        self.attributes.push(AttributeUse { symbol, name: name.into(), index, default: None });
        Some(symbol)
    }

    /// Keeps a formula that reads an attribute, so that each node can check it for division by 0.
    fn record_formula(&mut self, text: &str, value: Formula) {
        if text.contains("attr.") {
            self.formulas.push(Parsed { text: text.into(), value });
        }
    }

    fn size(&mut self, text: &str) -> Read<Size> {
        let size = parse_size(text, &mut |word| self.resolve(word).map(Size::from)).map_err(explain)?;
        if let Some(name) = size.symbols().iter().find(|symbol| self.data_sizes.contains(symbol)) {
            return Err(format!("the data decides `{name}`, so it must be a whole size"));
        }
        self.record_formula(text, Formula::Size(size));
        Ok(size)
    }

    fn cond(&mut self, text: &str) -> Read<Cond> {
        let cond = parse_cond(text, &mut |word| self.resolve(word).map(Size::from)).map_err(explain)?;
        self.record_formula(text, Formula::Cond(cond));
        if cond == Cond::False { Err("this never holds".into()) } else { Ok(cond) }
    }

    fn pattern(&mut self, notation: &Notation) -> Read<Pattern> {
        Ok(match notation {
            Notation::Unknown => Pattern::Any,
            Notation::Sequence(item) => Pattern::Sequence(self.pattern(item)?.into()),
            Notation::Optional(item) => Pattern::Optional(self.pattern(item)?.into()),
            Notation::Map(key, value) => Pattern::Map(self.dtype(key)?, self.pattern(value)?.into()),
            Notation::Tensor(dtype, axes) => Pattern::Tensor(self.dtype(dtype)?, self.axes(axes)?),
        })
    }

    fn dtype(&mut self, word: &str) -> Read<DTypePattern> {
        if let Some(dtype) = DType::from_name(word) {
            return Ok(DTypePattern::Fixed(dtype));
        }
        let unknown = || format!("`{word}` is neither a dtype such as `float32` nor a variable such as `T`");
        match word {
            "?" => Ok(DTypePattern::Any),
            _ if word.starts_with("attr.") => {
                self.resolve(word).map(DTypePattern::Attribute).ok_or_else(unknown)
            }
            _ if !is_dtype_variable(word) => Err(unknown()),
            _ if self.dtypes.contains(word) => Ok(DTypePattern::Variable(word.into())),
            _ => Err(format!("no input has the dtype `{word}`")),
        }
    }

    fn axes(&mut self, axes: &[Axis]) -> Read<Vec<AxisPattern>> {
        if axes.len() > MAX_RANK {
            return Err(format!("more than {MAX_RANK} axes"));
        }
        if axes.iter().filter(|axis| matches!(axis, Axis::Many(_))).count() > 1 {
            return Err("a shape may have only one `...`".into());
        }
        let axis = |axis: &Axis| match axis {
            Axis::Unknown => Ok(AxisPattern::Any),
            Axis::Many(name) => match self.symbols.get(name) {
                Some(&symbol) => Ok(AxisPattern::Many(symbol)),
                // As in reports, this is an unknown rank. Nothing ever binds it.
                None if name == "..." && axes.len() == 1 => {
                    Ok(AxisPattern::Many(Symbol::free(name, usize::MAX, Interval::ALL)))
                }
                None => Err(format!("no input has `{name}`")),
            },
            Axis::Size(text) => match self.symbols.get(text) {
                Some(&symbol) if is_name(text) => Ok(AxisPattern::Name(symbol)),
                _ => match self.size(text)? {
                    Size::Int(..0) => Err(format!("`{text}` is negative; write `?` for any size")),
                    size => Ok(AxisPattern::Formula(size)),
                },
            },
        };
        axes.iter().map(axis).collect()
    }
}

fn explain(error: ParseError) -> String {
    let problem = error.problem.trim_end_matches(',');
    if problem.starts_with("unknown name") {
        format!("{problem}; a name is a whole size of an input, or `attr.NAME`")
    } else {
        problem.into()
    }
}
