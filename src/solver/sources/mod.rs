//! The scene during one step, cut into cells. The host does this once for every back end.

mod body;
mod cover;
mod emission;
mod forces;
mod obstacles;
mod outside;
mod passage;
mod rasterizer;
mod regions;
mod span;
mod sweep;

pub(super) use crate::force::DENSE_SMOKE;
pub(super) use cover::Cover;
pub(super) use emission::{Emission, EmittedFace, Stamp};
pub(super) use forces::{ForceField, Forces};
pub(super) use obstacles::Obstacles;
pub(super) use outside::OutsideAir;
#[cfg(feature = "gpu")]
pub(super) use outside::Side;
pub(super) use rasterizer::{Constraints, Emitted, Rasterizer, Sources, emitter_paths};
pub(super) use regions::Regions;
pub(super) use span::{Expansions, Span};
