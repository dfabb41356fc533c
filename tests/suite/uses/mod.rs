//! `annotate`, `--rules`, `cost` and `show`. The page is tested in a browser by `tools/browser`.

mod annotate;
mod cost;
mod rules;
mod show;
