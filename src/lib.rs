//! Smoke simulation and volume rendering.

mod expr;
mod format;
mod frame;
mod grid;
mod scene;
mod simd;
