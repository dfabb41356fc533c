//! Criterion benchmarks of decoding, inference, printing and proofs: `cargo bench --features bench`.
//!
//! `ONNX_SHAPES_BENCH` lists other models to use, separated as in `PATH`.

use criterion::Criterion;
use onnx_shapes::{Demands, Model, Options, bench::Decoded};
use std::{env, path::PathBuf};

const FIXTURES: [&str; 2] = ["fixtures/models/resnet18.onnx", "fixtures/models/bert.onnx"];

fn main() -> anyhow::Result<()> {
    let paths: Vec<PathBuf> = match env::var_os("ONNX_SHAPES_BENCH") {
        Some(list) => env::split_paths(&list).collect(),
        None => FIXTURES.map(PathBuf::from).into(),
    };
    let mut criterion = Criterion::default().configure_from_args();
    for path in paths {
        let decoded = Decoded::open(&path).map_err(|error| error.context(path.display().to_string()))?;
        let inferred = decoded.infer()?;
        let mut json = Vec::new();
        let mut group = criterion.benchmark_group(path.display().to_string());
        group.bench_function("decode", |bencher| bencher.iter(|| Decoded::open(&path)));
        group.bench_function("infer", |bencher| bencher.iter(|| decoded.infer()));
        group.bench_function("print", |bencher| {
            bencher.iter(|| {
                json.clear();
                inferred.print(&mut json)
            });
        });
        group.finish();
    }
    proofs(&mut criterion)?;
    criterion.final_summary();
    Ok(())
}

/// A proof of independence should take at most three times a plain check.
fn proofs(criterion: &mut Criterion) -> anyhow::Result<()> {
    let (model, plain) = (Model::open(FIXTURES[1])?, Demands::default());
    let all = [
        ("plain", plain.clone()),
        ("independent", plain.clone().independent("batch")),
        ("padding", plain.padding("sequence", "attention_mask")),
    ];
    let mut group = criterion.benchmark_group("check");
    for (name, demands) in all {
        group.bench_function(name, |bencher| bencher.iter(|| model.check(&Options::default(), &demands)));
    }
    group.finish();
    Ok(())
}
