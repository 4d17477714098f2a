//! One step of the method, written once for every back end.

use super::SolverError;
use super::advection::{Transport, advect_scalars, advect_velocity};
use super::backend::{Backend, Projection, Solve};
use super::sources::{Sources, Span};
use crate::scene::physics::{Advection, Domain, Preconditioner, SolverSettings};

/// Advances the smoke by `dt` seconds, following Fedkiw, Stam and Jensen (2001).
pub(super) fn step(
    fluid: &mut dyn Backend,
    domain: &Domain,
    settings: &SolverSettings,
    sources: &Sources,
    dt: f32,
) -> Result<Solve, SolverError> {
    if let Some(designed) = &sources.designed_velocity {
        fluid.set_velocity(designed)?;
    }
    // Advection comes first: a flow that still diverged would create and destroy smoke.
    let is_corrected = settings.advection == Advection::MacCormack;
    let transport = Transport { interpolation: settings.interpolation, is_corrected, dt };
    advect_scalars(fluid, &sources.scalars, &transport, &sources.rates)?;
    if sources.designed_velocity.is_none() {
        advect_velocity(fluid, &transport)?;
    }
    fluid.place_colliders(&sources.obstacles)?;
    fluid.emit(&sources.stamps)?;
    fluid.clear_solids()?;
    if sources.designed_velocity.is_some() {
        return Ok(Solve::default());
    }

    fluid.add_forces(&sources.forces, dt)?;
    fluid.hold_boundaries()?;
    if settings.viscosity > 0.0 {
        fluid.diffuse((settings.viscosity * dt / domain.cell_size.powi(2)).min(FULL_SPREAD))?;
    }
    project(fluid, domain, settings, &sources.target, dt)
}

/// In square cells. This much viscosity evens out any grid, and its square is still a finite `f32`.
const FULL_SPREAD: f32 = 1e15;

/// Makes the flow's divergence meet the target.
pub(super) fn project(
    fluid: &mut dyn Backend,
    domain: &Domain,
    settings: &SolverSettings,
    target: &[Vec<Span>],
    dt: f32,
) -> Result<Solve, SolverError> {
    if !settings.incompressible {
        return Ok(Solve { iterations: 0, divergence: fluid.largest_divergence()? * dt });
    }
    let tolerance = settings.pressure_tolerance;
    let preconditioner = settings.preconditioner;
    // Far above need: multigrid gains a digit in an iteration or two, and plain conjugate
    // gradients in about as many as the grid is long.
    let iteration_limit = match preconditioner {
        Preconditioner::Multigrid => 300,
        Preconditioner::None => 300 + 30 * domain.cells.iter().sum::<usize>() as u32,
    };
    let solve =
        fluid.project(&Projection { dt, tolerance, preconditioner, target, iteration_limit })?;
    let Solve { divergence, iterations } = solve;
    if !divergence.is_finite() {
        Err(SolverError::BlewUp)
    } else if divergence > tolerance {
        Err(SolverError::NotConverged { divergence, tolerance, iterations })
    } else {
        Ok(solve)
    }
}
