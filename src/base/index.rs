//! Indices into the flat lists of nodes and values. A large model has millions, so they are small.

/// Defines a type for the indices of one list. An index takes four bytes, also inside an `Option`.
macro_rules! index_type {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(std::num::NonZeroU32);

        impl $name {
            /// The limits on nodes and on work keep every list far below 32 bits.
            pub fn at(index: usize) -> Self {
                Self(std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }

            pub fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }
    };
}

pub(crate) use index_type;
