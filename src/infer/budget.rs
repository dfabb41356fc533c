//! One budget for all the work of a walk, so that a small file stays cheap.
//!
//! Calls and loops multiply nodes, and one node can have thousands of operands or elements. A unit
//! of work is an operand, an axis or a followed element; it takes up to some 40 bytes.

use super::callees::function_of;
use crate::{
    base::limits::{MAX_EXTRA_WORK, MAX_NESTING, MAX_REPEATED_WORK, MAX_SHORT_LIST},
    model::{Attribute, AttributeValue, GraphRef, ModelFile, Node},
    tensor::{Type, Values},
};
use foldhash::HashMap;

/// The fixed cost of a node or a value.
const BASE_COST: usize = 8;
/// How many bytes of a message or a string attribute cost one unit.
const BYTES_PER_UNIT: usize = 32;
/// How often the work that is written in the file may be done, as it is in passes over loop bodies.
const REPEATS: usize = 8;
/// How many elements of long lists the inference of a rewrite keeps.
const MAX_IN_LONG_LISTS: usize = 500_000;

pub(super) struct Budget<'a> {
    model: &'a ModelFile,
    left: usize,
    in_long_lists: usize,
    /// The least work that the bodies of functions expand to.
    expansions: HashMap<GraphRef, usize>,
}

impl<'a> Budget<'a> {
    pub fn new(model: &'a ModelFile) -> Self {
        let lists = model.graphs.iter().map(|graph| {
            graph.inputs.len() + graph.initializers.len() + graph.outputs.len() + graph.value_info.len()
        });
        let written = model.nodes.iter().map(least_work).sum::<usize>() + BASE_COST * lists.sum::<usize>();
        let repeated = written.saturating_mul(REPEATS - 1).min(MAX_REPEATED_WORK);
        Self {
            model,
            left: written + repeated + MAX_EXTRA_WORK,
            in_long_lists: 0,
            expansions: HashMap::default(),
        }
    }

    /// Whether anything would be left after this much work.
    pub fn affords(&self, work: usize) -> bool {
        work < self.left
    }

    pub fn spend(&mut self, work: usize) {
        self.left = self.left.saturating_sub(work);
    }

    pub fn spend_on_node<'t>(
        &mut self,
        attributes: &[Attribute],
        operands: impl Iterator<Item = Option<&'t Type>>,
    ) {
        let operands = operands.map(|ty| 1 + ty.map_or(0, followed_elements)).sum::<usize>();
        self.spend(BASE_COST + attribute_items(attributes) + operands);
    }

    pub fn spend_on_value(&mut self, ty: &Type) {
        self.spend(BASE_COST + ty.shape().map_or(0, <[_]>::len) + followed_elements(ty));
    }

    /// Forgets the elements of a long list once many are kept. A rewrite holds several inferences at a time,
    /// and can evaluate such constants itself.
    pub fn limit_long_lists(&mut self, ty: &mut Type) {
        let count = followed_elements(ty);
        if let Type::Tensor(tensor) = ty
            && count > MAX_SHORT_LIST
            && tensor.small_count().is_some_and(|count| count > MAX_SHORT_LIST)
        {
            self.in_long_lists += count;
            if self.in_long_lists > MAX_IN_LONG_LISTS {
                tensor.values = Values::Unknown;
            }
        }
    }

    pub fn spend_on_message(&mut self, text: &str) {
        self.spend(text.len() / BYTES_PER_UNIT);
    }

    /// The least work of a graph once its calls are expanded. A recursive call is not expanded.
    pub fn expansion(&mut self, graph: GraphRef) -> usize {
        self.expansion_at(graph, 0)
    }

    fn expansion_at(&mut self, graph: GraphRef, depth: usize) -> usize {
        if let Some(&work) = self.expansions.get(&graph) {
            return work;
        }
        if depth > MAX_NESTING {
            return 0;
        }
        self.expansions.insert(graph, 0);
        let (model, mut work) = (self.model, 0_usize);
        for node in model[graph].nodes.iter().map(|&node| &model[node]) {
            work = work.saturating_add(least_work(node));
            for inner in node.subgraphs().chain(function_of(model, node).map(|function| function.body)) {
                work = work.saturating_add(self.expansion_at(inner, depth + 1));
            }
        }
        self.expansions.insert(graph, work);
        work
    }
}

/// The cost of a node, whatever its operands are.
fn least_work(node: &Node) -> usize {
    BASE_COST * (1 + node.outputs.len()) + node.inputs.len() + attribute_items(&node.attributes)
}

fn attribute_items(attributes: &[Attribute]) -> usize {
    let items = |attribute: &Attribute| match &attribute.value {
        AttributeValue::Ints(items) => items.len(),
        AttributeValue::Floats(items) => items.len(),
        AttributeValue::Texts(items) => items.len(),
        AttributeValue::Text(text) => text.len() / BYTES_PER_UNIT,
        _ => 1,
    };
    attributes.iter().map(items).sum()
}

/// The elements or items that a rule may go through. A formula counts by its length.
fn followed_elements(ty: &Type) -> usize {
    match ty {
        Type::Tensor(tensor) => match &tensor.values {
            Values::Unknown => 0,
            Values::Each(elements) => elements.iter().map(|element| element.size().weight() as usize).sum(),
            Values::Columns(columns) => columns.len(),
            Values::Ramp(_) | Values::Extremes(_) => tensor.small_count().unwrap_or(0),
        },
        Type::Sequence(sequence) => {
            sequence.items.iter().flatten().map(|item| BASE_COST + followed_elements(item)).sum()
        }
        Type::Optional(optional) => followed_elements(&optional.element),
        Type::Map(..) | Type::Unknown => 0,
    }
}
