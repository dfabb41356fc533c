use crate::support::rows::{gives, refuses};

fn training(outputs: &str, call: &str) -> String {
    format!("input x: float32[n]; input w: float32[2, 3]; {outputs} = ai.onnx.preview.training::{call}")
}

#[test]
fn outputs_follow_their_parameters() {
    gives(&[
        (
            &training("a, b, c, d", "Adagrad(0.1, 1, x, w, x, w, x, w)"),
            "float32[n], float32[2, 3], float32[n], float32[2, 3]",
        ),
        (
            &training("a, b, c", "Adam(0.1, 1, x, x, float32[4, n], float32[1])"),
            "float32[4, n], float32[4, n], float32[n]",
        ),
        (&training("a, b", r#"Momentum(0.1, 1, w, w, w, mode="nesterov")"#), "float32[2, 3], float32[2, 3]"),
        (&training("a", r#"Gradient(w, x, xs=["w"], zs=["x"], y="loss")"#), "float32[2, 3]"),
    ]);
}

#[test]
fn errors() {
    refuses(&[
        (&training("a, b", "Adagrad(0.1, 1, x, x)"), "3 inputs and 2 outputs"),
        (&training("a, b", "Adam(0.1, 1, x, x, x, x)"), "4 inputs and 3 outputs"),
        (&training("a, b", "Adagrad(0.1, 1, w, float32[4], w)"), "cannot broadcast"),
        (&training("a, b", r#"Momentum(0.1, 1, w, w, w, mode="heavy")"#), "bad-attribute"),
        (&training("a", r#"Gradient(w, x, xs=["w"], y="loss")"#), "bad-arity"),
    ]);
}
