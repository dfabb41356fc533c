//! Properties that many operators share. A pass that is about one operator names its [`Op`](super::Op).

use bitflags::bitflags;

bitflags! {
    /// An operator that is not built in has none.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u32 {
        /// Each element of the result depends only on the same position in the broadcast operands.
        const ELEMENTWISE = 1;
        /// The operator has a left and a right operand.
        const BINARY = 1 << 1;
        /// The two operands may change places.
        const COMMUTATIVE = 1 << 2;
        /// A right operand of 0 changes nothing.
        const NEUTRAL_ZERO = 1 << 3;
        /// A right operand of 1 changes nothing.
        const NEUTRAL_ONE = 1 << 4;
        /// The operator reads its operand's shape, and none of its elements.
        const READS_SHAPE = 1 << 5;
        /// The results differ from run to run.
        const RANDOM = 1 << 6;
        /// The result has the elements of the first operand, in the same order.
        const RESHAPES = 1 << 7;
        /// Each element of the results is an element of an operand, at most in another dtype.
        const COPIES = 1 << 8;
        /// Each axis of the results is that axis of the first operand, perhaps at another size.
        const KEEPS_AXES = 1 << 9;
        /// A window slides over the axes after the batch and the channels.
        const SLIDES = 1 << 10;
        /// The second operand has the output channels on axis 0, and the input channels on axis 1.
        const CONVOLVES = 1 << 11;
        /// The results after the first are key-value caches: the operands after the third, with new tokens.
        const EXTENDS_CACHE = 1 << 12;
        /// The attributes hold learned weights, as those of the classical models do.
        const HOLDS_WEIGHTS = 1 << 13;
        /// The last bit of an operand can change a float result by far more, as at a step of Floor.
        const MAGNIFIES = 1 << 14;
    }
}
