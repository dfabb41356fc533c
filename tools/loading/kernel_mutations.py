"""Changes that mostly keep to the schema, and so reach the checks in ONNX Runtime's kernels."""

from functools import cache
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.capi import _pybind_state as runtime

from tools.loading.mutations import Editor, Mutation, nothing

NUMERIC_DTYPES = [1, 2, 3, 4, 5, 6, 7, 9, 10, 10, 11, 11, 11, 12, 13, 16]
INTEGERS = [-2, -1, 0, 0, 1, 1, 2, 2, 3, 4]
FLOATS = [-1.0, 0.0, 0.5, 1.0, 2.0]
WORDS = {
    "activations": "Relu Tanh Sigmoid Affine LeakyRelu ScaledTanh HardSigmoid Elu Softsign Softplus Gelu tanh",
    "approximate": "none tanh",
    "auto_pad": "NOTSET VALID SAME_UPPER SAME_LOWER",
    "coordinate_transformation_mode": "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric "
    "tf_half_pixel_for_nn tf_crop_and_resize output_half_pixel",
    "direction": "forward reverse bidirectional LEFT RIGHT",
    "keep_aspect_ratio_policy": "stretch not_larger not_smaller",
    "mode": "nearest linear bilinear cubic bicubic constant reflect edge wrap DCR CRD avg max TF IDF",
    "nearest_mode": "round_prefer_floor round_prefer_ceil floor ceil",
    "padding_mode": "zeros border reflection",
    "reduction": "none sum mean add mul max min",
}


@cache
def attribute_types() -> dict[tuple[str, str], dict[str, int]]:
    """For each domain and operator, the attributes that any version of it has."""
    types: dict[tuple[str, str], dict[str, int]] = {}
    for schema in runtime.get_all_operator_schema():
        own = types.setdefault((schema.domain, schema.name), {})
        own.update({name: int(attribute.type) for name, attribute in schema.attributes.items()})
    return types


def set_attribute(e: Editor) -> None:
    node = e.node()
    name, kind = e.rng.choice(sorted(attribute_types().get((node.domain, node.op_type), {}).items()))
    old = next((x for x in node.attribute if x.name == name), onnx.AttributeProto())
    words = [*WORDS.get(name, "").split(), "other"]
    value: Any
    match kind:
        case old.INT:
            value = e.rng.choice(INTEGERS)
        case old.FLOAT:
            value = e.rng.choice(FLOATS)
        case old.STRING:
            value = e.rng.choice(words)
        case old.INTS:
            value = with_one_changed(e, list(old.ints) or [1] * e.rng.choice([1, 2, 2, 4]), INTEGERS)
        case old.FLOATS:
            value = with_one_changed(e, list(old.floats) or [1.0], FLOATS)
        case old.STRINGS:
            value = [e.rng.choice(words) for _ in range(e.rng.choice([1, 2, 3, 4, 6]))]
        case _:
            raise IndexError(name)
    if old.name:
        node.attribute.remove(old)
    node.attribute.append(helper.make_attribute(name, value))
    e.forget_results()


def with_one_changed(e: Editor, items: list[Any], choices: list[Any]) -> list[Any]:
    items[e.rng.randrange(len(items))] = e.rng.choice(choices)
    return items


def stored_array(tensor: onnx.TensorProto) -> Any:
    array = numpy_helper.to_array(tensor).copy()
    if array.dtype.kind not in "fiub":
        raise IndexError(tensor.name)
    return array


def store(tensor: onnx.TensorProto, array: Any) -> None:
    tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))


def convert_dtype(e: Editor) -> None:
    """Inputs and stored tensors of one dtype all get another."""
    old, new = e.declaration("input").type.tensor_type.elem_type, e.rng.choice(NUMERIC_DTYPES)
    if old not in NUMERIC_DTYPES:
        raise IndexError(old)
    for declared in [x.type.tensor_type for graph in e.graphs for x in graph.input]:
        if declared.elem_type == old:
            declared.elem_type = new
    for tensor in e.tensors():
        if tensor.data_type == old:
            store(tensor, numpy_helper.to_array(tensor).astype(helper.tensor_dtype_to_np_dtype(new)))
    e.forget_results()


def change_stored_rank(e: Editor) -> None:
    tensor = e.tensor()
    if list(tensor.dims[:1]) == [1] and e.rng.random() < 0.7:
        del tensor.dims[0]
    else:
        tensor.dims.insert(e.rng.choice([0, len(tensor.dims)]), 1)
    e.forget_results()


def change_input_rank(e: Editor) -> None:
    dims = e.rng.choice([x for x in e.model.graph.input if x.type.HasField("tensor_type")]).type.tensor_type.shape.dim
    if e.rng.random() < 0.5:
        e.drop(dims)
    else:
        dims.add(dim_value=e.rng.choice([1, 2]))
    e.forget_results()


def change_stored_element(e: Editor) -> None:
    tensor = e.tensor()
    array = stored_array(tensor)
    value = e.rng.choice(FLOATS if array.dtype.kind == "f" else INTEGERS)
    array.flat[e.rng.choice(range(array.size))] = np.array(value).astype(array.dtype)
    store(tensor, array)
    e.forget_results()


KERNEL_MUTATIONS: list[Mutation] = [
    nothing,
    *[set_attribute] * 8,
    *[convert_dtype] * 5,
    *[change_stored_rank, change_input_rank, change_stored_element] * 2,
]
