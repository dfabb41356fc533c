//! Gives a model other declared types. Every other byte is copied from the original.

use super::{
    AttributeValue, Declared, GraphRef, LoadError, ModelFile, Name, NewType, Node,
    data::NewWeights,
    fields::*,
    splice::{Span, field, replace},
    types::with_type,
};
use foldhash::HashMap;

/// The new declarations of one graph.
#[derive(Default)]
pub struct GraphEdit {
    /// The new types of inputs. An input that is not here stays as it is.
    pub inputs: HashMap<Name, NewType>,
    /// The new types of outputs and `value_info`. An entry of `value_info` that is not here loses its type.
    pub types: HashMap<Name, NewType>,
    /// The names in `types` that get a new entry in `value_info`.
    pub added: Vec<Name>,
}

impl ModelFile {
    /// The model with these declarations. A graph without an edit is kept whole, with the graphs in it.
    pub fn with_types(&self, edits: &HashMap<GraphRef, GraphEdit>) -> Result<Self, LoadError> {
        let outline = Retyper { model: self, edits }.holder(Span::of(&self.outline), MODEL_GRAPH, self.main);
        self.with_outline(outline, &NewWeights::default())
    }
}

/// Walks the bytes beside the decoded model, which has the same lists in the same order.
struct Retyper<'a> {
    model: &'a ModelFile,
    edits: &'a HashMap<GraphRef, GraphEdit>,
}

impl Retyper<'_> {
    /// A message whose field `number` is a graph. If that field is repeated, its pieces are one graph.
    fn holder(&self, message: Span, number: u32, reference: GraphRef) -> Vec<u8> {
        let (mut out, graph) = (Vec::new(), &self.model[reference]);
        let Some(edit) = self.edits.get(&reference) else {
            return message.bytes.to_vec();
        };
        let nodes = graph.nodes.iter().map(|&node| &self.model[node]);
        let holders: HashMap<_, _> = nodes
            .filter(|node| node.subgraphs().next().is_some())
            .map(|node| (node.position, node))
            .collect();
        let mut nodes = (0..).map(|position| holders.get(&position).copied());
        let [mut inputs, mut outputs, mut infos] = [&graph.inputs, &graph.outputs, &graph.value_info]
            .map(|list| list.iter().map(|entry| entry.name));
        let mut pieces_left = message.contents(number).count();
        for outer in message.fields() {
            let Some(part) = outer.content(number) else {
                out.extend(outer.whole.bytes);
                continue;
            };
            let mut body = Vec::new();
            for inner in part.fields() {
                let (content, list) = (inner.content(inner.number).unwrap_or_default(), inner.number);
                let new_type = match list {
                    GRAPH_INPUT => inputs.next().and_then(|name| edit.inputs.get(&name)),
                    GRAPH_OUTPUT => outputs.next().and_then(|name| edit.types.get(&name)),
                    GRAPH_VALUE_INFO => infos.next().and_then(|name| edit.types.get(&name)),
                    _ => None,
                };
                let holder = if list == GRAPH_NODE { nodes.next().flatten() } else { None };
                match (new_type, holder) {
                    (_, Some(node)) => body.extend(field(list, &self.node(content, node))),
                    (None, _) if list == GRAPH_VALUE_INFO => body.extend(untyped(content)),
                    (None | Some(Declared::Nothing), _) => body.extend(inner.whole.bytes),
                    (Some(ty), _) => body.extend(field(list, &with_type(content, INFO_TYPE, ty))),
                }
            }
            pieces_left -= 1;
            for name in edit.added.iter().filter(|_| pieces_left == 0) {
                let named = field(INFO_NAME, self.model.names.bytes(*name));
                body.extend(field(
                    GRAPH_VALUE_INFO,
                    &with_type(Span::of(&named), INFO_TYPE, &edit.types[name]),
                ));
            }
            out.extend(field(number, &body));
        }
        out
    }

    fn node(&self, message: Span, node: &Node) -> Vec<u8> {
        let (mut out, mut attributes) = (Vec::new(), node.attributes.iter());
        for part in message.fields() {
            match part.content(NODE_ATTRIBUTE).and_then(|content| Some((content, &attributes.next()?.value)))
            {
                Some((content, &AttributeValue::Graph(graph))) => {
                    out.extend(field(NODE_ATTRIBUTE, &self.holder(content, ATTRIBUTE_GRAPH, graph)));
                }
                _ => out.extend(part.whole.bytes),
            }
        }
        out
    }
}

/// An entry of `value_info` without its type, or nothing if that leaves only its name.
fn untyped(info: Span) -> Vec<u8> {
    if info.fields().all(|field| matches!(field.number, INFO_NAME | INFO_TYPE)) {
        return Vec::new();
    }
    field(GRAPH_VALUE_INFO, &replace(info, &[INFO_TYPE], Vec::new()))
}
