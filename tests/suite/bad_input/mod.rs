//! Files that are no models, models past the limits, and what people mistype.

mod external;
mod files;
mod limits;
mod text;
