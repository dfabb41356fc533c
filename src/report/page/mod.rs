//! The graph as a page: its [`data`], and the viewer that draws it.
//!
//! The viewer is the JavaScript modules in `assets/`, whose entry point is `mount` in `viewer.js`. They fold
//! and lay out the graph, so only what is open costs time. All that they know of a model reaches them
//! as one block of JSON, which `assets/types.d.ts` describes. No text from a model is part of the markup.

mod graph;
mod modules;
mod sizes;
mod table;
mod types;
mod verdict;
mod words;

pub use verdict::{Findings, Problem};

use super::terminal::plain;
use crate::{
    analysis::gate::Demands,
    infer::{Inference, Options, UsageError},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Serialize;
use sha2::{Digest, Sha256};
use std::io::{self, Write};

/// The viewer's style sheet.
pub const STYLE: &str = concat!(include_str!("assets/page.css"), include_str!("assets/graph.css"));

macro_rules! scripts {
    ($($name:literal)*) => { &[$(include_str!(concat!("assets/", $name, ".js"))),*] };
}

/// Each comes after those that it imports.
const SCRIPTS: &[&str] = scripts!(
    "dom" "parse" "formula" "model" "blame" "sizes" "repeats" "schedule" "hoist" "tree" "state" "marks" "content" "layers"
    "place" "geometry" "chart" "camera" "overview" "navigate" "names" "address" "paint" "picture" "minimap" "pointer" "keys"
    "cards" "panel" "verdict" "sidebar" "outline" "tabs" "summary" "search" "trail" "shell" "viewer"
);

const START: &str = r#"mount(document.body, JSON.parse(document.getElementById("data").textContent));"#;

/// What the viewer is mounted on. Nodes, values and the rest refer to each other by their place in its lists.
///
/// Sizes are all text, because a number in JavaScript has only 53 bits.
#[derive(Serialize)]
pub struct Data {
    title: String,
    check: verdict::Verdict,
    #[serde(flatten)]
    sizes: sizes::Sizes,
    #[serde(flatten)]
    graph: graph::Graph,
}

/// The page's data, to be serialized as JSON. `options` are those that the inference was made with.
pub fn data(
    inference: &Inference,
    options: &Options,
    demands: Demands,
    title: &str,
) -> Result<Data, UsageError> {
    Ok(Data {
        title: plain(title),
        check: verdict::Verdict::of(inference, options, demands)?,
        sizes: sizes::Sizes::of(inference),
        graph: graph::Graph::of(inference),
    })
}

/// The viewer as one module, which exports `mount`. Its parts see each other's names, so they need no imports.
pub fn script() -> String {
    SCRIPTS.iter().map(|part| part.rsplit_once(".js\";").map_or(*part, |(_imports, rest)| rest)).collect()
}

/// Writes one HTML file that works offline.
pub fn write(out: &mut impl Write, data: &Data) -> io::Result<()> {
    let script = script() + START;
    let (style_hash, script_hash) = (policy_hash(STYLE), policy_hash(&script));
    write!(
        out,
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src '{style_hash}'; script-src '{script_hash}'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>onnx-shapes</title>
<link rel="icon" href="data:,">
<style>{STYLE}</style>
</head>
<body>
<noscript>This page needs JavaScript. <code>onnx-shapes show MODEL</code> prints the same as a table.</noscript>
<script id="data" type="application/json">"#
    )?;
    // Only `<` can end a script element early, and JSON has it nowhere but in strings.
    out.write_all(serde_json::to_string(data)?.replace('<', "\\u003c").as_bytes())?;
    writeln!(out, "</script>\n<script type=\"module\">{script}</script>\n</body>\n</html>")
}

/// A browser hashes the text after it has made every line end a line feed.
fn policy_hash(text: &str) -> String {
    format!("sha256-{}", STANDARD.encode(Sha256::digest(text.replace("\r\n", "\n"))))
}
