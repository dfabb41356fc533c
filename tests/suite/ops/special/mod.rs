//! Attention, containers, text, classical ML and training.

mod attention;
mod classical;
mod containers;
mod einsum;
mod fused_attention;
mod text;
mod training;
mod transformer;

use crate::support::{error, infer, types};

/// Each graph's outputs have these types.
#[track_caller]
fn gives(cases: &[(&str, &str)]) {
    for (graph, expected) in cases {
        assert_eq!(types(graph), *expected, "{graph}");
    }
}

/// Each graph requires exactly this.
#[track_caller]
fn needs(cases: &[(&str, &str)]) {
    for (graph, expected) in cases {
        let report = infer(graph);
        report.assert_ok();
        assert_eq!(report.requires(), *expected, "{graph}");
    }
}

/// Each graph has one error, which contains this text.
#[track_caller]
fn refuses(cases: &[(&str, &str)]) {
    for (graph, expected) in cases {
        assert_eq!(infer(graph).exit, 1, "{graph}");
        let error = error(graph);
        assert!(error.contains(expected), "{graph}\n{error}");
    }
}
