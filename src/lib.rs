mod limits;
mod model;
mod symbolic;
mod tensor;
