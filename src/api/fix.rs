//! A repaired model.

use super::{Error, Model, Options, Rewritten};
use crate::rewrite::fix::Fix;

impl Model {
    /// Repairs what [`check`](Self::check) finds, wherever the file leaves one reading. The result has no error.
    ///
    /// Gives [`Error::Invalid`] with the choices if a fault can be read in two ways.
    pub fn fix(&self, options: &Options) -> Result<Rewritten, Error> {
        self.rewrite(options, Fix)
    }
}
