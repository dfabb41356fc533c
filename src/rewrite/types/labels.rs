//! Sizes as a file can hold them: a number, a name or nothing.
//!
//! Runtimes share a buffer between tensors whose sizes have equal names, so a name must stand for
//! one value only. A formula's text is such a name.

use crate::{
    diagnostic::NodeId,
    infer::{Inference, Source},
    model::{Declared, Dim, ModelFile, Name, NewType},
    symbolic::{Facts, Size, Symbol},
    tensor::Type,
};
use bytes::Bytes;
use foldhash::{HashMap, HashSet};

pub struct Labels<'a> {
    inference: &'a Inference,
    /// The names that the inputs have in the file, and keep.
    reserved: HashSet<&'a [u8]>,
    /// What each size name of the inputs stands for.
    named: HashMap<Name, Size>,
    /// The symbols that are not the file's own names.
    invented: HashSet<&'a str>,
    made: HashMap<Size, Label>,
    /// The size that each of the file's other names was first seen to stand for.
    claimed: HashMap<Bytes, Bytes>,
    /// For shortening the size names on nodes' outputs.
    facts: Facts,
}

#[derive(Clone)]
struct Label {
    dim: Dim<Bytes>,
    /// The last node at which one of its symbols arises.
    born: Option<NodeId>,
}

/// A declared type as it stands.
pub fn verbatim(model: &ModelFile, declared: &Declared) -> NewType {
    declared.map_dims(&|dim| match *dim {
        Dim::Fixed(size) => Dim::Fixed(size),
        Dim::Named(name) => Dim::Named(Bytes::copy_from_slice(model.names.bytes(name))),
        Dim::Open => Dim::Open,
    })
}

impl<'a> Labels<'a> {
    pub fn new(inference: &'a Inference, facts: Facts) -> Self {
        let model = &*inference.model;
        let (mut reserved, mut invented) = (HashSet::default(), HashSet::default());
        for info in &inference.symbols {
            match info.source {
                Source::Input { name: Some(name), .. } => reserved.insert(model.names.bytes(name)),
                Source::Input { .. } | Source::Lost { .. } => continue,
                Source::Data { .. } => invented.insert(info.symbol.name()),
            };
        }
        let inputs = inference.main().inputs.iter().map(|&input| &inference[input]);
        let shapes: HashMap<_, _> =
            inputs.filter_map(|input| Some((input.name, input.ty.shape()?))).collect();
        let mut named = HashMap::default();
        for input in &model[model.main].inputs {
            let (Declared::Tensor(_, Some(dims)), Some(shape)) = (&input.declared, shapes.get(&input.name))
            else {
                continue;
            };
            for (dim, &size) in dims.iter().zip(*shape) {
                named.extend(if let Dim::Named(name) = *dim { Some((name, size)) } else { None });
            }
        }
        Self {
            inference,
            reserved,
            named,
            invented,
            made: HashMap::default(),
            claimed: HashMap::default(),
            facts,
        }
    }

    /// Inside the body of `in_loop`, a size that arises there may differ from trip to trip.
    pub fn of(&mut self, ty: &Type, in_loop: Option<NodeId>) -> NewType {
        match ty {
            Type::Unknown => Declared::Nothing,
            Type::Tensor(tensor) => {
                let dim = |&size: &Size| match self.label(size) {
                    Label { born, .. } if in_loop.is_some() && born >= in_loop => Dim::Open,
                    Label { dim, .. } => dim,
                };
                Declared::Tensor(
                    tensor.dtype,
                    tensor.shape.as_ref().map(|shape| shape.iter().map(dim).collect()),
                )
            }
            Type::Sequence(sequence) => Declared::Sequence(self.of(&sequence.element, in_loop).into()),
            Type::Map(key, value) => Declared::Map(*key, self.of(value, in_loop).into()),
            Type::Optional(optional) => Declared::Optional(self.of(&optional.element, in_loop).into()),
        }
    }

    fn label(&mut self, size: Size) -> Label {
        if let Size::Formula(_) = size {
            if !self.made.contains_key(&size) {
                let short = if size.as_symbol().is_some() { size } else { self.facts.simplify(size) };
                self.made.insert(size, self.make(short));
            }
            return self.made[&size].clone();
        }
        Label { dim: size.as_int().map_or(Dim::Open, Dim::Fixed), born: None }
    }

    fn make(&self, size: Size) -> Label {
        let source = |symbol: Symbol| self.inference.source(symbol);
        let sources: Vec<_> = size.symbols().into_iter().map(source).collect();
        let born = sources.iter().flatten().filter_map(|source| source.node()).max();
        let dim = match (size.as_symbol().and_then(source), size.as_int()) {
            (_, Some(number)) => Dim::Fixed(number),
            _ if sources.iter().any(|source| matches!(source, None | Some(Source::Lost { .. }))) => Dim::Open,
            (Some(Source::Input { name: Some(name), .. }), _) => self.spelt(name),
            _ => {
                // An input's size may be called `past + 1` without being that.
                let mut text = size.to_string();
                while self.reserved.contains(text.as_bytes()) {
                    text = format!("({text})");
                }
                Dim::Named(text.into())
            }
        };
        Label { dim, born }
    }

    fn spelt(&self, name: Name) -> Dim<Bytes> {
        Dim::Named(Bytes::copy_from_slice(self.inference.model.names.bytes(name)))
    }

    /// Opens each named axis that `declared` has no name for. The file's own name stays if it is true.
    pub fn without_new_names(&mut self, ty: &NewType, declared: &NewType) -> NewType {
        match (ty, declared) {
            (Declared::Tensor(dtype, Some(dims)), Declared::Tensor(_, Some(old)))
                if dims.len() == old.len() =>
            {
                let dims = dims.iter().zip(old).map(|(new, old)| match (new, old) {
                    (Dim::Named(size), Dim::Named(name)) if self.claim(name, size) => old.clone(),
                    (Dim::Named(_), _) => Dim::Open,
                    _ => new.clone(),
                });
                Declared::Tensor(*dtype, Some(dims.collect()))
            }
            _ if ty == declared => ty.clone(),
            _ => ty.map_dims(&|dim| if let Dim::Named(_) = dim { Dim::Open } else { dim.clone() }),
        }
    }

    /// Whether a name of the file can stand for this size: it has not been seen to stand for another.
    fn claim(&mut self, name: &Bytes, size: &Bytes) -> bool {
        if self.reserved.contains(&**name) {
            return name == size;
        }
        self.claimed.entry(name.clone()).or_insert_with(|| size.clone()) == size
    }

    /// A declared type with the input sizes as they now are. A name from an earlier annotation is
    /// dropped if its symbol is in use, since that may now be another size.
    pub fn carry_over(&self, declared: &Declared) -> NewType {
        let mentions_invented = |name: Name| {
            let mut words = self.inference.model[name].split(|c: char| !c.is_alphanumeric() && c != '_');
            words.any(|word| self.invented.contains(word))
        };
        declared.map_dims(&|dim| match *dim {
            Dim::Fixed(size) => Dim::Fixed(size),
            Dim::Named(name) if self.named.contains_key(&name) => self.make(self.named[&name]).dim,
            Dim::Named(name) if !mentions_invented(name) => self.spelt(name),
            Dim::Named(_) | Dim::Open => Dim::Open,
        })
    }
}
