//! The graph as one HTML page that works offline.
//!
//! [`facts`] has what the panel tells, and [`chart`] the boxes and wires of each graph, which
//! [`layers`], [`place`], [`tighten`] and [`geometry`] arrange.
//! All of it reaches the script in `assets/` as one block of JSON,
//! so no text from a model is ever part of the markup.

mod chart;
mod facts;
mod geometry;
mod layers;
mod place;
mod tighten;
mod words;

use crate::infer::Inference;
use base64::{Engine, engine::general_purpose::STANDARD};
use sha2::{Digest, Sha256};
use std::io::{self, Write};

const BODY: &str = include_str!("assets/body.html");
const STYLE: &str = include_str!("assets/page.css");
/// One module, whose parts see each other's names.
const SCRIPT: &str = concat!(
    include_str!("assets/formula.js"),
    include_str!("assets/common.js"),
    include_str!("assets/chart.js"),
    include_str!("assets/panel.js"),
    include_str!("assets/sidebar.js"),
    include_str!("assets/search.js"),
    include_str!("assets/main.js"),
);

/// Writes the page, with `requires` as the requirements of the whole model.
pub fn write(out: &mut impl Write, inference: &Inference, title: &str) -> io::Result<()> {
    // Only `<` can end a script element early, and JSON has it nowhere but in strings.
    let data = serde_json::to_string(&facts::Page::of(inference, title))?.replace('<', "\\u003c");
    let (style_hash, script_hash) = (policy_hash(STYLE), policy_hash(SCRIPT));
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
{BODY}<script id="data" type="application/json">{data}</script>
<script type="module">{SCRIPT}</script>
</body>
</html>
"#
    )
}

/// A browser hashes the text after it has made every line end a line feed.
fn policy_hash(text: &str) -> String {
    format!("sha256-{}", STANDARD.encode(Sha256::digest(text.replace("\r\n", "\n"))))
}
