//! Quantization.

use crate::support::rows::{gives, needs, refuses};

#[test]
fn the_zero_point_or_an_attribute_gives_the_dtype() {
    gives(&[
        ("QuantizeLinear(float32[n, 3], float32[])", "uint8[n, 3]"),
        ("QuantizeLinear(float32[n, 3], float32[], int4[1])", "int4[n, 3]"),
        ("QuantizeLinear(float32[...], float32[], output_dtype=float8e5m2)", "float8e5m2[...]"),
        ("DequantizeLinear(int32[n], float16[])", "float16[n]"),
        ("opset 25; DequantizeLinear(int2[n], float8e8m0[], output_dtype=bfloat16)", "bfloat16[n]"),
        (
            "com.microsoft::DequantizeLinear(com.microsoft::QuantizeLinear(float32[n], float32[], \
             uint16[]), float32[])",
            "float32[n]",
        ),
        ("y, s, z = DynamicQuantizeLinear(float32[n, 3])", "uint8[n, 3], float32[], uint8[]"),
    ]);
    refuses(&[
        ("QuantizeLinear(float32[n], float32[], uint8[], output_dtype=int8)", "`output_dtype` int8"),
        ("QuantizeLinear(float32[n], float32[], int64[])", "int64 as a quantized dtype"),
        ("DequantizeLinear(float16[n], float32[])", "float16 as a quantized dtype"),
        ("DequantizeLinear(uint8[n], float32[], int8[])", "dtype-mismatch"),
    ]);
}

#[test]
fn scales_are_per_position_or_per_block() {
    needs(&[("DequantizeLinear(uint8[n, c], float32[3], uint8[3])", "c == 3")]);
    gives(&[
        ("DequantizeLinear(uint8[5], float32[1])", "float32[5]"),
        ("DequantizeLinear(int4[4, 10], float32[4, 3], block_size=4)", "float32[4, 10]"),
    ]);
    refuses(&[
        ("DequantizeLinear(int4[4, 10], float32[4, 2], block_size=4)", "needs [4, 3] for the scale"),
        ("QuantizeLinear(float32[4, 10], float32[4, 2])", "`block_size`"),
        ("QuantizeLinear(float32[4, 3], float32[4])", "1 or 3 for the scale"),
        ("QuantizeLinear(float32[4, 3], float32[3], uint8[])", "the zero point"),
        ("QuantizeLinear(float32[4], float32[4])", "bad-axis"),
    ]);
}
