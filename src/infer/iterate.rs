use super::{visit::Site, walk::Walk};
use crate::ops::{Outputs, Stop, Trace};
impl Walk<'_> {
    pub(super) fn repeat(&mut self, _: &Site, _: &mut Trace) -> Outputs {
        Err(Stop::Unknown("subgraphs are not followed"))
    }
    pub(super) fn scan(&mut self, _: &Site, _: &mut Trace) -> Outputs {
        Err(Stop::Unknown("subgraphs are not followed"))
    }
    pub(super) fn map_sequence(&mut self, _: &Site, _: &mut Trace) -> Outputs {
        Err(Stop::Unknown("subgraphs are not followed"))
    }
}
