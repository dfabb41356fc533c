//! Holds the settings of two matched nodes against each other: attributes, outputs and the operator's version.

use super::flat::{Flat, Item, Operand};
use crate::{
    model::{Attribute, AttributeValue, Function, ModelFile, Node},
    ops::{Op, Operator, Traits, schema::Schema},
    symbolic::Size,
};
use foldhash::{HashMap, fast::FixedState};
use itertools::{EitherOrBoth, Itertools};
use std::hash::BuildHasher;

/// A longer list is shown by the first element that differs.
const MAX_SHOWN: usize = 12;

/// Whether an operator means the same in two opsets.
pub type Versions = HashMap<(Op, i64, i64), bool>;

/// A node's attributes and the defaults of its function, sorted by name.
pub fn in_force<'a>(model: &ModelFile, node: &'a Node, function: Option<&'a Function>) -> Vec<&'a Attribute> {
    let all = node.attributes.iter().chain(function.iter().flat_map(|function| &function.defaults));
    let mut all = all.sorted_by_key(|attribute| &model[attribute.name]).collect_vec();
    all.dedup_by_key(|attribute| attribute.name);
    all
}

/// A hash of a node's own attributes, but for tensors and graphs.
pub fn fingerprint(model: &ModelFile, node: &Node) -> u64 {
    let all = in_force(model, node, None).into_iter().map(|x| (&model[x.name], words(model, &x.value).items));
    FixedState::default().hash_one(all.collect_vec())
}

/// The name of each setting that differs, with both values, or with `None` if it cannot be compared.
pub fn compare(
    [old_flat, new_flat]: [&Flat; 2],
    [old, new]: [&Item; 2],
    versions: &mut Versions,
) -> Vec<(String, Option<[String; 2]>)> {
    let Some((a, b)) = old.node.zip(new.node) else { return Vec::new() };
    let (old_model, new_model) = (old_flat.model, new_flat.model);
    let (a, b, mut found) = (&old_model[a], &new_model[b], Vec::new());
    // In a function, the specification goes by the function's opset, and ONNX Runtime by the model's.
    let of_models = [(old_model, a), (new_model, b)].map(|(model, x)| model.opsets.get(&x.domain).copied());
    let differs =
        |&[was, is]: &[Option<i64>; 2]| was != is && !means_the_same(old.operator, was, is, versions);
    let opsets = [[old.opset, new.opset], [of_models[0].or(old.opset), of_models[1].or(new.opset)]];
    if let Some(opsets) = opsets.into_iter().filter(|_| old.function.is_none()).find(differs) {
        let opsets = opsets.map(|opset| opset.map_or("none".into(), |opset| opset.to_string()));
        found.push(("opset".into(), Some(opsets)));
    }
    // The number of outputs is a setting of some operators, such as Split.
    let [before, after] =
        [a, b].map(|node| node.outputs.iter().rposition(|name| !name.is_empty()).map_or(0, |at| at + 1));
    if before != after {
        found.push(("outputs".into(), Some([before.to_string(), after.to_string()])));
    }
    let (ours, theirs) = (in_force(old_model, a, old.function), in_force(new_model, b, new.function));
    for pair in ours.into_iter().merge_join_by(theirs, |a, b| old_model[a.name].cmp(&new_model[b.name])) {
        let (name, was, is) = match pair {
            EitherOrBoth::Both(a, b) => {
                (&old_model[a.name], words(old_model, &a.value), words(new_model, &b.value))
            }
            EitherOrBoth::Left(a) if is_default(new_flat, new, &old_model[a.name], &a.value) => continue,
            EitherOrBoth::Right(b) if is_default(old_flat, old, &new_model[b.name], &b.value) => continue,
            EitherOrBoth::Left(a) => (&old_model[a.name], words(old_model, &a.value), Words::absent()),
            EitherOrBoth::Right(b) => (&new_model[b.name], Words::absent(), words(new_model, &b.value)),
        };
        if was != is {
            found.push(describe(name, &was, &is));
        } else if was.is_unread {
            found.push((name.into(), None));
        }
    }
    found
}

/// Whether a node that lacks the attribute does what this value says.
fn is_default(flat: &Flat, item: &Item, name: &str, value: &AttributeValue) -> bool {
    if let AttributeValue::Ints(all) = value {
        let default = match name {
            "strides" | "dilations" => 1,
            "pads" => 0,
            "kernel_shape" if item.operator.is([Op::Conv, Op::ConvTranspose]) => {
                let Some(&Operand::Weight(kernel)) = item.operands.get(1) else { return false };
                return flat.weights[kernel].elements.dims().get(2..) == Some(&all[..]);
            }
            _ => return false,
        };
        return item.operator.is(Traits::SLIDES) && all.iter().all(|&each| each == default);
    }
    let schema = item.opset.and_then(|opset| Schema::find(item.operator.name, opset));
    schema.is_some_and(|schema| schema.is_default(name, value))
}

fn means_the_same(operator: &Operator, old: Option<i64>, new: Option<i64>, versions: &mut Versions) -> bool {
    let Some((old, new)) = old.zip(new).filter(|_| operator.op != Op::Other) else { return false };
    *versions.entry((operator.op, old, new)).or_insert_with(|| {
        let schemas = Schema::find(operator.name, old).zip(Schema::find(operator.name, new));
        schemas.is_some_and(|(a, b)| a.has_form_of(&b)) && !operator.has_step_between(old, new)
    })
}

/// A value as text that is equal only for equal values.
#[derive(PartialEq)]
struct Words {
    items: Vec<String>,
    is_list: bool,
    /// Whether the text leaves something out.
    is_unread: bool,
}

impl Words {
    fn one(text: impl Into<String>) -> Self {
        Self { items: vec![text.into()], is_list: false, is_unread: false }
    }

    fn list(items: impl Iterator<Item = String>) -> Self {
        Self { items: items.collect(), is_list: true, is_unread: false }
    }

    fn absent() -> Self {
        Self::one("not set")
    }

    fn show(&self) -> String {
        match &self.items[..] {
            [only] if !self.is_list => only.clone(),
            items if items.len() > MAX_SHOWN => format!("a list of {}", items.len()),
            items => format!("[{}]", items.join(", ")),
        }
    }
}

/// Tensors and graphs are compared as operands.
fn words(model: &ModelFile, value: &AttributeValue) -> Words {
    let mut words = match value {
        AttributeValue::Int(int) => Words::one(int.to_string()),
        AttributeValue::Float(float) => Words::one(format!("{float:?}")),
        AttributeValue::Text(text) => Words::one(format!("\"{text}\"")),
        AttributeValue::Ints(all) => Words::list(all.iter().map(i64::to_string)),
        AttributeValue::Floats(all) => Words::list(all.iter().map(|float| format!("{float:?}"))),
        AttributeValue::Texts(all) => Words::list(all.iter().map(|text| format!("\"{text}\""))),
        AttributeValue::Tensor(_) => Words::one("a tensor"),
        &AttributeValue::Graph(graph) => {
            Words::one(format!("a graph of {} outputs", model[graph].outputs.len()))
        }
        AttributeValue::Type(ty) => Words::one(ty.to_type(&|_| Size::Unknown).to_string()),
        &AttributeValue::Reference(name) => Words::one(format!("the caller's {}", &model[name])),
        AttributeValue::Other => Words { is_unread: true, ..Words::one("a value that is not read") },
    };
    words.is_unread |= words.items.iter().any(|item| item.contains(char::REPLACEMENT_CHARACTER));
    words
}

fn describe(name: &str, was: &Words, is: &Words) -> (String, Option<[String; 2]>) {
    let first = was.items.iter().zip(&is.items).position(|(a, b)| a != b);
    match first.filter(|_| was.items.len() == is.items.len() && was.items.len() > MAX_SHOWN) {
        Some(at) => (format!("{name}[{at}]"), Some([was.items[at].clone(), is.items[at].clone()])),
        None => (name.into(), Some([was.show(), is.show()])),
    }
}
