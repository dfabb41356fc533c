//! Prints the seconds that each stage takes on one model, for `python -m tools.bench`.
//!
//! The repeats of a benchmark loop find their formulas made and their memory mapped, which a real
//! run does not. This runs each stage once.

use anyhow::{Context, Result};
use onnx_shapes::bench::Decoded;
use std::{env, hint::black_box, path::PathBuf, time::Instant};

fn timed<T>(stage: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((black_box(stage()?), start.elapsed().as_secs_f64()))
}

fn main() -> Result<()> {
    let path = PathBuf::from(env::args_os().nth(1).context("usage: time-stages MODEL")?);
    let mut json = Vec::new();
    let (decoded, decode) = timed(|| Decoded::open(&path))?;
    let (inferred, infer) = timed(|| decoded.infer())?;
    let ((), print) = timed(|| inferred.print(black_box(&mut json)))?;
    println!("{}", serde_json::json!({"decode": decode, "infer": infer, "print": print}));
    Ok(())
}
