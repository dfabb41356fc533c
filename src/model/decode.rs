//! Protobuf messages to the model's own types.

use super::{
    Attribute, AttributeValue, Data, Declaration, Declared, Dim, Function, Graph, GraphRef, ModelFile, Name,
    Names, Node, NodeRef, Opsets, Source, Stored,
    error::Problem,
    oddities::{Oddities, mistyping},
    order,
    outline::Kind,
    proto,
    splice::{Span, merge},
    tensors::edit_tensors,
};
use crate::{
    base::limits::{MAX_NESTING, MAX_RANK},
    tensor::DType,
};
use bytes::Bytes;
use itertools::Itertools;
use prost::Message;
use std::sync::Arc;

type Decoded<T> = Result<T, Problem>;

pub(super) fn model(bytes: Bytes, source: Arc<dyn Source>) -> Decoded<ModelFile> {
    let model = proto::Model::decode(bytes.clone())?;
    let main = model.graph.ok_or(Problem::NoGraph)?;
    let mut decoder = Decoder {
        names: Names::with_capacity(main.nodes.len() + main.inputs.len() + main.initializers.len() + 64),
        nodes: Vec::with_capacity(main.nodes.len()),
        graphs: Vec::new(),
        depth: 0,
        other_tensors: Vec::new(),
        oddities: Oddities { lacks_ir_version: model.ir_version.is_none(), ..Oddities::default() },
    };
    let main = decoder.graph(main)?;
    let functions = model.functions.into_iter().map(|function| decoder.function(function));
    let functions = functions.map_ok(|x| ((x.domain, x.name, x.overload), x)).collect::<Decoded<Vec<_>>>()?;
    decoder.oddities.repeated_functions = functions.iter().map(|x| x.0).duplicates().map(|x| x.1).collect();
    let repeated_keys = model.metadata.iter().map(proto::Entry::key).duplicates();
    decoder.oddities.repeated_keys = repeated_keys.map(|key| decoder.names.add_label(key)).collect();
    decoder.add_other_tensors(&model.training, Kind::Training)?;
    let opsets = decoder.opsets(&model.opsets);
    let Decoder { names, nodes, graphs, oddities, other_tensors, .. } = decoder;
    let ir_version = model.ir_version.unwrap_or_default();
    Ok(ModelFile {
        outline: bytes,
        source,
        data_files: Default::default(),
        new_weights: Default::default(),
        other_tensors,
        data_faults: Vec::new(),
        names,
        ir_version,
        opsets,
        main,
        oddities,
        functions: functions.into_iter().collect(),
        graphs,
        nodes,
    })
}

impl Node {
    /// The node's metadata, and its doc string under the key `doc_string`.
    pub fn notes(&self) -> Vec<(String, String)> {
        let notes = proto::NodeNotes::decode(self.bytes.clone()).unwrap_or_default();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let entries = notes.metadata.iter().map(|entry| (text(entry.key()), text(entry.value())));
        entries.chain(notes.doc.iter().map(|doc| ("doc_string".into(), text(doc)))).collect()
    }
}

struct Decoder {
    names: Names,
    nodes: Vec<Node>,
    graphs: Vec<Graph>,
    depth: usize,
    oddities: Oddities,
    other_tensors: Vec<Stored>,
}

impl Decoder {
    fn domain(&mut self, domain: &[u8]) -> Name {
        self.names.add(super::header::short_domain(domain))
    }

    fn opsets(&mut self, opsets: &[proto::Opset]) -> Opsets {
        opsets.iter().map(|opset| (self.domain(opset.domain()), opset.version())).collect()
    }

    fn function(&mut self, function: proto::Function) -> Decoded<Function> {
        let untyped = |names: &[Bytes]| {
            let info = |name: &Bytes| proto::ValueInfo { name: Some(name.clone()), r#type: None };
            names.iter().map(|name| info(name).encode_to_vec().into()).collect()
        };
        let (inputs, outputs) = (untyped(&function.inputs), untyped(&function.outputs));
        Ok(Function {
            name: self.names.add(function.name()),
            domain: self.domain(function.domain()),
            overload: self.names.add(function.overload()),
            opsets: self.opsets(&function.opsets),
            defaults: function.defaults.into_iter().map(|x| self.attribute(x)).collect::<Decoded<_>>()?,
            body: self.graph(proto::Graph {
                nodes: function.nodes,
                inputs,
                outputs,
                ..Default::default()
            })?,
        })
    }

    fn graph(&mut self, message: proto::Graph) -> Decoded<GraphRef> {
        if self.depth > MAX_NESTING {
            return Err(Problem::TooDeep);
        }
        let is_main = self.depth == 0 && self.graphs.is_empty();
        self.depth += 1;
        let mut graph = Graph {
            inputs: self.declarations(message.inputs)?,
            outputs: self.declarations(message.outputs)?,
            value_info: self.declarations(message.value_info)?,
            is_named: message.name.is_some_and(|name| !name.is_empty()),
            ..Graph::default()
        };
        for bytes in message.initializers {
            graph.initializers.push(Stored::decode(Data::dense(bytes), &mut self.names)?);
        }
        for sparse in message.sparse_initializers {
            graph.initializers.push(Stored::decode(Data::sparse(sparse), &mut self.names)?);
        }
        graph.nodes.reserve(message.nodes.len());
        for (position, bytes) in message.nodes.into_iter().enumerate() {
            let node = self.node(bytes, position)?;
            graph.nodes.push(NodeRef::at(self.nodes.len()));
            self.nodes.push(node);
        }
        self.depth -= 1;
        // The quick test takes time by the names in the whole file, so only the main graph gets it.
        if !(is_main && order::is_sound(&graph, &self.nodes, &self.graphs, self.names.count())) {
            order::sort(&mut graph, &mut self.nodes, &self.graphs);
        }
        self.graphs.push(graph);
        Ok(GraphRef(self.graphs.len() - 1))
    }

    /// Decodes a node by hand, for speed: generated code would count a reference to the file for each name.
    fn node(&mut self, bytes: Bytes, position: usize) -> Decoded<Node> {
        let mut node = Node { position, ..Node::default() };
        for field in Span::of(&bytes).fields() {
            match (field.number, field.content(field.number).map(|content| content.bytes)) {
                (0, _) => return Err(Problem::BadNode),
                (1, Some(name)) => node.inputs.push(self.names.add(name)),
                (2, Some(name)) => node.outputs.push(self.names.add(name)),
                (3, Some(name)) => node.name = self.names.add_label(name),
                (4, Some(name)) => node.op = self.names.add(name),
                (5, Some(attribute)) => {
                    // Most nodes have none or one, and a list would grow to room for four.
                    node.attributes.reserve_exact(usize::from(node.attributes.is_empty()));
                    let attribute = match self.plain_attribute(&bytes, attribute) {
                        Some(plain) => plain?,
                        None => {
                            let message = proto::Attribute::decode(bytes.slice_ref(attribute))?;
                            if let Some(has_own_value) = mistyping(&message) {
                                node.has_unreadable_attribute |= !has_own_value;
                                node.mistyped_attribute = self.names.add(message.name());
                            }
                            self.attribute(message)?
                        }
                    };
                    node.attributes.push(attribute);
                }
                (7, Some(name)) => {
                    node.domain = self.domain(name);
                    node.spells_out_domain = node.domain.is_empty() && !name.is_empty();
                }
                (8, Some(name)) => node.overload = self.names.add(name),
                _ => {}
            }
        }
        Ok(Node { bytes, ..node })
    }

    /// An attribute that is just a name, one integer or tensor, and its kind, as most are.
    fn plain_attribute(&mut self, node: &Bytes, message: &[u8]) -> Option<Decoded<Attribute>> {
        let [name, value, kind] = Span::of(message).fields().collect_array()?;
        let name = name.content(1).filter(|_| kind.number == 20)?.bytes;
        let value = match (value.number, kind.integer()?) {
            (3, 2) => Ok(AttributeValue::Int(value.integer()?)),
            (5, 4) => Stored::decode(Data::dense(node.slice_ref(value.content(5)?.bytes)), &mut self.names)
                .map(|stored| AttributeValue::Tensor(stored.into())),
            _ => return None,
        };
        Some(value.map(|value| Attribute { name: self.names.add(name), value }).map_err(Problem::from))
    }

    /// Notes the tensors in messages that inference has no use for, since they may have external data.
    fn add_other_tensors(&mut self, messages: &[Bytes], kind: Kind) -> Decoded<()> {
        for message in messages {
            let mut add = |tensor: &[u8]| -> Decoded<()> {
                let data = Data::dense(Bytes::copy_from_slice(tensor));
                self.other_tensors.push(Stored::decode(data, &mut self.names)?);
                Ok(())
            };
            if kind == Kind::Tensor {
                add(message)?;
            } else {
                edit_tensors(message, kind, &mut |found| add(found.message).map(|()| None))?;
            }
        }
        Ok(())
    }

    fn tensor_attribute(&mut self, data: Data) -> Decoded<AttributeValue> {
        Ok(AttributeValue::Tensor(Stored::decode(data, &mut self.names)?.into()))
    }

    fn attribute(&mut self, message: proto::Attribute) -> Decoded<Attribute> {
        self.add_other_tensors(&message.tensors, Kind::Tensor)?;
        self.add_other_tensors(&message.sparse_tensors, Kind::Sparse)?;
        self.add_other_tensors(&message.graphs, Kind::Graph)?;
        let name = self.names.add(message.name());
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        // Old files leave out the kind. Others leave out a value that is 0 or empty, but give the kind.
        let value = match (message.kind(), message) {
            (_, proto::Attribute { reference: Some(to), .. }) if !to.is_empty() => {
                AttributeValue::Reference(self.names.add(&to))
            }
            (1, x) | (0, x @ proto::Attribute { float: Some(_), .. }) => AttributeValue::Float(x.float()),
            (2, x) | (0, x @ proto::Attribute { int: Some(_), .. }) => AttributeValue::Int(x.int()),
            (3, x) | (0, x @ proto::Attribute { text: Some(_), .. }) => {
                AttributeValue::Text(text(x.text()).into())
            }
            (_, x) if !x.tensor.is_empty() => {
                self.tensor_attribute(Data::dense(merge(x.tensor).unwrap_or_default()))?
            }
            (_, x) if !x.sparse_tensor.is_empty() => {
                self.tensor_attribute(Data::sparse(merge(x.sparse_tensor).unwrap_or_default()))?
            }
            (_, proto::Attribute { graph: Some(graph), .. }) => AttributeValue::Graph(self.graph(*graph)?),
            (_, proto::Attribute { r#type: Some(ty), .. }) => {
                AttributeValue::Type(self.declared(Some(&ty)).into())
            }
            (kind, x) if kind == 6 || !x.floats.is_empty() => AttributeValue::Floats(x.floats.into()),
            (kind, x) if kind == 8 || !x.texts.is_empty() => {
                AttributeValue::Texts(x.texts.iter().map(|bytes| text(bytes)).collect())
            }
            (0 | 7, x) => AttributeValue::Ints(x.ints.into()),
            _ => AttributeValue::Other,
        };
        Ok(Attribute { name, value })
    }

    fn declarations(&mut self, infos: Vec<Bytes>) -> Decoded<Vec<Declaration>> {
        let declaration = |bytes: Bytes| {
            let info = proto::ValueInfo::decode(bytes)?;
            let name = self.names.add(info.name());
            if let Some(proto::Type { kind: Some(proto::r#type::Kind::Opaque(_)) }) = info.r#type {
                self.oddities.opaque.insert(name);
            }
            Ok(Declaration { name, declared: self.declared(info.r#type.as_ref()) })
        };
        infos.into_iter().map(declaration).collect()
    }

    fn declared(&mut self, ty: Option<&proto::Type>) -> Declared {
        use proto::r#type::Kind;
        match ty.and_then(|ty| ty.kind.as_ref()) {
            None | Some(Kind::Opaque(_)) => Declared::Nothing,
            Some(Kind::Tensor(tensor) | Kind::SparseTensor(tensor)) => {
                let shape = tensor.shape.as_ref().filter(|shape| shape.dims.len() <= MAX_RANK);
                let dims = shape.map(|shape| shape.dims.iter().map(|x| self.dim(x)).collect());
                Declared::Tensor(DType::from_code(tensor.dtype().into()), dims)
            }
            Some(Kind::Sequence(of)) => Declared::Sequence(self.declared(of.element.as_deref()).into()),
            Some(Kind::Optional(of)) => Declared::Optional(self.declared(of.element.as_deref()).into()),
            Some(Kind::Map(map)) => {
                Declared::Map(DType::from_code(map.key().into()), self.declared(map.value.as_deref()).into())
            }
        }
    }

    fn dim(&mut self, dim: &proto::Dim) -> Dim {
        use proto::dim::Size;
        match &dim.size {
            Some(Size::Value(value @ 0..)) => Dim::Fixed(*value),
            Some(Size::Name(name)) if !matches!(&name[..], b"" | b"?" | b"-1" | b"None" | b"none") => {
                Dim::Named(self.names.add(name))
            }
            _ => Dim::Open,
        }
    }
}
