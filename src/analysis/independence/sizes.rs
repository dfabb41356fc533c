//! Which formulas differ between the large run and the small one.

use super::{
    fill::Fill,
    state::{Cause, Region, Separated, TrackedAxis},
};
use crate::{
    diagnostic::NodeId,
    infer::{Basis, Inference, ValueId},
    symbolic::{Cond, Facts, Interval, Size, Symbol},
    tensor::{Element, Shape, Strided, Tensor, Type, Values},
};
use foldhash::HashSet;

pub struct Sizes<'a> {
    inference: &'a Inference,
    facts: Facts,
    /// The batch, or the size that is padded.
    pub symbol: Symbol,
    pub is_padding: bool,
    /// How many positions are added.
    added: Size,
    /// How far an element of the diagonal is from the last real position.
    distance: Size,
    /// The nodes that get the same operands in both runs, so that sizes which they decide are the same too.
    pub steady_nodes: HashSet<NodeId>,
}

impl<'a> Sizes<'a> {
    pub fn new(inference: &'a Inference, size: Size, is_padding: bool) -> Result<Self, Cause> {
        let facts = inference.facts();
        let needs = |breaks: &dyn Fn(Cond) -> bool| {
            inference.requirements.iter().find(|x| x.certain && breaks(x.condition)).map(|x| x.node)
        };
        let Some(symbol) = facts.simplify(size).as_symbol() else {
            let node = needs(&|cond| !cond.symbols().is_disjoint(&size.symbols()));
            return Err(Cause::new(node, "fixes the size, or ties it to others"));
        };
        let alone = |other| (other == symbol || size.as_symbol() == Some(other)).then_some(1);
        if !is_padding && let Some(node) = needs(&|cond| cond.evaluate(&alone) == Some(false)) {
            return Err(Cause::new(node, "does not take one sample alone"));
        }
        let order = inference.symbols.last().map_or(0, |info| info.symbol.order()) + 1;
        let fresh =
            |name, nth, least: i64| Symbol::derived(name, order + nth, Interval::at_least(least)).into();
        let (added, distance) = (fresh("added", 0, 1), fresh("distance", 1, 0));
        Ok(Self { inference, facts, symbol, is_padding, added, distance, steady_nodes: HashSet::default() })
    }

    pub fn plain(&self, size: Size) -> Size {
        self.facts.simplify(size)
    }

    pub fn proves(&self, cond: Cond) -> bool {
        self.facts.implies(cond)
    }

    /// A tensor, or what the items of a sequence have in common. Declared types prove nothing.
    pub fn tensor(&self, value: ValueId) -> Option<&'a Tensor> {
        let inference = self.inference;
        match &inference[value].ty {
            _ if inference[value].basis != Basis::Inferred => None,
            Type::Sequence(sequence) => sequence.element.as_tensor(),
            other => other.as_tensor(),
        }
    }

    pub fn shape(&self, value: ValueId) -> Option<Shape> {
        Some(self.tensor(value)?.shape.as_ref()?.iter().map(|&size| self.plain(size)).collect())
    }

    /// Whether nothing in it but the asked size differs between the runs.
    pub fn is_formula(&self, size: Size) -> bool {
        let is_steady = |symbol: Symbol| {
            let node = self.inference.source(symbol).and_then(|source| source.node());
            node.is_none_or(|node| self.steady_nodes.contains(&node))
        };
        let has_derived = size.newest_symbol().is_some_and(Symbol::is_derived);
        size.is_known() && (!has_derived || size.symbols().into_iter().all(is_steady))
    }

    /// Whether both runs have the same value for it.
    pub fn is_steady(&self, size: Size) -> bool {
        match size.as_symbol() {
            _ if size.as_int().is_some() => true,
            Some(symbol) => symbol != self.symbol && self.is_formula(size),
            None => self.is_formula(size) && !size.symbols().contains(&self.symbol),
        }
    }

    /// Whether the asked size is in the value's shape.
    pub fn shows_in_shape(&self, value: ValueId) -> bool {
        let shows =
            |&size: &Size| size.as_int().is_none() && self.plain(size).symbols().contains(&self.symbol);
        self.tensor(value)
            .and_then(|tensor| tensor.shape.as_ref())
            .is_some_and(|shape| shape.iter().any(shows))
    }

    /// Its value in a run where the asked size is `value`, and all others are 6.
    pub fn example(&self, size: Size, value: i64) -> Option<i64> {
        size.evaluate(&|symbol| Some(if symbol == self.symbol { value } else { 6 }))
    }

    /// Whether usual sizes show that it differs between the runs.
    pub fn differs(&self, size: Size) -> bool {
        let (small, large) = if self.is_padding { (7, 11) } else { (1, 3) };
        self.example(size, small).zip(self.example(size, large)).is_some_and(|(a, b)| a != b)
    }

    /// The place on an axis of this size, if it is a multiple of the batch or grows with the padding.
    pub fn place(&self, axis: usize, size: Size) -> Option<TrackedAxis> {
        let own = Size::from(self.symbol);
        if size == own || size.exact_div(own).is_some_and(|rest| self.is_steady(rest)) {
            return Some(TrackedAxis::whole(axis, own));
        }
        self.grows(size).then(|| TrackedAxis::whole(axis, size))
    }

    /// Whether padding never makes it smaller.
    pub fn grows(&self, size: Size) -> bool {
        let own = Size::from(self.symbol);
        self.is_padding
            && self.is_formula(size)
            && (self.is_steady(size - own) || self.proves(size.with(own, own + self.added).at_least(size)))
    }

    /// Whether the places account for all that differs in the shape.
    pub fn explains(&self, places: &[TrackedAxis], shape: &[Size]) -> bool {
        let is_explained = |(axis, &size): (usize, &Size)| {
            let mut lengths = places.iter().filter(|place| place.axis == axis).map(|place| place.length);
            let divided =
                |rest: Size, length| if rest == length { Some(Size::ONE) } else { rest.exact_div(length) };
            lengths.try_fold(size, divided).is_some_and(|rest| self.is_steady(rest))
        };
        places.iter().all(|place| place.axis < shape.len()) && shape.iter().enumerate().all(is_explained)
    }

    /// The first and the last index along an axis, in a region of a padded tensor.
    pub fn span(
        &self,
        places: &[TrackedAxis],
        shape: &[Size],
        axis: usize,
        region: Region,
    ) -> Option<(Size, Size)> {
        let size = *shape.get(axis)?;
        let Some(at) = places.iter().position(|place| place.axis == axis) else {
            return Some((Size::ZERO, size - 1));
        };
        places[at].is_whole(shape).then(|| match region {
            Region::Diagonal => (size - 1 - self.distance, size - 1 - self.distance),
            _ if region.is_padded_at(at) => (size, size + self.added - 1),
            _ => (Size::ZERO, size - 1),
        })
    }

    /// The elements as a linear function of their index.
    pub fn ramp(&self, value: ValueId) -> Option<Strided> {
        let ramp = self.tensor(value)?.as_ramp()?;
        let strides = ramp.strides.iter().map(|&stride| self.plain(stride)).collect();
        Some(Strided { strides, offset: self.plain(ramp.offset) })
    }

    /// The tensor with the bounds that its positions have in each region, if it counts them.
    pub fn with_positions(&self, value: ValueId, apart: &Separated) -> Option<Separated> {
        if !self.is_padding || !matches!(self.tensor(value)?.values, Values::Ramp(_)) {
            return None;
        }
        let (ramp, shape) = (self.ramp(value)?, self.shape(value)?);
        if !self.is_steady(ramp.offset) || !ramp.strides.iter().all(|&stride| self.is_steady(stride)) {
            return None;
        }
        let bounds = |region| {
            let (mut least, mut greatest) = (ramp.offset, ramp.offset);
            for (axis, &stride) in ramp.strides.iter().enumerate().filter(|&(_, &x)| x != Size::ZERO) {
                let (first, last) = self.span(&apart.places, &shape, axis, region)?;
                least = least + stride.max(0) * first + stride.min(0) * last;
                greatest = greatest + stride.max(0) * last + stride.min(0) * first;
            }
            Some(Fill::between(least, greatest))
        };
        Separated::new(apart.places.clone(), |region| bounds(region).unwrap_or(apart.fill(region)))
    }

    /// The formulas in a small tensor's elements, if inference knows all of those.
    pub fn formulas(&self, value: ValueId) -> Option<Vec<Size>> {
        let mut formulas = Vec::new();
        self.inference[value].ty.as_tensor()?;
        for &element in self.tensor(value)?.elements()?.iter() {
            match element {
                Element::Int(Size::Int(_)) | Element::Float(_) => {}
                Element::Int(size) => formulas.push(self.plain(size)),
                Element::Ratio(x) => formulas.extend([self.plain(x.numerator), self.plain(x.denominator)]),
            }
        }
        formulas.iter().all(|&size| self.is_formula(size)).then_some(formulas)
    }

    /// What inference knows of the elements of a tensor that both runs have alike.
    pub fn known_fill(&self, value: ValueId) -> Option<Fill> {
        let tensor = self.tensor(value)?;
        if tensor.dtype?.is_float() {
            return Fill::of_floats(&tensor.elements()?);
        }
        let (least, greatest) = tensor.extremes()?;
        let (least, greatest) = (self.plain(least), self.plain(greatest));
        (self.is_steady(least) && self.is_steady(greatest)).then(|| Fill::between(least, greatest))
    }
}
