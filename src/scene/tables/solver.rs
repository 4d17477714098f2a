//! `[solver]`: how the air moves.

use super::INTERPOLATION;
use crate::grid::Interpolation;
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::physics::{Advection, Disturbance, Preconditioner, Rates, SolverSettings};
use crate::scene::reader::{Auto, Choice, Flag, Number, Problem, Range, Rule, Whole, table};
use crate::scene::scales::Scales;

/// Automatic disturbance turns air by this many radians while it goes as far as the size.
const DISTURBANCE_TURN: f32 = 0.6;
/// Its size is this share of the emitter's width, but enough cells for the grid not to show.
const DISTURBANCE_WIDTHS: f32 = 0.4;
const DISTURBANCE_CELLS: f32 = 4.0;

const ADVECTION: Choice<Advection> = Choice(&[
    ("semi-lagrangian", Advection::SemiLagrangian),
    ("maccormack", Advection::MacCormack),
    ("reflection", Advection::Reflection),
]);
const PRECONDITIONER: Choice<Preconditioner> =
    Choice(&[("multigrid", Preconditioner::Multigrid), ("none", Preconditioner::None)]);

table! {
    struct SolverKeys {
        /// How fields are carried along by the air.
        advection: Advection = ADVECTION.or(r#""semi-lagrangian""#),
        /// How advected fields are resampled.
        interpolation: Interpolation = INTERPOLATION.or(r#""cubic""#),
        /// true: advection neither makes nor loses smoke or heat.
        conserve: bool = Flag.or("false"),
        /// "auto" keeps air within a few cells a step.
        steps_per_frame: Option<u32> = Auto(Whole(1, 10_000)).or(r#""auto""#),
        /// m/s² upward per unit of temperature.
        buoyancy: Mappable = Mapped::number(Range::ANY).or("1.5"),
        /// m/s² downward per unit of density.
        weight: Mappable = Mapped::number(Range::ANY).or("0"),
        /// The strength of vorticity confinement, in 1/s.
        vorticity: Mappable = Mapped::number(Range::NOT_NEGATIVE).or("2"),
        /// The rate in 1/s at which the air at the smoke's edge is turned. "auto" suits the emitters.
        disturbance: Option<Mappable> = Auto(Mapped::number(Range::NOT_NEGATIVE)).or("0"),
        /// The metres over which that turning changes. "auto" suits the emitters.
        disturbance_size: Option<f64> = Auto(Number(Range::POSITIVE)).or(r#""auto""#),
        /// In m²/s.
        viscosity: f64 = Number(Range::NOT_NEGATIVE).or("0"),
        /// The rate at which density fades, in 1/s.
        dissipation: Mappable = Mapped::number(Range::NOT_NEGATIVE).or("0"),
        /// The rate at which temperature fades, in 1/s.
        cooling: Mappable = Mapped::number(Range::NOT_NEGATIVE).or("0"),
        /// The largest divergence, times the step, that a projection may leave.
        pressure_tolerance: f64 = Number(Range(1e-5, 1.0)).or("1e-4"),
        /// "none" is plain conjugate gradients.
        preconditioner: Preconditioner = PRECONDITIONER.or(r#""multigrid""#),
        /// false skips the projection, to show what it does.
        incompressible: bool = Flag.or("true"),
        /// A designed flow in m/s, in place of a solved one. `$P` is the world.
        velocity: Option<Mappable> = Mapped::VECTOR.per_point().optional(),
    }
}

impl SolverKeys {
    pub fn resolve(&self) -> SolverSettings {
        SolverSettings {
            advection: self.advection,
            interpolation: self.interpolation,
            conserve: self.conserve,
            steps_per_frame: self.steps_per_frame,
            viscosity: self.viscosity as f32,
            pressure_tolerance: self.pressure_tolerance as f32,
            preconditioner: self.preconditioner,
            incompressible: self.incompressible,
        }
    }

    pub fn disturbance(
        &self,
        moment: Moment,
        scales: Scales,
    ) -> Result<Option<Disturbance>, Problem> {
        let suited = (scales.width * DISTURBANCE_WIDTHS).max(scales.cell_size * DISTURBANCE_CELLS);
        let size = self.disturbance_size.map_or(suited, |size| size as f32);
        let rate = match &self.disturbance {
            Some(rate) => rate.number(moment)?,
            None => DISTURBANCE_TURN * scales.speed / size,
        };
        let phase = moment.time as f32 * scales.speed / size;
        Ok((rate > 0.0).then_some(Disturbance { rate, size, phase }))
    }

    pub fn rates(&self, moment: Moment) -> Result<Rates, Problem> {
        Ok(Rates {
            buoyancy: self.buoyancy.number(moment)?,
            weight: self.weight.number(moment)?,
            vorticity: self.vorticity.number(moment)?,
            dissipation: self.dissipation.number(moment)?,
            cooling: self.cooling.number(moment)?,
        })
    }
}
