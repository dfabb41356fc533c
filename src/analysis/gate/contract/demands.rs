//! A contract's demands on batching and padding, which have the contract's names for the sizes.

use super::Contract;
use crate::{
    analysis::gate::{Independence, Question},
    base::toml_file::{TomlError, TomlFile},
    infer::{Options, UsageError, infer},
    model::ModelFile,
    symbolic::{Interval, Size, Symbol},
};
use std::sync::Arc;
use toml::Spanned;

type Key = Option<Spanned<String>>;

impl Question {
    /// The questions that the keys `independent`, `padding` and `mask` of a file ask, each with its size's key.
    pub fn read<'k>(
        file: &TomlFile,
        [independent, padding, mask]: [&'k Key; 3],
    ) -> Result<Vec<(Self, &'k Spanned<String>)>, TomlError> {
        let mut questions: Vec<_> =
            independent.iter().map(|size| (Self::new(size.get_ref(), None), size)).collect();
        match (padding, mask) {
            (Some(size), Some(mask)) => {
                questions.push((Self::new(size.get_ref(), Some(mask.get_ref())), size))
            }
            (Some(size), None) => {
                return Err(file.error(size, "`padding` needs `mask`, the name of an input"));
            }
            (None, Some(mask)) => return Err(file.error(mask, "`mask` needs `padding`, the name of a size")),
            (None, None) => {}
        }
        Ok(questions)
    }
}

impl Contract {
    /// The answers for a model whose inputs are the contract's.
    pub(super) fn ask(
        &self,
        model: &Arc<ModelFile>,
        options: &Options,
    ) -> Result<Vec<Independence>, UsageError> {
        if self.questions.is_empty() {
            return Ok(Vec::new());
        }
        // A range could leave out the sample alone.
        let open = |x: Symbol| Symbol::free(x.name(), x.order(), Interval::at_least(x.bounds().lo.min(1)));
        let mut options =
            Options { own_sizes: self.symbols.iter().map(|&x| open(x)).collect(), ..options.clone() };
        for term in &self.inputs {
            let Some(shape) = super::compare::shape_of(&term.ty) else { continue };
            let opened = shape.iter().map(|size| size.substitute(&|symbol| Some(open(symbol).into())));
            options.own_shapes.insert(term.name.clone(), opened.collect());
        }
        let inference = infer(model, &options)?;
        let answer = |question: &Question| {
            let symbol = options.own_sizes.iter().find(|symbol| symbol.name() == question.size);
            let size = symbol.map_or(Size::Unknown, |&symbol| symbol.into());
            question.answer_for(&inference, size)
        };
        self.questions.iter().map(answer).collect()
    }
}
