//! Does a model run where it is going? A [`Profile`] says what a target takes, and [`assess`] holds an
//! inference against it. `docs/profiles.md` has the format.
//!
//! | file | job |
//! |---|---|
//! | [`profile`], [`read`], [`built_in`] | the data, its TOML form, and the profiles in the binary |
//! | [`property`], [`condition`], [`shortcut`] | what a condition reads of a node, and its value there |
//! | [`assessment`] | the result: which nodes are refused, and why |
//! | [`judge`] | one node against its entry and the limits |
//! | [`proposal`] | the same for a node that a rewrite has in mind |
//! | [`ranges`] | conditions on sizes, over the given ranges |
//! | [`flow`] | the walk: what is folded or inlined first, and the count of pieces |
//! | [`patterns`] | groups of nodes that a target fuses, or fails on |

mod assessment;
mod built_in;
mod condition;
mod flow;
mod judge;
mod patterns;
mod profile;
mod property;
mod proposal;
mod ranges;
mod read;
mod shortcut;

pub use assessment::{Assessment, Breach, Cause, ModelFault, Refusal};
pub use built_in::{built_in, built_in_names, built_in_text};
pub use flow::assess;
pub use profile::{Folding, Loader, Pattern, Profile, Rule, Source};
pub use property::{Aspect, Property};
pub use proposal::{Proposal, ProposedValue, Receiver, Support};
