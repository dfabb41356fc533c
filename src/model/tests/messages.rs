use super::*;
use crate::model::{AttributeValue, Declared, Dim, HeaderEdit, Name, proto, splice::Span};
use prost::Message;

fn in_graph(fields: &[u8]) -> Vec<u8> {
    [file(&[], &[]), field(MODEL_GRAPH, fields)].concat()
}

fn node(attributes: &[Vec<u8>]) -> Vec<u8> {
    let attributes: Vec<u8> = attributes.iter().flat_map(|x| field(NODE_ATTRIBUTE, x)).collect();
    [field(NODE_OP, b"Op"), field(NODE_DOMAIN, b"old"), attributes].concat()
}

fn imports(model: &ModelFile, opsets: &crate::model::Opsets) -> Vec<(String, i64)> {
    let mut imports: Vec<_> =
        opsets.iter().map(|(&domain, &version)| (model[domain].to_owned(), version)).collect();
    imports.sort();
    imports
}

#[test]
fn the_header_is_set_by_key() {
    let metadata = [("a", "1"), ("b", "2"), ("a", "3"), ("c", "4")];
    let metadata =
        metadata.map(|(key, value)| field(MODEL_METADATA, &entry(key.as_bytes(), value.as_bytes())));
    let opsets =
        [&b"ai.onnx"[..], b"gone"].map(|x| field(MODEL_OPSET, &[field(1, x), int_field(2, 1)].concat()));
    let model = load([file(&[], &[]), metadata.concat(), opsets.concat()].concat());
    let edit = HeaderEdit {
        ir_version: Some(10),
        imports: &[("", Some(21)), ("com.acme", Some(2)), ("gone", None)],
        metadata: &[("a", Some("x")), ("c", None), ("d", Some("y"))],
    };
    let bytes = written(model.with_header(&edit).unwrap());
    let header = proto::Model::decode(&bytes[..]).unwrap();
    let entries: Vec<_> = header.metadata.iter().map(|entry| [entry.key(), entry.value()].concat()).collect();
    assert_eq!((header.ir_version, header.opsets.len()), (Some(10), 2));
    assert_eq!(entries, [b"ax", b"b2", b"dy"]);
    let again = load(bytes);
    assert_eq!(imports(&again, &again.opsets), [(String::new(), 21), ("com.acme".into(), 2)]);
}

#[test]
fn a_function_gets_other_imports_whole_or_taken_apart() {
    let function = [field(FUNCTION_NAME, b"F"), field(FUNCTION_OPSET, &int_field(2, 17))].concat();
    let model = load([file(&[], &[]), field(MODEL_FUNCTION, &function)].concat());
    let (old, new) = (model.function_messages().into_values().next().unwrap(), [("", Some(13))]);
    let redrafted = GraphDraft::new(true).finish(&old.parts().rest.with_imports(&new)).into_function(b"G");
    let main = GraphDraft::new(false).finish(&Default::default());
    let again = load(file(&[], &[])).with_graphs(&main, &[old.with_imports(&new), redrafted]).unwrap();
    let all: Vec<_> = again.functions.values().map(|function| imports(&again, &function.opsets)).collect();
    assert_eq!(all, [[(String::new(), 13)], [(String::new(), 13)]]);
}

#[test]
fn a_node_goes_to_another_domain() {
    let (model, mut draft) = (load(in_graph(&field(GRAPH_NODE, &node(&[])))), GraphDraft::new(false));
    let original = model.nodes.first();
    for domain in [None, Some(&b"com.acme"[..]), Some(b"")] {
        let node = NodeDraft { name: b"", op: b"Op", inputs: &[], outputs: &[], attributes: &[], original };
        draft.node_in_domain(&node, domain);
    }
    let again = model.with_graphs(&draft.finish(&Default::default()), &[]).unwrap();
    assert_eq!(
        again.nodes.iter().map(|node| &again[node.domain]).collect::<Vec<_>>(),
        ["old", "com.acme", ""]
    );
}

#[test]
fn an_attribute_of_each_kind_is_written_as_it_was_read() {
    let dense = [int_field(DATA_DIMS, 1), int_field(DATA_DTYPE, 2), raw(&[7])].concat();
    let shape = field(TENSOR_SHAPE, &field(SHAPE_DIM, &field(DIM_NAME, b"n")));
    let ty = field(TYPE_TENSOR, &[int_field(TENSOR_DTYPE, 1), shape].concat());
    let of_kind = |kind| proto::Attribute { name: Some("a".into()), kind: Some(kind), ..Default::default() };
    let sparse = [field(SPARSE_VALUES, &dense), field(SPARSE_INDICES, &dense)].concat();
    let attributes = [
        proto::Attribute { float: Some(0.5), ..of_kind(1) },
        proto::Attribute { int: Some(-1), ..of_kind(2) },
        proto::Attribute { text: Some("é".into()), ..of_kind(3) },
        proto::Attribute { tensor: vec![dense.into()], ..of_kind(4) },
        proto::Attribute {
            graph: Some(proto::Graph { name: Some("g".into()), ..Default::default() }.into()),
            ..of_kind(5)
        },
        proto::Attribute { floats: vec![1.0, 2.0], ..of_kind(6) },
        proto::Attribute { ints: vec![], ..of_kind(7) },
        proto::Attribute { texts: vec!["x".into(), "".into()], ..of_kind(8) },
        proto::Attribute { sparse_tensor: vec![sparse.into()], ..of_kind(11) },
        proto::Attribute { r#type: Some(proto::Type::decode(&ty[..]).unwrap().into()), ..of_kind(13) },
        proto::Attribute { reference: Some("axes".into()), ..of_kind(7) },
    ];
    let model = load(in_graph(&field(GRAPH_NODE, &node(&attributes.each_ref().map(Message::encode_to_vec)))));
    assert_eq!(model.nodes[0].attributes.len(), attributes.len());
    for (decoded, expected) in model.nodes[0].attributes.iter().zip(attributes) {
        let message = AttributeMessage::new("b", &decoded.value, &model).unwrap();
        assert_eq!(
            proto::Attribute::decode(message.bytes).unwrap(),
            proto::Attribute { name: Some("b".into()), ..expected }
        );
    }
    let lossy = AttributeValue::Text(String::from_utf8_lossy(b"\xff").into());
    for value in [
        AttributeValue::Other,
        AttributeValue::Reference(Name::EMPTY),
        AttributeValue::Graph(model.main),
        lossy,
    ] {
        let error = AttributeMessage::new("b", &value, &model).err().unwrap().to_string();
        assert!(error.starts_with("cannot write the attribute `b`: "), "{error}");
    }
}

#[test]
fn a_tensor_that_comes_in_pieces_is_merged() {
    let pieces =
        [tensor("", DType::Float32, COUNT, &[]), raw(&ramp())].map(|piece| field(ATTRIBUTE_TENSOR, &piece));
    let attribute = [field(ATTRIBUTE_NAME, b"value"), pieces.concat(), int_field(ATTRIBUTE_KIND, 4)].concat();
    let model = load(in_graph(&field(GRAPH_NODE, &node(&[attribute]))));
    assert!(elements(&model) == [ramp()]);
    let data = model.nodes[0].attribute_messages().next().unwrap().data().unwrap();
    assert!(model.packed(&data) == Some(ramp()));
}

#[test]
fn a_type_that_comes_in_pieces_is_merged_and_the_last_size_of_an_axis_counts() {
    let dim = [int_field(DIM_VALUE, 3), field(DIM_NAME, b"n")].concat();
    let pieces = [int_field(TENSOR_DTYPE, 7), field(TENSOR_SHAPE, &field(SHAPE_DIM, &dim))];
    let info = pieces.map(|piece| field(INFO_TYPE, &field(TYPE_TENSOR, &piece))).concat();
    let model = load(in_graph(&field(GRAPH_INPUT, &info)));
    let named = Dim::Named(model.names.find("n").unwrap());
    assert_eq!(model[model.main].inputs[0].declared, Declared::Tensor(Some(DType::Int64), Some(vec![named])));
    let fixed = model.main_parts().inputs[0].with_type(&Declared::Tensor(None, Some(vec![Dim::Fixed(2)])));
    assert_eq!(Span::of(&fixed.0).contents(INFO_TYPE).count(), 1);
    let again = load(in_graph(&field(GRAPH_INPUT, &fixed.0)));
    assert_eq!(
        again[again.main].inputs[0].declared,
        Declared::Tensor(Some(DType::Int64), Some(vec![Dim::Fixed(2)]))
    );
}
