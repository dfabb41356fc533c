use super::{visit::Site, walk::Walk};
use crate::ops::{Outputs, Stop, Trace};
impl Walk<'_> {
    pub(super) fn branch(&mut self, _: &Site, _: &mut Trace) -> Outputs {
        Err(Stop::Unknown("subgraphs are not followed"))
    }
}
