//! Smoke simulation and volume rendering.

mod format;
mod frame;
mod grid;
mod scene;
mod simd;
