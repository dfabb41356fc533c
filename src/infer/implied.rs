//! What a requirement on a size that the data decides asks of the input sizes, whatever the data.
//!
//! A Slice at a fed offset has at most 16 rows. If those must equal `tokens`, then `tokens <= 16`.

use super::{Inference, Source};
use crate::{
    ops::Requirement,
    symbolic::{Cond, Size, solve::lowest},
};
use itertools::Itertools;

/// How many data-dependent symbols are eliminated from one requirement.
const MAX_REMOVED: usize = 8;

/// The requirements on input sizes that follow from those on data-dependent sizes.
pub(super) fn on_inputs(inference: &Inference) -> Vec<Requirement> {
    let is_on_data =
        |x: &&Requirement| x.certain && x.condition.newest_symbol().is_some_and(|x| x.is_derived());
    let implied =
        |x: &Requirement| Some(Requirement { condition: without_data(inference, x.condition)?, ..*x });
    inference.requirements.iter().filter(is_on_data).filter_map(implied).unique_by(|x| x.condition).collect()
}

/// Eliminates the data-dependent symbols from a condition, newest first.
fn without_data(inference: &Inference, mut cond: Cond) -> Option<Cond> {
    for _ in 0..MAX_REMOVED {
        let symbol = cond.newest_symbol()?;
        let most = match inference.source(symbol)? {
            Source::Input { .. } => return Some(cond),
            // In a subgraph, the limit may hold only on the paths that lead there.
            Source::Data { node, most } if most.is_known() && inference[node].parent.is_none() => {
                most.max(lowest(symbol))
            }
            _ => symbol.bounds().greatest().map_or(Size::Unknown, Size::Int),
        };
        cond = cond.for_some(symbol, [lowest(symbol).into(), most]);
    }
    None
}
