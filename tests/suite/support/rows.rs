//! Checks that take a table of graphs, and report every row that fails.

use super::{Report, infer};

#[track_caller]
pub fn check_rows(
    rows: &[(&str, &str)],
    observe: impl Fn(&str) -> String,
    fits: impl Fn(&str, &str) -> bool,
) {
    let observed = rows.iter().map(|&(graph, expected)| (graph, expected, observe(graph)));
    let failures: Vec<String> = observed
        .filter(|(_, expected, actual)| !fits(actual, expected))
        .map(|(graph, expected, actual)| format!("{graph}\n    expected {expected}\n    but got  {actual}"))
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// What `read` finds in the graph's report, or else its errors.
pub fn outcome(graph: &str, read: impl Fn(&Report) -> String) -> String {
    let report = infer(graph);
    if report.exit == 0 { read(&report) } else { format!("{:?}", report.diagnostics("error")) }
}

/// The outputs' types, with `~` for each size that has no formula and so got a symbol.
fn types(report: &Report) -> String {
    let symbols = report.json["symbols"].as_object().unwrap().iter();
    let derived = symbols.filter(|(_, symbol)| symbol["node"].is_string());
    derived.fold(report.outputs(), |types, (name, _)| types.replace(name, "~"))
}

/// Each graph's outputs have these types.
#[track_caller]
pub fn gives(rows: &[(&str, &str)]) {
    check_rows(rows, |graph| outcome(graph, types), str::eq);
}

/// Each graph requires exactly this.
#[track_caller]
pub fn needs(rows: &[(&str, &str)]) {
    check_rows(rows, |graph| outcome(graph, Report::requires), str::eq);
}

/// In each graph, `out` has this layout.
#[track_caller]
pub fn lays_out(rows: &[(&str, &str)]) {
    check_rows(rows, |graph| outcome(graph, |report| report.layout("out")), str::eq);
}

/// Each call gives these integers, which show as the sizes of a tensor. `n` and `m` are scalars that
/// hold the sizes of that name, and `s` is the list of both.
#[track_caller]
pub fn computes(rows: &[(&str, &str)]) {
    let observe = |call: &str| {
        let sizes = "s = Shape(float32[n, m]); n = Gather(s, 0); m = Gather(s, 1)";
        let graph = format!("{sizes}; ConstantOfShape(Reshape(Cast({call}, to=int64), [-1]))");
        outcome(&graph, types).replace("float32", "")
    };
    check_rows(rows, observe, str::eq);
}

/// Each graph has one error, with this text in its code or message.
#[track_caller]
pub fn refuses(rows: &[(&str, &str)]) {
    let observe = |graph: &str| match &infer(graph).diagnostics("error")[..] {
        [error] => error.clone(),
        errors => format!("{} errors", errors.len()),
    };
    check_rows(rows, observe, |error, part| error.contains(part));
}

/// Each graph has no error, and warnings with exactly these codes.
#[track_caller]
pub fn warns(rows: &[(&str, &str)]) {
    let codes = |report: &Report| {
        let warnings = report.diagnostics("warning");
        warnings.iter().filter_map(|warning| warning.split(':').next()).collect::<Vec<_>>().join(", ")
    };
    check_rows(rows, |graph| outcome(graph, codes), str::eq);
}
