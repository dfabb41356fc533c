//! Reading and replacing weights of any size. None is held in memory: a changed weight is a function of the
//! old one, which is applied chunk by chunk while the model is written.

use super::{Definition, Editor, GraphKey, ValueKey};
use crate::{
    infer::UsageError,
    model::{Data, Weight, WeightError},
    rewrite::driver::Declined,
    symbolic::Size,
    tensor::Tensor,
};
use std::borrow::Cow;

impl Editor<'_> {
    /// The elements of a stored tensor, or `None` for any other value. An absent data file is an error.
    pub fn weight(&self, value: ValueKey) -> Option<Result<Weight, WeightError>> {
        Some(self.data(value)?.weight(&self.inference.model, self.name(value).unwrap_or_default()))
    }

    /// Stores a new tensor.
    pub fn store_weight(&mut self, graph: GraphKey, weight: Weight) -> Result<ValueKey, WeightError> {
        let tensor = type_of(&weight);
        Ok(self.store(graph, Data::from_weight(weight)?, tensor))
    }

    /// Gives an initializer or a Constant other elements, for all its readers. It keeps its name and metadata.
    pub fn set_weight(&mut self, value: ValueKey, weight: Weight) -> Result<(), WeightError> {
        let Some(old) = self.data(value).filter(|_| !self.is_input(value)) else {
            let stored = self.store_weight(self[value].graph, weight)?;
            self.forward(value, stored);
            return Ok(());
        };
        let own = &mut self.values[value.0];
        own.ty = Cow::Owned(type_of(&weight).into());
        own.info = own.info.as_ref().map(|info| info.without_type());
        let data = old.with_weight(weight)?;
        match own.maker {
            Definition::Node(constant) => self.hold(constant, &data),
            _ => own.data = Some(data),
        }
        Ok(())
    }
}

fn type_of(weight: &Weight) -> Tensor {
    Tensor::new(weight.dims().iter().map(|&dim| Size::Int(dim))).of(Some(weight.dtype()))
}

impl From<WeightError> for Declined {
    fn from(error: WeightError) -> Self {
        Self::Usage(UsageError(error.to_string()))
    }
}
