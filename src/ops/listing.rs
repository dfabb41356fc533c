//! Makes `docs/operators.md` from the registry, and tests that the page is current.

use super::registry::{LATEST_OPSETS, operators};
use itertools::Itertools;
use std::{collections::BTreeMap, env, fs};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/operators.md");
const REWRITE: &str = "UPDATE_DOCS=1 cargo test --lib operators_page";

const INTRODUCTION: &str = "\
# Operators

These operators have a shape rule. The numbers after a name are the opsets at which its rule starts or changes.
Versions that change nothing about shapes, such as those that only allow more dtypes, mostly share a rule.
A model with an older opset gets the first rule. One with a newer opset than is listed for its domain gets the latest rule and one warning.
Any other operator gives a warning and unknown outputs, unless the model defines it as a function or `--rules` gives it a rule.
";

fn page() -> String {
    let mut domains = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for operator in operators() {
        let (domain, name) = operator.domain_and_type();
        domains.entry(domain).or_default().insert(name, operator.versions().map(|x| x.since).collect());
    }
    let sections = domains.iter().map(|(&domain, names)| {
        let title = if domain.is_empty() { "ai.onnx" } else { domain };
        let latest = LATEST_OPSETS.iter().find(|(known, _)| *known == domain);
        let opsets = latest.map(|(_, opset)| format!(", up to opset {opset}")).unwrap_or_default();
        let by_letter = names.iter().chunk_by(|(name, _)| name.chars().next().filter(|_| names.len() > 30));
        let entry =
            |(name, versions): (_, &Vec<i64>)| format!("`{name}` {}", versions.iter().sorted().join("/"));
        let lines =
            by_letter.into_iter().map(|(_, names)| format!("- {}\n", names.map(entry).join(", "))).join("");
        format!("\n## {title}\n\n{} in all{opsets}.\n\n{lines}", names.len())
    });
    format!("{INTRODUCTION}\nThis page is made from the registry by `{REWRITE}`.\n{}", sections.format(""))
}

#[test]
fn operators_page_is_current() {
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, page()).unwrap();
    }
    let stored = fs::read_to_string(PAGE).unwrap();
    assert!(stored.lines().eq(page().lines()), "docs/operators.md is out of date: run `{REWRITE}`");
}
