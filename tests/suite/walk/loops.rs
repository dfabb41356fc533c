use crate::support::rows::*;

/// A Loop that carries `x`, which is `int8[n, m]`, as `now`. The body defines `next` and `item`.
fn repeat(count: &str, cond: &str, body: &str) -> String {
    format!(
        "input x: int8[n, m]; n = Gather(Shape(x), 0)
         last, items = Loop({count}, {cond}, x, body={{
             input i: int64[]; input on: bool[]; input now: int8[...]
             {body}
             output more; output next; output item
         }})"
    )
}

const STEADY: &str = "more = Identity(on); next = Neg(now); item = Shape(now)";
const GROWING: &str = "more = Identity(on); next = Concat(now, x, axis=1); item = Identity(i)";

#[test]
fn a_carried_shape_that_stays_is_kept() {
    gives(&[
        (&repeat("5", "true", STEADY), "int8[n, m], int64[5, 2]"),
        (&repeat("n", "_", STEADY), "int8[n, m], int64[n, 2]"),
        (&repeat("int64[]", "true", STEADY), "int8[n, m], int64[~, 2]"),
    ]);
}

#[test]
fn a_carried_size_that_grows_evenly_has_a_formula() {
    gives(&[
        (&repeat("3", "true", GROWING), "int8[n, 4*m], int64[3]"),
        (&repeat("n", "true", GROWING), "int8[n, m*(n + 1)], int64[n]"),
        (&repeat("0", "true", GROWING), "int8[n, m], int64[0]"),
        (&repeat("int64[]", "true", GROWING), "int8[n, ~], int64[~]"),
    ]);
}

#[test]
fn a_wrong_dtype_on_the_first_trip_is_not_lost_among_the_guesses() {
    let body = |next| repeat("3", "true", &format!("more = Identity(on); next = {next}; item = Identity(i)"));
    refuses(&[
        (&body("Add(now, 1.5)"), "Add"),
        (&body("Cast(now, to=1)"), "carries value 0 into its body as int8, and gets float32 back"),
    ]);
}

#[test]
fn runtimes_differ_on_the_stacks_of_no_trip() {
    warns(&[(&repeat("0", "true", STEADY), "runtimes-differ"), (&repeat("0", "true", GROWING), "")]);
}

#[test]
fn a_size_that_doubles_is_unknown() {
    let doubling = "more = Identity(on); next = Concat(now, now, axis=1); item = Identity(i)";
    gives(&[(&repeat("n", "true", doubling), "int8[n, ~], int64[n]")]);
}

#[test]
fn the_bodys_condition_ends_the_loop() {
    let until = |end: &str| format!("more = Less(i, {end}); next = Neg(now); item = Identity(i)");
    gives(&[
        (&repeat("_", "true", &until("n")), "int8[n, m], int64[n + 1]"),
        (&repeat("4", "true", &until("n")), "int8[n, m], int64[min(n, 3) + 1]"),
        (&repeat("4", "false", &until("n")), "int8[n, m], int64[0]"),
    ]);
}

#[test]
fn every_trip_must_be_possible() {
    let looking_up = "more = Identity(on); next = Neg(now); item = Gather(Range(0, 8, 1), i)";
    needs(&[(&repeat("n", "true", looking_up), "n <= 8"), (&repeat("int64[]", "true", looking_up), "")]);
    refuses(&[(&repeat("9", "true", looking_up), "Gather")]);
}

fn scan(operands: &str, attributes: &str) -> String {
    format!(
        "total, sums = Scan({operands}, num_scan_inputs=1, {attributes} body={{
             input state: float32[...]; input row: float32[...]
             next = Add(state, row); item = Neg(next)
             output next; output item
         }})"
    )
}

#[test]
fn scan_takes_one_trip_for_each_position() {
    gives(&[
        (&scan("float32[3], float32[t, 3]", ""), "float32[3], float32[t, 3]"),
        (
            &scan("float32[3], float32[3, t]", "scan_input_axes=[-1], scan_output_axes=[1],"),
            "float32[3], float32[3, t]",
        ),
        (
            &format!("opset 8; {}", scan("_, float32[b, 3], float32[b, t, 3]", "")),
            "float32[b, 3], float32[b, t, 3]",
        ),
    ]);
    refuses(&[
        (&scan("float32[3], float32[t, 4]", ""), "cannot broadcast"),
        (&scan("float32[3], float32[t, 3]", "scan_input_axes=[2],"), "bad-axis"),
    ]);
}

#[test]
fn sequence_map_changes_each_item() {
    let map = |operand: &str| {
        format!("SequenceMap({operand}, body={{ input item: int8[...]; turned = Transpose(item) }})")
    };
    gives(&[(&map("SequenceConstruct(int8[n, 2], int8[n, 2])"), "sequence(int8[2, n])")]);
    refuses(&[(&map("int8[2]"), "takes a sequence")]);
}
