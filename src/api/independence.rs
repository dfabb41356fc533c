//! Whether batching and padding change results.

use super::{Demands, Verdict};
use crate::analysis::gate::{self, Question};

/// The answer to [`Demands::independent`] or [`Demands::padding`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Independence {
    /// The size that was asked about.
    pub size: String,
    /// The mask, if the question was about padding.
    pub mask: Option<String>,
    /// Whether the demand is proved, refuted or neither.
    pub verdict: Verdict,
    /// The first node that breaks the demand, or that no rule sees through.
    pub node: Option<String>,
    /// What that node does.
    pub reason: Option<String>,
    /// The outputs that it reaches.
    pub outputs: Vec<String>,
    /// What a proof assumes.
    pub assumes: Vec<String>,
}

impl From<&gate::Independence> for Independence {
    fn from(answer: &gate::Independence) -> Self {
        let gate::Independence { question, verdict, node, reason, outputs, assumes, .. } = answer.clone();
        Self {
            size: question.size,
            mask: question.mask,
            verdict: verdict.into(),
            node,
            reason,
            outputs,
            assumes,
        }
    }
}

impl Demands {
    /// Each sample along this size must get the result that it gets alone, up to the rounding of sums.
    pub fn independent(self, size: &str) -> Self {
        self.asking(Question::new(size, None))
    }

    /// Trailing positions along this size, where the input `mask` is 0, must leave the other results as they are.
    pub fn padding(self, size: &str, mask: &str) -> Self {
        self.asking(Question::new(size, Some(mask)))
    }

    pub(crate) fn asking(mut self, question: Question) -> Self {
        if !self.questions.contains(&question) {
            self.questions.push(question);
        }
        self
    }
}
