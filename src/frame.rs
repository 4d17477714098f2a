//! What passes from the solver to the renderer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use crate::grid::sparse::SparseGrid;

/// The smoke at one moment. Every grid is cell-centred.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// Seconds of solver time.
    pub(crate) time: f64,
    pub(crate) density: SparseGrid<f32>,
    /// The other scalar grids, such as `temperature`, by name.
    pub(crate) scalars: BTreeMap<String, SparseGrid<f32>>,
    /// In m/s, along the world's axes.
    pub(crate) velocity: Option<SparseGrid<Vec3>>,
    /// Multiplies the albedo. It means nothing where there is no density.
    pub(crate) color: Option<SparseGrid<Vec3>>,
    /// The living particles of each of the scene's systems.
    pub(crate) particles: Vec<Arc<Vec<Particle>>>,
}

/// Some of a frame's grids. Density is always meant too, and so is colour where there is any.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct GridSet {
    pub scalars: BTreeSet<String>,
    pub velocity: bool,
}

impl GridSet {
    pub(crate) fn union(mut self, other: Self) -> Self {
        self.scalars.extend(other.scalars);
        Self { velocity: self.velocity || other.velocity, ..self }
    }
}

impl Frame {
    /// Nothing but a density, at time 0.
    pub(crate) fn of(density: SparseGrid<f32>) -> Self {
        let (scalars, particles) = Default::default();
        Self { time: 0.0, density, scalars, velocity: None, color: None, particles }
    }

    /// A copy with only some of the grids.
    pub(crate) fn only(&self, kept: &GridSet) -> Self {
        let scalars = self.scalars.iter().filter(|(name, _)| kept.scalars.contains(*name));
        Self {
            time: self.time,
            density: self.density.clone(),
            scalars: scalars.map(|(name, grid)| (name.clone(), grid.clone())).collect(),
            velocity: self.velocity.as_ref().filter(|_| kept.velocity).cloned(),
            color: self.color.clone(),
            particles: self.particles.clone(),
        }
    }
}

/// PLY files and checkpoints store it as it lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Particle {
    pub position: Vec3,
    /// In m/s.
    pub velocity: Vec3,
    /// In seconds.
    pub age: f32,
    pub lifetime: f32,
    /// In kilograms.
    pub mass: f32,
    pub flavor: u32,
    /// How many of its system were born before it.
    pub id: u32,
}
