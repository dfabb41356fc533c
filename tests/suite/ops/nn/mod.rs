//! The layers of neural networks, and their training.

mod conv;
mod loss;
mod normalize;
mod pixels;
mod pool;
mod recurrent;
mod regions;
mod resize;
mod training;
