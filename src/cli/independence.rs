//! The flags that ask about batching and padding, which `check`, `diff` and `show` share.

use crate::{analysis::gate::Question, api::Demands};

#[derive(clap::Args)]
#[group(id = "independence")]
pub struct Flags {
    /// Prove that each sample along this size gets the result that it gets alone
    #[arg(long, value_name = "SIZE")]
    independent: Vec<String>,
    /// Prove that masked positions at the end of this size leave the other results as they are
    #[arg(long, value_name = "SIZE", requires = "mask")]
    padding: Option<String>,
    /// The input that is 1 at the real positions and 0 at the padding
    #[arg(long, value_name = "INPUT", requires = "padding")]
    mask: Option<String>,
}

impl Flags {
    pub fn questions(&self) -> Vec<Question> {
        let padding = self.padding.iter().map(|size| Question::new(size, self.mask.as_deref()));
        self.independent.iter().map(|size| Question::new(size, None)).chain(padding).collect()
    }

    pub fn demands(&self) -> Demands {
        self.questions().into_iter().fold(Demands::default(), Demands::asking)
    }
}
