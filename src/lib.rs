//! Smoke simulation and volume rendering.
//!
//! Load a [`Scene`], step a [`Simulation`], read a [`Frame`]'s grids, and render it to an [`Image`]:
//!
//! ```
//! use plumetrace::{Scene, Simulation};
//!
//! let text = "
//!     domain = { min = [0, 0, 0], max = [1, 1.5, 1], resolution = 24 }
//!     emitter = [{ shape.sphere = { center = [0.5, 0.3, 0.5], radius = 0.15 } }]
//!     render = { width = 40, height = 60 }
//! ";
//! let scene = Scene::parse("plume.toml", text)?;
//! let mut simulation = Simulation::new(&scene)?;
//! for _ in 0..6 {
//!     simulation.step()?;
//! }
//!
//! let frame = simulation.frame()?;
//! let [density] = frame.density().get([8, 4, 8]);
//! assert!(density > 0.9);
//!
//! let image = scene.render(&frame)?;
//! assert!(image.pixels().iter().any(|&[_, _, _, alpha]| alpha > 0.5));
//! # Ok::<(), plumetrace::Error>(())
//! ```

// `clippy.toml` lists every way to write a file, and only `cache::store` may use one.
#![cfg_attr(not(test), deny(clippy::disallowed_methods))]

mod api;
mod cache;
mod cancellation;
mod channel;
mod cli;
mod compose;
mod expr;
mod force;
mod format;
mod frame;
mod grid;
mod memory;
mod particles;
mod pipeline;
mod render;
mod scene;
mod shape;
mod simd;
mod sky;
mod solver;
mod tasks;
mod tools;

pub use api::{Error, Frame, Grid, Scene, Simulation};
pub use cancellation::Cancellation;
#[doc(hidden)]
pub use cli::command_line;
pub use format::Image;
pub use scene::Position;
#[doc(hidden)]
pub use solver::Workload;
