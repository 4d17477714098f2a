//! What moves the air at one moment: the plain, checked values that the solver takes.
//!
//! A [`Field`] of an emitter or a force reads `$P` in that thing's own space.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{Affine3A, IVec3, Vec3};

use crate::channel::{Channel, Decay};
use crate::expr::Field;
use crate::grid::Interpolation;
use crate::grid::block::Block;
use crate::grid::tiling::Tiling;
use crate::shape::PlacedShape;

/// Where air may be, cut into cubic cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Domain {
    /// The low corner of cell zero.
    pub origin: Vec3,
    /// In metres.
    pub cell_size: f32,
    /// A box starts at cell zero. Without one, these are all that an `f32` can tell apart.
    pub bounds: Block,
    /// By axis: whether the low side is open, and the high side. The others are free-slip walls.
    pub open: [[bool; 2]; 3],
    /// Present if there is no box.
    pub envelope: Option<Envelope>,
}

/// How much air is kept around smoke that has no box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Envelope {
    /// Cells beyond what the smoke can reach in a step.
    pub margin: i32,
    /// Scalars up to this size keep none.
    pub cutoff: f32,
}

impl Domain {
    pub(crate) fn of_box(
        min: Vec3,
        cell_size: f32,
        cells: [usize; 3],
        open: [[bool; 2]; 3],
    ) -> Self {
        let bounds = Block::of_size(IVec3::from(cells.map(|count| count as i32)));
        Self { origin: min, cell_size, bounds, open, envelope: None }
    }

    pub(crate) fn is_box(&self) -> bool {
        self.envelope.is_none()
    }

    pub(crate) fn min(&self) -> Vec3 {
        self.origin + self.bounds.low.as_vec3() * self.cell_size
    }

    pub(crate) fn max(&self) -> Vec3 {
        self.origin + self.bounds.high.as_vec3() * self.cell_size
    }

    /// The same space, with each cell cut into `scale`³.
    pub(crate) fn refined(&self, scale: u32) -> Self {
        let bounds =
            Block { low: self.bounds.low * scale as i32, high: self.bounds.high * scale as i32 };
        Self { bounds, cell_size: self.cell_size / scale as f32, ..*self }
    }

    /// The cells along each axis.
    pub(crate) fn extent(&self) -> IVec3 {
        self.bounds.size()
    }

    pub(crate) fn cells(&self) -> [usize; 3] {
        self.extent().as_usizevec3().into()
    }

    pub(crate) fn cell_count(&self) -> usize {
        self.cells().iter().product()
    }

    pub(crate) fn cell_center(&self, cell: IVec3) -> Vec3 {
        self.origin + (cell.as_vec3() + 0.5) * self.cell_size
    }

    /// The patches that have air before there is any smoke.
    pub(crate) fn tiling(&self) -> Arc<Tiling> {
        let places = if self.is_box() { self.bounds.places().collect() } else { Vec::new() };
        Arc::new(Tiling::new(self.bounds, self.open, places))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Advection {
    #[serde(rename = "semi-lagrangian")]
    SemiLagrangian,
    #[serde(rename = "maccormack")]
    MacCormack,
    #[serde(rename = "reflection")]
    Reflection,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Preconditioner {
    Multigrid,
    None,
}

/// The constants of the `[solver]` table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct SolverSettings {
    pub advection: Advection,
    pub interpolation: Interpolation,
    /// Whether advection keeps the totals of the scalars.
    pub conserve: bool,
    /// At least 1; `None` is "auto".
    pub steps_per_frame: Option<u32>,
    /// m²/s.
    pub viscosity: f32,
    /// The largest |∇·u − target|·dt allowed.
    pub pressure_tolerance: f32,
    pub preconditioner: Preconditioner,
    pub incompressible: bool,
}

/// The `[detail]` table, if it is on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct DetailSettings {
    /// Voxels along a cell: 2 or more.
    pub scale: u32,
    pub turbulence: f32,
    pub seed: u32,
}

/// Turns the air at the smoke's edge about random axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Disturbance {
    /// In radians a second, as a root mean square.
    pub rate: f32,
    /// Metres over which the axes change.
    pub size: f32,
    /// How many times they have changed.
    pub phase: f32,
}

/// The values of the `[solver]` table that may change in time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Rates {
    /// m/s² upward per unit of temperature.
    pub buoyancy: f32,
    /// m/s² downward per unit of density.
    pub weight: f32,
    /// 1/s: the ε of confinement.
    pub vorticity: f32,
    /// 1/s, for density.
    pub dissipation: f32,
    /// 1/s, for temperature.
    pub cooling: f32,
}

impl Rates {
    /// The share of a channel that outlasts `dt` seconds.
    pub(crate) fn kept(&self, channel: Channel, dt: f32) -> f32 {
        channel.row().decay.map_or(1.0, |decay| match decay {
            Decay::Dissipation => (-self.dissipation * dt).exp(),
            Decay::Cooling => (-self.cooling * dt).exp(),
        })
    }
}

/// The `[fire]` table.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fire {
    pub ignition: f32,
    /// In 1/s.
    pub burn_rate: f32,
    /// For each unit of fuel that burns. The expansion reads world space, and the air.
    pub heat: f32,
    pub expansion: Field,
    /// In seconds.
    pub lifetime: f32,
    /// For each unit of flame that is lost.
    pub soot: f32,
    /// In 1/s, at a temperature of 1.
    pub radiation: f32,
    /// In m/s.
    pub spread: f32,
}

/// The fields at time 0, over world space. An absent one is zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Initial {
    pub scalars: BTreeMap<Channel, Field>,
    pub velocity: Option<Field>,
}

impl Initial {
    pub(crate) fn of(&self, channel: Channel) -> Option<&Field> {
        // Smoke that no emitter has coloured is white.
        self.scalars.get(&if channel.is_tint() { Channel::Density } else { channel })
    }
}

/// The scene at one time. Every list has the same length and order at all times.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Physics {
    pub emitters: Vec<Emitter>,
    pub colliders: Vec<PlacedShape>,
    pub forces: Vec<Force>,
    pub rates: Rates,
    pub disturbance: Option<Disturbance>,
    pub fire: Option<Fire>,
    /// A flow over world space, in place of the solved one.
    pub designed_velocity: Option<Field>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Emitter {
    pub shape: PlacedShape,
    /// For each scalar, the level and the rate per second that its rule of emission takes.
    pub scalars: BTreeMap<Channel, [Field; 2]>,
    /// m/s, along the emitter's own axes.
    pub velocity: Option<Field>,
    /// The share of its own motion that is added to that, which is present if this is not zero.
    pub inherit: f32,
    /// 1/s of divergence. It may read the air.
    pub expansion: Field,
    /// From 0 to 1.
    pub noise: Field,
    pub seed: u32,
    /// Seconds; infinite where the scene sets no limit.
    pub start: f64,
    pub end: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Force {
    pub kind: ForceKind,
    /// From the force's own space.
    pub to_world: Affine3A,
    pub multiplier: Field,
    /// Its `applies_to` weight for the air.
    pub on_air: Field,
    /// Its weights for systems of particles, by name. Absent, it pushes all at weight 1.
    pub on_particles: Option<Vec<(String, Field)>>,
    pub collider_shadow: Option<Shadow>,
    pub smoke_shadow: Option<Shadow>,
}

/// Vectors lie along the force's own axes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ForceKind {
    /// In m/s².
    Field { acceleration: Field },
    /// Pulls air toward `velocity` at `rate` per second.
    Wind { velocity: Field, rate: Field },
    /// About the Y axis; the pull peaks at `strength` m/s², `radius` metres out.
    Vortex { strength: Field, radius: Field },
    /// Curl noise of about `strength` m/s², with eddies `size` metres across that change `speed`
    /// times a second.
    Turbulence { strength: Field, size: Field, speed: Field, seed: u32, time: f32 },
}

/// Scales a force by 1 − `effect` where an obstacle lies within `distance` metres upstream.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Shadow {
    pub distance: Field,
    pub effect: Field,
}
