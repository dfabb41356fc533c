//! `annotate`, `--rules`, `cost` and `show`. The page is tested in a browser by `tools/browser`.

mod annotate;
mod cost;
mod fit;
mod rules;
mod show;
