//! SARIF 2.1.0, for code scanning.

use super::{Named, place, text_with_model};
use crate::{
    analysis::gate::{Finding, Verdict},
    diagnostic::Code,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::{
    io::{self, Write},
    path::{MAIN_SEPARATOR, Path},
};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn write(out: &mut impl Write, models: &[Named]) -> io::Result<()> {
    let results = models.iter().flat_map(|model| model.checked.diagnostics.iter().map(|x| result(model, x)));
    let run = json!({
        "tool": {"driver": {
            "name": env!("CARGO_PKG_NAME"),
            "version": env!("CARGO_PKG_VERSION"),
            "rules": Code::ALL.iter().map(rule).collect::<Value>(),
        }},
        "invocations": [{"executionSuccessful": models.iter().all(|x| x.checked.verdict != Verdict::Unusable)}],
        "results": results.collect::<Value>(),
    });
    super::json::write(out, &json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}))
}

fn rule(&code: &Code) -> Value {
    let effect = if code.is_of_schema() {
        "It fails `check` if ONNX Runtime refuses the model, and --allow lifts that."
    } else {
        "As an error it fails `check`. As a warning, --allow silences it and --deny makes it an error."
    };
    json!({
        "id": code.name(),
        "shortDescription": {"text": code.meaning()},
        "fullDescription": {"text": format!("{} {effect}", code.meaning())},
        "help": {"text": code.advice()},
    })
}

fn result(model: &Named, finding: &Finding) -> Value {
    let (file, line) = place(model, finding);
    // Code scanning wants a line even in a binary file.
    let mut location = json!({
        "physicalLocation": {"artifactLocation": {"uri": uri(file)}, "region": {"startLine": line.unwrap_or(1)}},
    });
    if let Some(node) = &finding.node {
        location["logicalLocations"] = json!([{"name": node, "kind": "element"}]);
    }
    let mut result = json!({
        "ruleId": finding.code.name(),
        "level": finding.severity,
        "message": {"text": literal(&text_with_model(model, finding))},
        "locations": [location],
    });
    if let Some(target) = &finding.target {
        result["properties"] = json!({"target": target});
    }
    result
}

/// In a message, `[text](target)` is a link and `{0}` a placeholder.
fn literal(text: &str) -> String {
    text.replace("](", "] (").replace('{', "{{").replace('}', "}}")
}

fn uri(file: &str) -> String {
    let path = utf8_percent_encode(&file.replace(MAIN_SEPARATOR, "/"), ENCODED).to_string();
    if Path::new(file).is_absolute() { format!("file:///{}", path.trim_start_matches('/')) } else { path }
}
