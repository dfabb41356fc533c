//! The branch of an If that is never taken. It is no part of any run, but a runtime infers it on loading.

use super::trial;
use crate::{
    infer::{Role, visit::Site, walk::Walk},
    model::AttributeValue,
    symbolic::Cond,
};

/// Walks the untaken branch as a runtime would, without regard to the condition, and lists it among the subgraphs.
pub(super) fn walk_untaken_branch(walk: &mut Walk, site: &Site) {
    let [(Role::Branch(taken), _)] = walk.out[site.id].subgraphs[..] else { return };
    let role = Role::Branch(!taken);
    let attribute = site.attributes.iter().find(|attribute| &walk.model[attribute.name] == role.name());
    let Some(&AttributeValue::Graph(graph)) = attribute.map(|attribute| &attribute.value) else { return };
    let first_symbol = walk.symbols.next_order();
    let scope = trial::run(walk, (site.id, graph), Vec::new(), Cond::True, first_symbol).scope;
    walk.out.nodes[site.id.index()].subgraphs.push((role, scope));
}
