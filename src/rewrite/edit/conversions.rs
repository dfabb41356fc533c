//! A Cast or a Transpose at the edge of a model, and how it joins with the model's own.
//!
//! A Cast and a Transpose can change places, so a conversion also reaches past one of the other kind.

use crate::{
    model::AttributeValue,
    ops::Op,
    rewrite::editor::{Editor, NodeKey, ValueKey},
    tensor::DType,
};
use foldhash::HashMap;

#[derive(Clone, PartialEq)]
pub enum Conversion {
    Cast { from: DType, to: DType },
    Transpose(Vec<usize>),
}

/// Whether a Cast of it is the plain conversion of a number, whatever the attributes.
pub fn is_plain(dtype: DType) -> bool {
    dtype.exact_integers().is_some() || (dtype.range().is_some() && dtype.bits() >= Some(8))
}

impl Conversion {
    fn of(editor: &Editor, node: NodeKey) -> Option<Self> {
        let (input, output) = (editor.input(node, 0)?, editor.output(node, 0)?);
        match editor.op(node) {
            Op::Cast => {
                let (from, to) = editor[input].ty.dtype().zip(editor[output].ty.dtype())?;
                (is_plain(from) && is_plain(to)).then_some(Self::Cast { from, to })
            }
            Op::Transpose => match editor.list(node, "perm")? {
                Some(order) => {
                    order.iter().map(|&axis| axis.try_into().ok()).collect::<Option<_>>().map(Self::Transpose)
                }
                None => Some(Self::Transpose((0..editor[input].ty.shape()?.len()).rev().collect())),
            },
            _ => None,
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    /// The one conversion that does the same as this and then `next`.
    fn then(&self, next: &Self) -> Option<Self> {
        match (self, next) {
            (&Self::Cast { from, to: middle }, &Self::Cast { to, .. }) => {
                // Past the range of an integer, a float and an integer are cut off differently.
                let is_same = middle.holds(from) && (to.holds(from) || middle.is_float() == from.is_float());
                is_same.then_some(Self::Cast { from, to })
            }
            (Self::Transpose(first), Self::Transpose(second)) if first.len() == second.len() => second
                .iter()
                .map(|&axis| first.get(axis).copied())
                .collect::<Option<_>>()
                .map(Self::Transpose),
            _ => None,
        }
    }

    fn apply(&self, editor: &mut Editor, value: ValueKey) -> ValueKey {
        let (op, name, attribute) = match self {
            Self::Cast { from, to } if from == to => return value,
            Self::Transpose(order) if order.is_sorted() => return value,
            Self::Cast { to, .. } => (Op::Cast, "to", AttributeValue::Int(*to as i64)),
            Self::Transpose(order) => {
                (Op::Transpose, "perm", AttributeValue::Ints(order.iter().map(|&axis| axis as i64).collect()))
            }
        };
        let converted = editor.add(Editor::MAIN, op, &[value]);
        editor.with(converted, name, attribute)
    }
}

/// Converts inputs and outputs of one editor. It joins only nodes that the editor was opened with.
pub struct Converter<'a> {
    pub editor: Editor<'a>,
    /// The Casts and Transposes of the main graph, by the value that they read.
    readers: HashMap<ValueKey, Vec<NodeKey>>,
    own: HashMap<NodeKey, Conversion>,
}

impl<'a> Converter<'a> {
    pub fn new(mut editor: Editor<'a>) -> Self {
        editor.pin_all();
        let (mut readers, mut own) = (HashMap::<_, Vec<_>>::default(), HashMap::default());
        for &node in &editor[Editor::MAIN].nodes {
            if let Some((conversion, input)) = Conversion::of(&editor, node).zip(editor.input(node, 0)) {
                readers.entry(input).or_default().push(node);
                own.insert(node, conversion);
            }
        }
        Self { editor, readers, own }
    }

    fn readers_of(&self, value: Option<ValueKey>) -> Vec<(NodeKey, Conversion)> {
        let nodes = value.and_then(|value| self.readers.get(&value)).into_iter().flatten();
        nodes.map(|&node| (node, self.own[&node].clone())).collect()
    }

    fn maker_of(&self, value: Option<ValueKey>) -> Option<(NodeKey, Conversion)> {
        let node = self.editor.producer(value?)?;
        Some((node, self.own.get(&node)?.clone()))
    }

    /// Lets what reads `old` read the conversion of `new`. Says whether one of the model's own was joined.
    pub fn convert_input(&mut self, old: ValueKey, new: ValueKey, conversion: &Conversion) -> bool {
        let mut has_joined = false;
        for (first, own) in self.readers_of(Some(old)) {
            if conversion.is_like(&own) {
                has_joined |= self.join(first, conversion.then(&own), new);
                continue;
            }
            for (second, beyond) in self.readers_of(self.editor.output(first, 0)) {
                if let Some(joined) = conversion.then(&beyond) {
                    let moved = own.apply(&mut self.editor, new);
                    self.editor.set_pinned(first, false);
                    has_joined |= self.join(second, Some(joined), moved);
                }
            }
        }
        let converted = conversion.apply(&mut self.editor, new);
        self.editor.forward(old, converted);
        has_joined
    }

    fn join(&mut self, node: NodeKey, joined: Option<Conversion>, input: ValueKey) -> bool {
        let Some((joined, output)) = joined.zip(self.editor.output(node, 0)) else { return false };
        let result = joined.apply(&mut self.editor, input);
        self.editor.forward(output, result);
        self.editor.set_pinned(node, false);
        true
    }

    /// The conversion of an output's value, and whether one of the model's own was joined.
    pub fn convert_output(&mut self, value: ValueKey, conversion: &Conversion) -> (ValueKey, bool) {
        let value = self.editor.current(value);
        if let Some((last, own)) = self.maker_of(Some(value)) {
            let source = self.editor.input(last, 0);
            if let Some((joined, source)) = own.then(conversion).zip(source) {
                self.editor.set_pinned(last, false);
                return (joined.apply(&mut self.editor, source), true);
            }
            if let Some((earlier, beyond)) = self.maker_of(source).filter(|_| !conversion.is_like(&own))
                && let Some((joined, source)) = beyond.then(conversion).zip(self.editor.input(earlier, 0))
            {
                self.editor.set_pinned(last, false);
                self.editor.set_pinned(earlier, false);
                let converted = joined.apply(&mut self.editor, source);
                return (own.apply(&mut self.editor, converted), true);
            }
        }
        (conversion.apply(&mut self.editor, value), false)
    }
}
