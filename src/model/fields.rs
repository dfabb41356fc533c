//! The numbers of the protobuf fields that are written.

pub const MODEL_GRAPH: u32 = 7;
pub const GRAPH_NODE: u32 = 1;
pub const GRAPH_INPUT: u32 = 11;
pub const GRAPH_OUTPUT: u32 = 12;
pub const GRAPH_VALUE_INFO: u32 = 13;
pub const NODE_ATTRIBUTE: u32 = 5;
pub const ATTRIBUTE_GRAPH: u32 = 6;
pub const INFO_NAME: u32 = 1;
pub const INFO_TYPE: u32 = 2;
pub const TYPE_TENSOR: u32 = 1;
pub const TYPE_SEQUENCE: u32 = 4;
pub const TYPE_MAP: u32 = 5;
pub const TYPE_OPAQUE: u32 = 7;
pub const TYPE_SPARSE: u32 = 8;
pub const TYPE_OPTIONAL: u32 = 9;
pub const TENSOR_DTYPE: u32 = 1;
pub const TENSOR_SHAPE: u32 = 2;
pub const CONTAINER_ELEMENT: u32 = 1;
pub const MAP_KEY: u32 = 1;
pub const MAP_VALUE: u32 = 2;
pub const SHAPE_DIM: u32 = 1;
pub const DIM_VALUE: u32 = 1;
pub const DIM_NAME: u32 = 2;
