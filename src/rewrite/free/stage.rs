//! One rewrite of the model, from its inputs' new types to the check of the result.

use super::{Decisions, axes, batch, request::Axis, rewriter::Rewriter, verify};
use crate::{
    diagnostic::{Code, Diagnostic},
    infer::{Inference, Options, UsageError, infer},
    model::{Declared, Dim},
    rewrite::{
        driver::Declined,
        editor::{Edited, Editor, ValueKey},
        summary::{Changed, Freed, Summary},
    },
    symbolic::{Interval, Size},
};
use bytes::Bytes;
use foldhash::HashMap;
use itertools::Itertools;

/// Frees the batch, or all other axes.
pub struct Stage<'a> {
    pub old: &'a Inference,
    pub axes: &'a [Axis],
    pub is_batch: bool,
    pub decisions: &'a Decisions,
}

impl Stage<'_> {
    /// Gives the inference of the new model, and changes `options` to those that it was inferred with.
    pub fn run(&self, options: &mut Options, summary: &mut Summary) -> Result<Inference, Declined> {
        let old = self.old;
        let sizes = match self.sizes() {
            _ if old.has_errors() => return Err(Declined::invalid(old)),
            Ok(sizes) => sizes,
            Err(obstacle) => return Err(Declined::by(old, &[obstacle])),
        };
        let mut rewriter = Rewriter::new(old);
        let keys = self.retype_inputs(&mut rewriter.editor, options);
        let places = self.axes.iter().map(|axis| (keys[axis.input], axis.axis)).collect_vec();
        let expected = match sizes[..] {
            [(name, count)] if self.is_batch => batch::free(&mut rewriter, name, &places, count),
            _ => {
                let names = self.axes.iter().map(|axis| axis.name.as_str());
                axes::free(&mut rewriter, &places.iter().copied().zip(names).collect_vec(), self.decisions);
                Vec::new()
            }
        };
        let Rewriter { editor, changes, obstacles, kept, .. } = rewriter;
        if !obstacles.is_empty() {
            return Err(Declined::by(old, &obstacles));
        }
        let edited = editor.finish()?;
        let is_left = |name: &String| old.symbols.iter().any(|info| info.symbol.name() == name);
        let dims = options.dims.iter().filter(|(name, _)| is_left(name)).cloned().collect();
        *options = Options { dims, ..options.without_sizes() };
        let (new, obstacles) = self.verify(&edited, options, &sizes, &expected)?;
        summary.freed.extend(sizes.iter().map(|&(name, size)| Freed {
            name: name.into(),
            size,
            is_batch: self.is_batch,
        }));
        for (node, own) in
            &changes.into_iter().sorted_by_key(|(node, _)| (node.is_none(), *node)).chunk_by(|x| x.0)
        {
            let (label, operator) =
                node.map(|node| (old.label(node).into(), old.op_type(node).into())).unzip();
            summary.changes.push(Changed { node: label, operator, how: own.map(|(_, how)| how).collect() });
        }
        for (node, constants) in kept {
            let Some(node) = node else { continue };
            let (operator, label) = (old.op_type(node), old.label(node));
            summary.outcome.push(format!("{operator} {label} keeps {constants} at every size"));
        }
        let shared = old
            .main()
            .outputs
            .iter()
            .flatten()
            .zip(&expected)
            .filter(|(_, x)| matches!(x, batch::Expected::Shared));
        summary.notes.extend(shared.map(|(&x, _)| {
            format!("the output `{}` does not depend on the samples, and stays as it is", old.name(x))
        }));
        if obstacles.is_empty() { Ok(new) } else { Err(Declined::by(old, &obstacles)) }
    }

    /// Each name with the size that the original has for it.
    fn sizes(&self) -> Result<Vec<(&str, i64)>, Diagnostic> {
        let first_of = |name: &str| self.axes.iter().find(|axis| axis.name == name);
        for (axis, first) in self.axes.iter().filter_map(|axis| Some((axis, first_of(&axis.name)?))) {
            let [size, other] = [axis, first].map(|x| x.size(self.old));
            let [place, first] = [axis, first].map(|x| x.to_text(self.old));
            let why = if size != other {
                format!("{first} is {other} and {place} is {size}, so they are not both `{}`", axis.name)
            } else if size == Size::ZERO {
                format!("{place} is empty, so it is no `{}`", axis.name)
            } else {
                continue;
            };
            return Err(Diagnostic::error(
                Code::CannotFree,
                format!("{why}; say where that is with --axis INPUT:AXIS={}", axis.name),
            ));
        }
        Ok(self
            .axes
            .iter()
            .filter_map(|axis| Some((&*axis.name, axis.size(self.old).as_int()?)))
            .unique()
            .collect())
    }

    /// Names the freed axes, and stores what the options have fixed. Gives the inputs that can be fed.
    fn retype_inputs(&self, editor: &mut Editor, options: &Options) -> Vec<ValueKey> {
        let old = self.old;
        let freed: HashMap<_, _> = self.axes.iter().map(|x| ((x.input, x.axis), x)).collect();
        let mut keys = Vec::new();
        for (port, declaration) in old.model[old.model.main].inputs.iter().enumerate() {
            let (key, at) = (editor[Editor::MAIN].inputs[port].value, keys.len());
            let Some(&input) = old.main().inputs.get(at).filter(|&&x| editor[key].inferred == Some(x)) else {
                continue;
            };
            keys.push(key);
            let (Declared::Tensor(_, declared), Some(shape)) = (&declaration.declared, old[input].ty.shape())
            else {
                continue;
            };
            let named = |name: &[u8]| Dim::Named(Bytes::copy_from_slice(name));
            let dim = |(axis, &size): (usize, &Size)| {
                if let Some(freed) = freed.get(&(at, axis)) {
                    named(freed.name.as_bytes())
                } else if let Some(number) = size.as_int() {
                    Dim::Fixed(number)
                } else if let Some(symbol) = size.as_symbol().filter(|_| options.gives_shape(old.name(input)))
                {
                    named(symbol.name().as_bytes())
                } else if let Some(&Dim::Named(name)) = declared.as_ref().and_then(|dims| dims.get(axis)) {
                    named(old.model.names.bytes(name))
                } else {
                    Dim::Open
                }
            };
            editor.set_input_type(
                Editor::MAIN,
                port,
                &Declared::Tensor(None, Some(shape.iter().enumerate().map(dim).collect())),
            );
        }
        keys
    }

    fn verify(
        &self,
        edited: &Edited,
        options: &mut Options,
        sizes: &[(&str, i64)],
        expected: &[batch::Expected],
    ) -> Result<(Inference, Vec<Diagnostic>), UsageError> {
        let with = |values: fn(i64) -> Interval| {
            let dims = sizes.iter().map(|&(name, size)| (name.into(), values(size)));
            Options { dims: options.dims.iter().cloned().chain(dims).collect(), ..options.clone() }
        };
        let (as_before, open) = (with(Interval::point), with(|_| Interval::at_least(1)));
        let new = infer(&edited.model, &open)?;
        let obstacles = match sizes {
            [(name, _)] if self.is_batch => verify::batch(&new, &edited.lineage(&new), name, expected),
            _ => {
                let same = infer(&edited.model, &as_before)?;
                let others = verify::other_sizes(self.old, &new, &edited.lineage(&new), sizes);
                [verify::old_sizes(self.old, &same, &edited.lineage(&same)), others].concat()
            }
        };
        *options = open;
        Ok((new, obstacles))
    }
}
