//! Smoke simulation and volume rendering.

mod cli;
mod expr;
mod force;
mod format;
mod frame;
mod grid;
mod pipeline;
mod render;
mod scene;
mod shape;
mod simd;
mod solver;
mod stop;

#[doc(hidden)]
pub use cli::command_line;
