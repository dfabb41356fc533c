//! RNN, GRU and LSTM.

use crate::support::rows::{gives, needs, refuses};

#[test]
fn outputs_have_an_axis_of_directions() {
    gives(&[
        (
            "y, h, c = LSTM(float32[t, n, 3], float32[2, 20, 3], float32[2, 20, 5], float32[2, 40], \
             hidden_size=5, direction=\"bidirectional\")",
            "float32[t, 2, n, 5], float32[2, n, 5], float32[2, n, 5]",
        ),
        ("_, h = GRU(float32[t, n, 3], float32[1, 15, 3], float32[1, 15, 5])", "float32[1, n, 5]"),
        (
            "y, h = RNN(float32[n, t, 3], float32[1, 5, 3], float32[1, 5, 5], _, _, float32[n, 1, 5], \
             hidden_size=5, layout=1)",
            "float32[n, t, 1, 5], float32[n, 1, 5]",
        ),
        ("RNN(float32[0, n, 3], float32[1, 5, 3], float32[1, 5, 5])", "float32[0, 1, n, 5]"),
    ]);
}

#[test]
fn states_and_lengths_tie_the_sizes() {
    needs(&[
        ("GRU(float32[t, n, 3], float32[1, 15, 3], float32[1, 15, 5], _, _, float32[1, 1, 5])", "n == 1"),
        ("RNN(float32[t, 2, 3], float32[1, 5, 3], float32[1, 5, 5], _, int32[2]{4, 7})", "t >= 7"),
    ]);
}

#[test]
fn recurrent_layers_check_their_operands() {
    refuses(&[
        (
            "LSTM(float32[t, n, 4], float32[1, 20, 3], float32[1, 20, 5], hidden_size=5)",
            "needs [1, 20, 4] for the input weights",
        ),
        ("GRU(float32[t, n, 3], float32[1, 15, 3], float32[1, 15, 5], float32[1, 15])", "the bias"),
        (
            "LSTM(float32[t, n, 3], float32[1, 20, 3], float32[1, 20, 5], _, _, _, _, float32[1, 20])",
            "the peepholes",
        ),
        ("RNN(float32[t, 3], float32[1, 5, 3], float32[1, 5, 5])", "rank-mismatch"),
        (r#"RNN(float32[t, n, 3], float32[1, 5, 3], float32[1, 5, 5], direction="both")"#, "bad-attribute"),
        (
            r#"GRU(float32[t, n, 3], float32[1, 15, 3], float32[1, 15, 5], activations=["Tanh"])"#,
            "needs 2 `activations`",
        ),
    ]);
}

#[test]
fn quantized_weights_are_transposed() {
    gives(&[(
        "com.microsoft::DynamicQuantizeLSTM(float32[t, n, 3], uint8[1, 3, 20], uint8[1, 5, 20], _, _, \
             _, _, _, float32[1], uint8[1], float32[1, 20], uint8[1, 20], hidden_size=5)",
        "float32[t, 1, n, 5]",
    )]);
    refuses(&[(
        "com.microsoft::DynamicQuantizeLSTM(float32[t, n, 3], uint8[1, 20, 3], uint8[1, 5, 20], _, _, \
             _, _, _, float32[1], uint8[1], float32[1], uint8[1], hidden_size=5)",
        "the input weights",
    )]);
}
