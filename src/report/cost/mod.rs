//! The result of `cost`, for people and as JSON. A partial total never stands where a whole one would.

mod human;
mod json;

pub use human::{write_fit, write_human};
pub use json::write_json;

use indexmap::IndexMap;
use itertools::Itertools;

const MAX_SIZES: usize = 8;

/// `batch = 1, tokens = 128`
pub(super) fn named_sizes(sizes: &IndexMap<String, i64>) -> String {
    let more = (sizes.len() > MAX_SIZES).then(|| format!("and {} more", sizes.len() - MAX_SIZES));
    sizes.iter().take(MAX_SIZES).map(|(name, value)| format!("{name} = {value}")).chain(more).join(", ")
}
