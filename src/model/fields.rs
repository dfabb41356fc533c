//! The numbers of the protobuf fields that are read or written without the generated types.

pub const MODEL_IR_VERSION: u32 = 1;
pub const MODEL_GRAPH: u32 = 7;
pub const MODEL_OPSET: u32 = 8;
pub const MODEL_METADATA: u32 = 14;
pub const MODEL_TRAINING: u32 = 20;
pub const MODEL_FUNCTION: u32 = 25;

pub const TRAINING_INITIALIZATION: u32 = 1;
pub const TRAINING_ALGORITHM: u32 = 2;

pub const GRAPH_NODE: u32 = 1;
pub const GRAPH_INITIALIZER: u32 = 5;
pub const GRAPH_INPUT: u32 = 11;
pub const GRAPH_OUTPUT: u32 = 12;
pub const GRAPH_VALUE_INFO: u32 = 13;
pub const GRAPH_QUANTIZATION: u32 = 14;
pub const GRAPH_SPARSE_INITIALIZER: u32 = 15;

pub const QUANTIZATION_TENSOR: u32 = 1;
pub const QUANTIZATION_PARAMETER: u32 = 2;

pub const FUNCTION_NAME: u32 = 1;
pub const FUNCTION_INPUT: u32 = 4;
pub const FUNCTION_OUTPUT: u32 = 5;
pub const FUNCTION_NODE: u32 = 7;
pub const FUNCTION_OPSET: u32 = 9;
pub const FUNCTION_DOMAIN: u32 = 10;
pub const FUNCTION_DEFAULT: u32 = 11;
pub const FUNCTION_VALUE_INFO: u32 = 12;
pub const FUNCTION_OVERLOAD: u32 = 13;

pub const NODE_INPUT: u32 = 1;
pub const NODE_OUTPUT: u32 = 2;
pub const NODE_NAME: u32 = 3;
pub const NODE_OP: u32 = 4;
pub const NODE_ATTRIBUTE: u32 = 5;
pub const NODE_DOMAIN: u32 = 7;
pub const NODE_OVERLOAD: u32 = 8;
pub const NODE_DEVICES: u32 = 10;

pub const DEVICES_SHARDING: u32 = 2;
pub const SHARDING_TENSOR: u32 = 1;

pub const ATTRIBUTE_NAME: u32 = 1;
pub const ATTRIBUTE_TENSOR: u32 = 5;
pub const ATTRIBUTE_GRAPH: u32 = 6;
pub const ATTRIBUTE_TENSORS: u32 = 10;
pub const ATTRIBUTE_GRAPHS: u32 = 11;
pub const ATTRIBUTE_TYPE: u32 = 14;
pub const ATTRIBUTE_KIND: u32 = 20;
pub const ATTRIBUTE_SPARSE_TENSOR: u32 = 22;
pub const ATTRIBUTE_SPARSE_TENSORS: u32 = 23;

pub const INFO_NAME: u32 = 1;
pub const INFO_TYPE: u32 = 2;

pub const TYPE_TENSOR: u32 = 1;
pub const TYPE_SEQUENCE: u32 = 4;
pub const TYPE_MAP: u32 = 5;
pub const TYPE_OPAQUE: u32 = 7;
pub const TYPE_SPARSE: u32 = 8;
pub const TYPE_OPTIONAL: u32 = 9;

// The kinds of a type.
pub const TENSOR_DTYPE: u32 = 1;
pub const TENSOR_SHAPE: u32 = 2;
pub const CONTAINER_ELEMENT: u32 = 1;
pub const MAP_KEY: u32 = 1;
pub const MAP_VALUE: u32 = 2;

pub const SHAPE_DIM: u32 = 1;
pub const DIM_VALUE: u32 = 1;
pub const DIM_NAME: u32 = 2;

// A stored tensor.
pub const DATA_DIMS: u32 = 1;
pub const DATA_DTYPE: u32 = 2;
pub const DATA_FLOATS: u32 = 4;
pub const DATA_INT32S: u32 = 5;
pub const DATA_STRINGS: u32 = 6;
pub const DATA_INT64S: u32 = 7;
pub const DATA_NAME: u32 = 8;
pub const DATA_RAW: u32 = 9;
pub const DATA_DOUBLES: u32 = 10;
pub const DATA_UINT64S: u32 = 11;
pub const DATA_EXTERNAL: u32 = 13;
pub const DATA_LOCATION: u32 = 14;
/// Our own field of a tensor in an outline, with the highest number there is. No file gets it.
pub const MARK_FIELD: u32 = (1 << 29) - 1;

pub const SPARSE_VALUES: u32 = 1;
pub const SPARSE_INDICES: u32 = 2;

pub const ENTRY_KEY: u32 = 1;
pub const ENTRY_VALUE: u32 = 2;
