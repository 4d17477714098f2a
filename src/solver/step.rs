//! One step of the method, written once for every back end.

use std::borrow::Cow;

use glam::Vec3;

use super::SolverError;
use super::advection::{Flow, Transport, advect_scalars, advect_velocity};
use super::backend::{Backend, Projection, Solve};
use super::clock::Part;
use super::combustion::Reaction;
use super::cpu::Detail;
use super::envelope::LONGEST_WAY;
use super::expansion::scale_in_air;
use super::sources::{Constraints, Expansions, Sources, Span};
use crate::channel::Channel;
use crate::expr::Field;
use crate::scene::physics::{Advection, Domain, Preconditioner, SolverSettings};

/// In square cells. This much viscosity evens out any grid, and its square is still a finite `f32`.
const FULL_SPREAD: f32 = 1e15;

/// A back end, and the method that it follows.
pub(super) struct Stepper {
    pub fluid: Box<dyn Backend>,
    /// The same flow carries it, on the CPU whatever the back end.
    pub detail: Option<Detail>,
    pub domain: Domain,
    pub settings: SolverSettings,
    /// Those that depend on the air. The scene alone gives the others.
    pub expansions: Expansions,
}

impl Stepper {
    /// Advances the smoke by `dt` seconds, following Fedkiw, Stam and Jensen (2001).
    pub(super) fn step(&mut self, sources: &Sources, dt: f32) -> Result<Solve, SolverError> {
        let SolverSettings { advection, interpolation, conserve, viscosity, .. } = self.settings;
        let mut iterations = 0;
        if let Some(designed) = &sources.designed_velocity {
            self.fluid.set_velocity(designed)?;
        } else if let Some(constraints) = &sources.jolt {
            iterations = self.conform(constraints, dt)?.iterations;
        }

        if !self.domain.is_box() {
            let cells = self.fluid.top_speeds()?.max_element() * dt / self.domain.cell_size;
            if cells > LONGEST_WAY {
                return Err(SolverError::TooFast { cells, most: LONGEST_WAY });
            }
        }

        if let Some(detail) = &mut self.detail {
            let speeds = self.fluid.speeds()?;
            detail.step((self.fluid.fields(&Channel::FLOW_AND_SMOKE)?, &speeds), sources, dt)?;
        }

        // Advection comes first: a flow that still diverged would create and destroy smoke.
        let is_corrected = advection != Advection::SemiLagrangian;
        let transport = Transport { interpolation, is_corrected, flow: Flow::Velocity, dt };
        let fluid = self.fluid.as_mut();
        fluid.place_colliders(&sources.constraints.obstacles)?;
        if sources.fire.is_some() {
            fluid.dilute_fuel(dt)?;
        }
        advect_scalars(fluid, &sources.scalars, &transport, &sources.rates, conserve)?;
        if sources.designed_velocity.is_some() {
            fluid.emit(&sources.stamps())?;
            fluid.clear_solids()?;
            return self.burn(sources, dt).map(|_| Solve::default());
        }
        // A jolt's impulse is no part of the flow's own history, so it is not reflected.
        let reflects = sources.part == Part::SecondHalf && sources.jolt.is_none();
        let flow = if reflects { reflect(fluid, dt)? } else { Flow::Velocity };
        if sources.part == Part::FirstHalf {
            fluid.blend_flow([1.0, 0.0])?;
        }
        advect_velocity(fluid, &Transport { flow, ..transport })?;
        fluid.admit(&sources.outside, dt)?;

        fluid.emit(&sources.stamps())?;
        fluid.clear_solids()?;
        let burning = self.burn(sources, dt)?;
        self.expand(sources, burning, dt)?;

        let fluid = self.fluid.as_mut();
        fluid.add_forces(&sources.forces, dt)?;
        fluid.hold_boundaries()?;
        if viscosity > 0.0 {
            fluid.diffuse((viscosity * dt / self.domain.cell_size.powi(2)).min(FULL_SPREAD))?;
        }
        let solve = self.project(&sources.constraints, dt, !reflects)?;
        Ok(Solve { iterations: iterations + solve.iterations, ..solve })
    }

    /// Gives the divergence that burning asks for.
    fn burn(&mut self, sources: &Sources, dt: f32) -> Result<Vec<Span>, SolverError> {
        let Some(fire) = &sources.fire else { return Ok(Vec::new()) };
        let expands =
            fire.expansion.constant() != Some(Vec3::ZERO) && sources.designed_velocity.is_none();
        let mut burnt = self.fluid.burn(&Reaction::new(fire, dt), expands)?;
        burnt.iter_mut().for_each(|span| span.value /= dt);
        self.scaled(burnt, &fire.expansion, sources)
    }

    /// Sets the expansion of burning, and of the emitters whose own depends on the air.
    fn expand(
        &mut self,
        sources: &Sources,
        burning: Vec<Span>,
        dt: f32,
    ) -> Result<(), SolverError> {
        let mut layers = vec![burning];
        for emitted in &sources.emitted {
            if let Some(field) = &emitted.stamp.expansion_in_air {
                let shares = emitted.stamp.expansion_spans(emitted.seconds / dt);
                layers.push(self.scaled(shares, field, sources)?);
            }
        }
        self.expansions.add(sources.part, layers);
        Ok(())
    }

    fn scaled(
        &mut self,
        mut spans: Vec<Span>,
        field: &Field,
        sources: &Sources,
    ) -> Result<Vec<Span>, SolverError> {
        if let Some(factor) = field.constant() {
            spans.iter_mut().for_each(|span| span.value *= factor.x);
        } else if !spans.is_empty() {
            let fields = self.fluid.fields(&[&sources.scalars[..], &Channel::VELOCITY].concat())?;
            scale_in_air(&mut spans, field, (fields, &self.domain))?;
        }
        Ok(spans)
    }

    /// Makes the flow meet some constraints at once, by an impulse that leaves no pressure behind.
    pub(super) fn conform(
        &mut self,
        constraints: &Constraints,
        dt: f32,
    ) -> Result<Solve, SolverError> {
        self.fluid.place_colliders(&constraints.obstacles)?;
        self.fluid.hold_boundaries()?;
        let solve = self.project(constraints, dt, false)?;
        self.fluid.forget_pressure().map(|()| solve)
    }

    /// Makes the flow's divergence meet the target.
    fn project(
        &mut self,
        constraints: &Constraints,
        dt: f32,
        applies_last_pressure: bool,
    ) -> Result<Solve, SolverError> {
        let SolverSettings { pressure_tolerance: tolerance, preconditioner, .. } = self.settings;
        if !self.settings.incompressible {
            return Ok(Solve { iterations: 0, divergence: self.fluid.largest_divergence()? * dt });
        }
        // Far above need: multigrid gains a digit in an iteration or two, and plain conjugate
        // gradients in about as many as the grid is long.
        let iteration_limit = match preconditioner {
            Preconditioner::Multigrid => 300,
            Preconditioner::None => {
                300 + 30
                    * constraints.obstacles.tiling.hull().map_or(0, |it| it.size().element_sum())
                        as u32
            }
        };
        let mut target = Cow::from(&constraints.target);
        if !self.expansions.fitted.is_empty() {
            target.to_mut().extend(constraints.obstacles.further_target(&self.expansions.fitted));
        }
        let solve = self.fluid.project(&Projection {
            dt,
            tolerance,
            preconditioner,
            target: &target,
            applies_last_pressure,
            iteration_limit,
        })?;
        let Solve { divergence, iterations } = solve;
        if !divergence.is_finite() {
            Err(SolverError::BlewUp)
        } else if divergence > tolerance {
            Err(SolverError::NotConverged { divergence, tolerance, iterations })
        } else {
            Ok(solve)
        }
    }
}

/// Advection-reflection (Zehnder, Narain and Thomaszewski 2018), between the halves of a step.
///
/// The projection took ũ to u½ = ũ − ∇p·dt, and the energy of that difference with it. Going as
/// far again, to 2u½ − ũ, gives the energy back, and the second half then ends nearly free of
/// divergence. That half is carried by 2u½ − u₀, the flow as it will be at its end, which makes the
/// step second order in time.
fn reflect(fluid: &mut dyn Backend, dt: f32) -> Result<Flow, SolverError> {
    fluid.blend_flow([2.0, -1.0])?;
    fluid.push_by_pressure(dt).map(|()| Flow::Blended)
}
