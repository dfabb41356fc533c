//! Reads a contract file. Whatever could turn a check off unnoticed is an error.

use super::{Contract, Term};
use crate::{
    analysis::gate::{Question, claim::FUEL},
    base::limits::MAX_RANK,
    base::toml_file::{FORMAT, TomlError, TomlFile},
    infer::Options,
    symbolic::{
        Cond, Interval, Size, Symbol, parse_cond, parse_size,
        solve::{Answer, Solver},
    },
    tensor::{
        DType, Optional, Sequence, Tensor, Type,
        notation::{Axis, Notation},
    },
};
use foldhash::HashMap;
use itertools::Itertools;
use serde::Deserialize;
use std::collections::BTreeMap;
use toml::{Spanned, Value};

type Table<T> = BTreeMap<Spanned<String>, T>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(rename = "format")]
    _format: Option<i64>,
    independent: Option<Spanned<String>>,
    padding: Option<Spanned<String>>,
    mask: Option<Spanned<String>>,
    inputs: Table<Value>,
    #[serde(default)]
    outputs: Table<Value>,
    #[serde(default)]
    sizes: Table<Value>,
    #[serde(default)]
    counts: Table<usize>,
}

/// The `where` list again, for the line of each item.
#[derive(Deserialize)]
struct Narrowed {
    sizes: Narrowing,
}

#[derive(Deserialize)]
struct Narrowing {
    r#where: Vec<Spanned<String>>,
}

/// Where a type stands, which decides what its size names may be.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    Input,
    /// In a sequence or map among the inputs, whose items may differ in size.
    Item,
    Output,
}

#[derive(Default)]
struct Names {
    ranges: HashMap<String, Interval>,
    sizes: HashMap<String, Size>,
    symbols: Vec<Symbol>,
}

impl Contract {
    pub fn parse(file: TomlFile) -> Result<Self, TomlError> {
        file.check_format("contracts")?;
        let written: Written = file.parse()?;
        let (lists, listed): (Vec<_>, Vec<_>) =
            in_order(&written.sizes).partition(|(key, _)| key.get_ref() == "where");
        let range = |&(key, value): &(&Spanned<String>, &Value)| {
            Ok((key.get_ref().clone(), range(value).map_err(|problem| file.error(key, problem))?))
        };
        let ranges: Vec<_> = listed.iter().map(range).try_collect()?;
        let mut names = Names { ranges: ranges.iter().cloned().collect(), ..Names::default() };
        let inputs = names.terms(&file, &written.inputs, Section::Input)?;
        if let Some((key, _)) = listed.iter().find(|(key, _)| !names.sizes.contains_key(key.get_ref())) {
            return Err(file.error(key, format!("no input has a size `{key}`{}", names.known())));
        }
        let outputs = names.terms(&file, &written.outputs, Section::Output)?;
        let narrowing = match lists[..] {
            [] => Vec::new(),
            [(_, Value::Array(_))] => names.narrowing(&file, &file.parse::<Narrowed>()?.sizes.r#where)?,
            [(key, _), ..] => {
                return Err(file.error(key, "expected a list, such as `where = [\"n % 8 == 0\"]`"));
            }
        };
        let is_listed = |key: &str| inputs.iter().chain(&outputs).any(|term| term.name == key);
        if let Some(key) = written.counts.keys().find(|key| !is_listed(key.get_ref())) {
            return Err(file.error(key, format!("no input or output is listed as `{key}`")));
        }
        let mut questions = Vec::new();
        for (question, key) in Question::read(&file, [&written.independent, &written.padding, &written.mask])?
        {
            if names.sizes.get(&question.size).is_none_or(|size| size.as_symbol().is_none()) {
                let problem = format!("no input has a dynamic size `{}`{}", question.size, names.known());
                return Err(file.error(key, problem));
            }
            questions.push(question);
        }
        let counts = written.counts.into_iter().map(|(key, count)| (key.into_inner(), count)).collect();
        let (file, symbols) = (Some(file.name().into()), names.symbols);
        Ok(Self {
            format: FORMAT,
            file,
            inputs,
            outputs,
            symbols,
            ranges,
            narrowing,
            counts,
            questions,
            remark: None,
        })
    }
}

fn in_order(table: &Table<Value>) -> impl Iterator<Item = (&Spanned<String>, &Value)> {
    table.iter().sorted_by_key(|(key, _)| key.span().start)
}

fn range(value: &Value) -> Result<Interval, String> {
    match value {
        Value::String(text) => Options::parse_range(text).map_err(|error| error.to_string()),
        &Value::Integer(size @ 0..) => Ok(Interval::point(size)),
        _ => Err("expected a size such as 128 or a range such as \"1..512\"".into()),
    }
}

fn dtype(word: &str) -> Result<Option<DType>, String> {
    match DType::from_name(word) {
        None if word != "?" => {
            Err(format!("`{word}` is no dtype; they are written like `float32` and `int64`"))
        }
        dtype => Ok(dtype),
    }
}

impl Names {
    /// The end of a message about a name that no input has.
    fn known(&self) -> String {
        const MAX_LISTED: usize = 12;
        match self.sizes.keys().sorted().take(MAX_LISTED).map(|name| format!("`{name}`")).join(", ") {
            none if none.is_empty() => none,
            names => format!("; the inputs have {names}"),
        }
    }

    fn size(&mut self, name: &str, section: Section) -> Option<Size> {
        if section == Section::Input && name != "where" && !self.sizes.contains_key(name) {
            let bounds = self.ranges.get(name).copied().unwrap_or(Interval::at_least(1));
            let symbol = Symbol::free(name, self.symbols.len(), bounds);
            self.symbols.extend(bounds.as_point().is_none().then_some(symbol));
            self.sizes.insert(name.into(), bounds.as_point().map_or(symbol.into(), Size::Int));
        }
        self.sizes.get(name).copied().filter(|_| section != Section::Item)
    }

    fn terms(
        &mut self,
        file: &TomlFile,
        table: &Table<Value>,
        section: Section,
    ) -> Result<Vec<Term>, TomlError> {
        let term = |(key, value): (&Spanned<String>, &Value)| {
            let ty = match value {
                Value::String(text) => {
                    let ty = Notation::parse(text).and_then(|notation| self.ty(&notation, section));
                    ty.map_err(|problem| format!("in `{text}`: {problem}"))
                }
                Value::Table(_) => Err("expected a type; a name with a dot in it needs quotes".into()),
                _ => Err("expected a type in quotes, such as \"float32[batch, 3]\"".into()),
            };
            let ty = ty.map_err(|problem| file.error(key, problem))?;
            Ok(Term { name: key.get_ref().clone(), ty, line: Some(file.line(key)) })
        };
        in_order(table).map(term).collect()
    }

    fn ty(&mut self, notation: &Notation, section: Section) -> Result<Type, String> {
        let inside = if section == Section::Input { Section::Item } else { section };
        Ok(match notation {
            Notation::Unknown => Type::Unknown,
            Notation::Tensor(word, axes) => match &axes[..] {
                [Axis::Many(dots)] if dots == "..." => Tensor::unranked(),
                _ if axes.len() > MAX_RANK => return Err(format!("more than {MAX_RANK} axes")),
                _ => Tensor::new(
                    axes.iter().map(|axis| self.axis(axis, section)).try_collect::<_, Vec<_>, _>()?,
                ),
            }
            .of(dtype(word)?)
            .into(),
            Notation::Sequence(item) => {
                Sequence { length: Size::Unknown, element: self.ty(item, inside)?, items: None }.into()
            }
            Notation::Map(key, value) => Type::Map(dtype(key)?, self.ty(value, inside)?.into()),
            Notation::Optional(inner) => Optional { element: self.ty(inner, section)?, present: None }.into(),
        })
    }

    fn axis(&mut self, axis: &Axis, section: Section) -> Result<Size, String> {
        let text = match axis {
            Axis::Unknown => return Ok(Size::Unknown),
            Axis::Many(_) => return Err("`...` stands for any shape, and only alone".into()),
            Axis::Size(text) => text,
        };
        match parse_size(text, &mut |name| self.size(name, section)) {
            Ok(Size::Int(..0)) => {
                Err(format!("`{text}` is negative; write a name or `?` for a dynamic size"))
            }
            Ok(size) => Ok(size),
            Err(error) if !error.problem.starts_with("unknown name") => Err(format!("{error} of `{text}`")),
            Err(error) => Err(match section {
                Section::Input => "`where` cannot be the name of a size".into(),
                Section::Item => "the sizes of a container's items are numbers or `?`".into(),
                Section::Output => format!("{}{}, and `?` matches any size", error.problem, self.known()),
            }),
        }
    }

    fn narrowing(&mut self, file: &TomlFile, texts: &[Spanned<String>]) -> Result<Vec<Cond>, TomlError> {
        let parse = |text: &Spanned<String>| {
            let cond = parse_cond(text.get_ref(), &mut |name| self.size(name, Section::Output));
            cond.map_err(|error| file.error(text, format!("{error} of `{text}`")))
        };
        let conds: Vec<Cond> = texts.iter().map(parse).try_collect()?;
        let is_empty = |count: usize| Solver::new(FUEL).find(&conds[..count]) == Answer::Never;
        if is_empty(conds.len()) {
            let text = &texts[(1..conds.len()).collect_vec().partition_point(|&count| !is_empty(count))];
            return Err(file
                .error(text, format!("`{text}` leaves no size in the ranges, so nothing would be checked")));
        }
        Ok(conds)
    }
}
