//! A report of format 1 is kept in `fixtures/`. Later versions may add to it, and change nothing.

use crate::support::infer_with;
use serde_json::Value;

/// Brings out every key of the format.
const GRAPH: &str = "input image: float32[batch, 3, height, width]
    input items: sequence(float32[2])
    input scores: map(int64, float32[])
    weight bias: float32[3, 1, 1]
    even = Step(image, axes=[2], steps=[2])
    shifted = Add(even, bias)
    halves, _ = Split(shifted, axis=0, num_outputs=2)
    rows = Reshape(halves, [-1, 5])
    found = NonZero(rows)
    odd = com.acme::Odd(image)
    declare odd: float32[batch, 7]
    after = Relu(odd)
    lost = ConstantOfShape(com.acme::Odd(image))
    picked = If(bool[], then_branch={ a = Neg(bias) }, else_branch={ b = Abs(bias) })
    broken = MatMul(bias, float32[2, 2])
    output found; output after; output picked";

/// The places at which `new` lacks something of `old`. Texts for people may be reworded.
fn losses(place: &str, old: &Value, new: &Value) -> Vec<String> {
    let is_prose = ["/message", "/text", "/unknown"].iter().any(|key| place.ends_with(key));
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            let below = |(key, old)| match new.get(key) {
                Some(new) => losses(&format!("{place}/{key}"), old, new),
                None => vec![format!("{place}/{key} is gone")],
            };
            old.iter().flat_map(below).collect()
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).flat_map(|(old, new)| losses(place, old, new)).collect()
        }
        _ if old == new || (is_prose && new.is_string()) => Vec::new(),
        _ => vec![format!("{place} was {old}, and is {new}")],
    }
}

#[test]
fn a_report_keeps_all_that_format_1_has() {
    let kept = serde_json::from_str(include_str!("../../fixtures/reports/format-1.json")).unwrap();
    let report = infer_with(GRAPH, &["--pad-rank=4", "--dim=width=8", "--dim=batch=1..64"]);
    assert_eq!(losses("", &kept, &report.json), [""; 0]);
}
