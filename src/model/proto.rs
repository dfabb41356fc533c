//! The parts of the ONNX file format that shape inference reads, by their field numbers.
//!
//! Text is `bytes`, because real files have names that are not UTF-8. Nodes, tensors and declarations
//! are `bytes` too and are decoded one at a time, which keeps memory low and weights unread.
//! Where one tensor is a list of `Bytes`, the repeats are its pieces, which the decoder merges.
//!
//! The messages are declared here and not generated from a schema, which would add dozens of crates to every build.

use bytes::Bytes;
use prost::Message;

#[derive(Clone, PartialEq, Message)]
pub struct Model {
    #[prost(int64, optional, tag = "1")]
    pub ir_version: Option<i64>,
    #[prost(message, optional, tag = "7")]
    pub graph: Option<Graph>,
    #[prost(message, repeated, tag = "8")]
    pub opsets: Vec<Opset>,
    #[prost(message, repeated, tag = "14")]
    pub metadata: Vec<Entry>,
    #[prost(bytes = "bytes", repeated, tag = "20")]
    pub training: Vec<Bytes>,
    #[prost(message, repeated, tag = "25")]
    pub functions: Vec<Function>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Opset {
    #[prost(bytes = "bytes", optional, tag = "1")]
    pub domain: Option<Bytes>,
    #[prost(int64, optional, tag = "2")]
    pub version: Option<i64>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Graph {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    pub nodes: Vec<Bytes>,
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub name: Option<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "5")]
    pub initializers: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "11")]
    pub inputs: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "12")]
    pub outputs: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "13")]
    pub value_info: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "15")]
    pub sparse_initializers: Vec<Bytes>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Function {
    #[prost(bytes = "bytes", optional, tag = "1")]
    pub name: Option<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "4")]
    pub inputs: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "5")]
    pub outputs: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "7")]
    pub nodes: Vec<Bytes>,
    #[prost(message, repeated, tag = "9")]
    pub opsets: Vec<Opset>,
    #[prost(bytes = "bytes", optional, tag = "10")]
    pub domain: Option<Bytes>,
    #[prost(message, repeated, tag = "11")]
    pub defaults: Vec<Attribute>,
    #[prost(bytes = "bytes", optional, tag = "13")]
    pub overload: Option<Bytes>,
}

/// The fields of a node that only describe it. `decode.rs` reads the others itself.
#[derive(Clone, PartialEq, Message)]
pub struct NodeNotes {
    #[prost(bytes = "bytes", optional, tag = "6")]
    pub doc: Option<Bytes>,
    #[prost(message, repeated, tag = "9")]
    pub metadata: Vec<Entry>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Attribute {
    #[prost(bytes = "bytes", optional, tag = "1")]
    pub name: Option<Bytes>,
    #[prost(float, optional, tag = "2")]
    pub float: Option<f32>,
    #[prost(int64, optional, tag = "3")]
    pub int: Option<i64>,
    #[prost(bytes = "bytes", optional, tag = "4")]
    pub text: Option<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "5")]
    pub tensor: Vec<Bytes>,
    /// Graphs and types are rare and large, so boxing them keeps every other attribute small.
    #[prost(message, optional, boxed, tag = "6")]
    pub graph: Option<Box<Graph>>,
    #[prost(float, repeated, packed = "false", tag = "7")]
    pub floats: Vec<f32>,
    #[prost(int64, repeated, packed = "false", tag = "8")]
    pub ints: Vec<i64>,
    #[prost(bytes = "bytes", repeated, tag = "9")]
    pub texts: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "10")]
    pub tensors: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "11")]
    pub graphs: Vec<Bytes>,
    #[prost(message, optional, boxed, tag = "14")]
    pub r#type: Option<Box<Type>>,
    #[prost(int32, optional, tag = "20")]
    pub kind: Option<i32>,
    #[prost(bytes = "bytes", optional, tag = "21")]
    pub reference: Option<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "22")]
    pub sparse_tensor: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "23")]
    pub sparse_tensors: Vec<Bytes>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Tensor {
    #[prost(int64, repeated, packed = "false", tag = "1")]
    pub dims: Vec<i64>,
    #[prost(int32, optional, tag = "2")]
    pub dtype: Option<i32>,
    #[prost(bytes = "bytes", optional, tag = "8")]
    pub name: Option<Bytes>,
    #[prost(bytes = "bytes", optional, tag = "9")]
    pub raw: Option<Bytes>,
    #[prost(message, repeated, tag = "13")]
    pub external: Vec<Entry>,
    #[prost(int32, optional, tag = "14")]
    pub location: Option<i32>,
}

/// More fields of a tensor, read only where it is small.
#[derive(Clone, PartialEq, Message)]
pub struct TensorData {
    #[prost(float, repeated, packed = "false", tag = "4")]
    pub floats: Vec<f32>,
    #[prost(int32, repeated, packed = "false", tag = "5")]
    pub int32s: Vec<i32>,
    #[prost(int64, repeated, packed = "false", tag = "7")]
    pub int64s: Vec<i64>,
    #[prost(double, repeated, packed = "false", tag = "10")]
    pub doubles: Vec<f64>,
    #[prost(uint64, repeated, packed = "false", tag = "11")]
    pub uint64s: Vec<u64>,
}

#[derive(Clone, PartialEq, Message)]
pub struct SparseTensor {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    pub values: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub indices: Vec<Bytes>,
    #[prost(int64, repeated, packed = "false", tag = "3")]
    pub dims: Vec<i64>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Entry {
    #[prost(bytes = "bytes", optional, tag = "1")]
    pub key: Option<Bytes>,
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub value: Option<Bytes>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ValueInfo {
    #[prost(bytes = "bytes", optional, tag = "1")]
    pub name: Option<Bytes>,
    #[prost(message, optional, tag = "2")]
    pub r#type: Option<Type>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Type {
    #[prost(oneof = "r#type::Kind", tags = "1, 4, 5, 8, 9, 7")]
    pub kind: Option<r#type::Kind>,
}

pub mod r#type {
    #[derive(Clone, PartialEq, prost::Oneof)]
    pub enum Kind {
        #[prost(message, tag = "1")]
        Tensor(super::TensorType),
        #[prost(message, tag = "4")]
        Sequence(Box<super::Container>),
        #[prost(message, tag = "5")]
        Map(Box<super::MapType>),
        #[prost(message, tag = "8")]
        SparseTensor(super::TensorType),
        #[prost(message, tag = "9")]
        Optional(Box<super::Container>),
        #[prost(bytes = "bytes", tag = "7")]
        Opaque(bytes::Bytes),
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct TensorType {
    #[prost(int32, optional, tag = "1")]
    pub dtype: Option<i32>,
    #[prost(message, optional, tag = "2")]
    pub shape: Option<Shape>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Container {
    #[prost(message, optional, boxed, tag = "1")]
    pub element: Option<Box<Type>>,
}

#[derive(Clone, PartialEq, Message)]
pub struct MapType {
    #[prost(int32, optional, tag = "1")]
    pub key: Option<i32>,
    #[prost(message, optional, boxed, tag = "2")]
    pub value: Option<Box<Type>>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Shape {
    #[prost(message, repeated, tag = "1")]
    pub dims: Vec<Dim>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Dim {
    #[prost(oneof = "dim::Size", tags = "1, 2")]
    pub size: Option<dim::Size>,
}

pub mod dim {
    #[derive(Clone, PartialEq, prost::Oneof)]
    pub enum Size {
        #[prost(int64, tag = "1")]
        Value(i64),
        #[prost(bytes = "bytes", tag = "2")]
        Name(bytes::Bytes),
    }
}
