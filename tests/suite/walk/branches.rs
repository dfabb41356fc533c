use crate::support::{infer, json, rows::*, run};

/// An If on `cond`, where `x` is `int8[n, m]` and `n` and `m` hold its sizes.
fn choose(cond: &str, then: &str, otherwise: &str) -> String {
    format!(
        "input x: int8[n, m]; n = Gather(Shape(x), 0); m = Gather(Shape(x), 1)
         y = If({cond}, then_branch={{ a = {then} }}, else_branch={{ b = {otherwise} }})"
    )
}

#[test]
fn sizes_pick_the_branch() {
    gives(&[
        (&choose("Greater(n, 0)", "Identity(x)", "Reshape(x, [-1])"), "int8[n, m]"),
        (&choose("Equal(n, 0)", "Identity(x)", "Reshape(x, [-1])"), "int8[n*m]"),
        (&choose("Greater(n, 4)", "Concat(x, x, axis=1)", "Identity(x)"), "int8[n, 2*m if n >= 5 else m]"),
    ]);
}

#[test]
fn where_data_decides_the_result_is_what_both_agree_on() {
    gives(&[
        (&choose("bool[]", "Neg(x)", "Identity(x)"), "int8[n, m]"),
        (&choose("bool[]", "Concat(x, x, axis=1)", "Identity(x)"), "int8[n, ~]"),
        (&choose("bool[]", "Reshape(x, [-1])", "Identity(x)"), "int8[...]"),
    ]);
    refuses(&[(&choose("bool[]", "Cast(x, to=int32)", "Identity(x)"), "int32 in one branch and int8")]);
}

#[test]
fn a_branch_needs_nothing_where_it_is_not_taken() {
    let needs_even = "Reshape(x, [0, 2, -1])";
    needs(&[
        (&choose("bool[]", needs_even, "Unsqueeze(x, [0])"), ""),
        (&choose("bool[]", needs_even, needs_even), "m % 2 == 0"),
        (&choose("Equal(n, 1)", needs_even, "Unsqueeze(x, [0])"), "n >= 2 or m % 2 == 0"),
    ]);
}

#[test]
fn facts_stay_in_their_branch() {
    let report = infer(&(choose("bool[]", "Squeeze(x, [0])", "Reshape(x, [-1])") + "; z = Neg(x)"));
    assert_eq!(report.outputs(), "int8[n, m]");
}

#[test]
fn an_invalid_branch_is_an_error_only_if_it_is_always_taken() {
    let invalid = "Add(Concat(x, x, x, axis=0), Concat(x, x, axis=0))";
    refuses(&[(&choose("true", invalid, "Identity(x)"), "cannot broadcast")]);
    warns(&[
        (&choose("false", invalid, "Identity(x)"), ""),
        (&choose("bool[]", invalid, "Identity(x)"), "invalid-branch"),
    ]);
    needs(&[(&choose("Greater(m, 8)", invalid, "Identity(x)"), "m <= 8")]);
}

#[test]
fn a_limit_of_both_branches_names_the_node_that_sets_it() {
    let branch = |name: &str, index: i64| {
        format!("{{ {name}_first = Gather(x, 2); {name}_last = Gather(x, {index}); output {name}_last }}")
    };
    for (then, otherwise, node) in [(9, 5, "else_last"), (5, 9, "then_last")] {
        let (then, otherwise) = (branch("then", then), branch("else", otherwise));
        let report =
            infer(&format!("input x: int8[n]; If(bool[], then_branch={then}, else_branch={otherwise})"));
        assert_eq!(report.json["requires"], serde_json::json!([{"condition": "n >= 6", "node": node}]));
    }
}

#[test]
fn where_both_branches_fail_each_node_has_its_own_need() {
    let graph = "input x: int8[n]
        If(bool[], then_branch={ early = Gather(x, 2); late = Gather(x, 9); output late },
            else_branch={ other = Gather(x, 5) })";
    for (sizes, node, needs) in
        [("n=2", "early", "n >= 3"), ("n=1..20", "early", "n >= 3"), ("n=4", "late", "n >= 10")]
    {
        let report = json(&run(&["check", "-", "--format", "json", "--dim", sizes], graph));
        let error = &report["models"][0]["diagnostics"][0];
        assert_eq!((&error["node"], &error["condition"]), (&node.into(), &needs.into()), "{report}");
        assert!(error["message"].as_str().unwrap().ends_with("the other branch fails at `other`"), "{error}");
    }
}

#[test]
fn a_symbol_does_not_leave_its_branch() {
    let report = infer(&choose("bool[]", "NonZero(x)", "NonZero(x)"));
    assert_eq!(report.outputs(), "int64[2, if_0]");
}

#[test]
fn branches_must_have_the_nodes_outputs() {
    refuses(&[("a, b = If(true, then_branch={ c = Neg(1) }, else_branch={ d = Neg(2) })", "bad-arity")]);
}
