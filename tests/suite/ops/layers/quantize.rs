//! Quantization.

use super::{gives, needs, refuses};

#[test]
fn the_zero_point_or_an_attribute_gives_the_dtype() {
    gives("QuantizeLinear(float32[n, 3], float32[])", "uint8[n, 3]");
    gives("QuantizeLinear(float32[n, 3], float32[], int4[1])", "int4[n, 3]");
    gives("QuantizeLinear(float32[...], float32[], output_dtype=float8e5m2)", "float8e5m2[...]");
    gives("DequantizeLinear(int32[n], float16[])", "float16[n]");
    gives("opset 25; DequantizeLinear(int2[n], float8e8m0[], output_dtype=bfloat16)", "bfloat16[n]");
    gives(
        "com.microsoft::DequantizeLinear(com.microsoft::QuantizeLinear(float32[n], float32[], \
             uint16[]), float32[])",
        "float32[n]",
    );
    gives("y, s, z = DynamicQuantizeLinear(float32[n, 3])", "uint8[n, 3], float32[], uint8[]");
    refuses("QuantizeLinear(float32[n], float32[], uint8[], output_dtype=int8)", "`output_dtype` int8");
    refuses("QuantizeLinear(float32[n], float32[], int64[])", "int64 as a quantized dtype");
    refuses("DequantizeLinear(float16[n], float32[])", "float16 as a quantized dtype");
    refuses("DequantizeLinear(uint8[n], float32[], int8[])", "dtype-mismatch");
}

#[test]
fn scales_are_per_position_or_per_block() {
    needs("DequantizeLinear(uint8[n, c], float32[3], uint8[3])", "c == 3");
    gives("DequantizeLinear(uint8[5], float32[1])", "float32[5]");
    gives("DequantizeLinear(int4[4, 10], float32[4, 3], block_size=4)", "float32[4, 10]");
    refuses("DequantizeLinear(int4[4, 10], float32[4, 2], block_size=4)", "needs [4, 3] for the scale");
    refuses("QuantizeLinear(float32[4, 10], float32[4, 2])", "`block_size`");
    refuses("QuantizeLinear(float32[4, 3], float32[4])", "1 or 3 for the scale");
    refuses("QuantizeLinear(float32[4, 3], float32[3], uint8[])", "the zero point");
    refuses("QuantizeLinear(float32[4], float32[4])", "bad-axis");
}
