//! Packed tensors.

use crate::support::rows::{gives, needs, refuses};

#[test]
fn codes_are_packed_into_words() {
    gives(&[
        ("opset 29; Pack(uint8[n, t], bits=4)", "uint8[n, (t + 1) // 2]"),
        ("opset 29; Pack(uint8[7, n], bits=5, axis=0, output_type=uint32)", "uint32[2, n]"),
        ("opset 29; Pack(uint8[11], radix=3, group_size=5)", "uint8[3]"),
    ]);
    refuses(&[
        ("opset 29; Pack(uint8[4], bits=2, radix=4)", "either `bits`"),
        ("opset 29; Pack(uint8[4], radix=256, group_size=8)", "63 bits"),
        ("opset 29; Pack(uint8[4], bits=2, output_type=int8)", "`output_type`"),
    ]);
}

#[test]
fn unpacking_needs_exactly_the_words_of_its_count() {
    gives(&[("opset 29; Unpack(uint8[n, 3], 8, bits=3)", "uint8[n, 8]")]);
    needs(&[("opset 29; Unpack(uint32[w], 20, bits=4)", "w == 3")]);
    refuses(&[("opset 29; Unpack(uint8[4], 8, bits=3)", "needs 3 words for 8 codes")]);
}

#[test]
fn a_block_format_fixes_the_number_of_bytes() {
    gives(&[
        (r#"opset 29; DequantizePacked(uint8[36], format="gguf:q4_0", shape=[2, 32])"#, "float32[2, 32]"),
        (
            r#"opset 29; DequantizePacked(uint8[0], format="gguf:q6_k", shape=[0, 256], output_dtype=float16)"#,
            "float16[0, 256]",
        ),
    ]);
    refuses(&[
        (r#"opset 29; DequantizePacked(uint8[35], format="gguf:q4_0", shape=[2, 32])"#, "needs [36]"),
        (r#"opset 29; DequantizePacked(uint8[18], format="gguf:q4_0", shape=[2, 16])"#, "multiple of 32"),
        (r#"opset 29; DequantizePacked(uint8[18], format="q4_0", shape=[32])"#, "unknown `format`"),
    ]);
}

#[test]
fn a_quantized_table_is_unpacked_as_it_is_gathered() {
    gives(&[
        (
            "com.microsoft::GatherBlockQuantized(uint8[50, 16], int64[n, t], float16[50, 2], block_size=16)",
            "float16[n, t, 32]",
        ),
        ("com.microsoft::GatherBlockQuantized(int4[50, 256], int64[n], float32[50, 2])", "float32[n, 256]"),
    ]);
    refuses(&[
        ("com.microsoft::GatherBlockQuantized(int4[50, 256], int64[n], float32[50, 3])", "the scales"),
        ("com.microsoft::GatherBlockQuantized(uint8[50, 256], int64[n], float32[50, 2], bits=3)", "`bits`"),
    ]);
}
