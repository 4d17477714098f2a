//! The projection: finds the pressure whose gradient takes the divergence out of the flow.
//!
//! As on the CPU, the last step's pressure is taken as given and only a correction to it, in m/s,
//! is solved for: the whole pressure in `f32` is too coarse to meet the tolerance on a large grid.

use super::Gpu;
use super::conjugate::Goal;
use super::kernels::{RIGHT_SIDE, SUBTRACT_GRADIENT, SURVEY};
use super::lists::Runs;
use super::maxima::Maxima;
use crate::solver::SolverError;
use crate::solver::backend::{Projection, Solve};

impl Gpu {
    pub(super) fn remove_divergence(
        &mut self,
        projection: &Projection,
    ) -> Result<Solve, SolverError> {
        self.update_multigrid();
        let target_scale = self.set_target(projection);
        // Turns a pressure into m/s, and a speed into cells per step.
        let scale = projection.dt / self.domain.cell_size;
        let mut outcome = Solve::default();
        for round in 0..Projection::ROUNDS {
            let given = if round == 0 && projection.applies_last_pressure { scale } else { 0.0 };
            self.commands.clear(&self.conjugate.progress);
            self.set_right_side(target_scale, given);
            // Rounding leaves a mean that no pressure can remove, and multigrid would chase it.
            if let Some(sealed_air) = &self.sealed_air {
                sealed_air.remove_means(&mut self.commands, &self.grid, &self.scratch[0]);
            }
            let goal = Goal {
                preconditioner: projection.preconditioner,
                aim: Projection::AIM * projection.tolerance / scale,
                iteration_limit: projection.iteration_limit - outcome.iterations,
            };
            let Self { commands, grid, multigrid, maxima, scratch, conjugate, .. } = self;
            outcome.iterations +=
                conjugate.solve(commands, (grid, multigrid), maxima, scratch, goal)?;

            self.subtract_gradient(given, scale);
            outcome.divergence = scale * self.survey(target_scale)?.excess;
            let is_settled =
                outcome.divergence <= projection.tolerance || !outcome.divergence.is_finite();
            if is_settled || outcome.iterations >= projection.iteration_limit {
                break;
            }
        }
        Ok(outcome)
    }

    pub(super) fn update_multigrid(&mut self) {
        if std::mem::take(&mut self.is_multigrid_stale) {
            self.multigrid.set_solids(&mut self.commands, &self.colliders.solids);
        }
    }

    /// A projection's last pass, with no correction.
    pub(super) fn push_again(&mut self, dt: f32) {
        let scale = dt / self.domain.cell_size;
        self.commands.clear(&self.scratch[1]);
        self.subtract_gradient(scale, scale);
    }

    /// Writes the target into the last scratch grid, and returns what turns it into m/s. That is
    /// zero if there is no target, and then the grid is never read.
    fn set_target(&mut self, projection: &Projection) -> f32 {
        let Self { commands, grid, scratch: [.., target], .. } = self;
        if projection.target.is_empty() {
            return 0.0;
        }
        commands.clear(target);
        for layer in projection.target {
            Runs::upload_spans(&commands.device, layer.iter().copied()).add(commands, grid, target);
        }
        self.domain.cell_size
    }

    fn set_right_side(&mut self, target_scale: f32, given: f32) {
        let Self { commands, grid, fields, multigrid, scratch: [right_side, .., target], .. } =
            self;
        (commands.launch(&RIGHT_SIDE, grid).given([target_scale, given]))
            .reading(
                [multigrid.links()]
                    .into_iter()
                    .chain(&fields.velocity)
                    .chain([&*target, &fields.pressure]),
            )
            .writing([&*right_side])
            .over_quads();
    }

    fn subtract_gradient(&mut self, given: f32, scale: f32) {
        let Self {
            commands,
            grid,
            fields,
            multigrid,
            maxima,
            scratch: [new_pressure, correction, ..],
            ..
        } = self;
        // For the survey that follows, which can then share this submission.
        commands.clear(maxima);
        (commands.launch(&SUBTRACT_GRADIENT, grid).given([given, scale.recip()]))
            .reading([multigrid.links(), &fields.pressure, correction])
            .writing(fields.velocity.iter().chain([&*new_pressure]))
            .over_quads();
        std::mem::swap(&mut fields.pressure, new_pressure);
    }

    /// Measures the flow against no target.
    pub(super) fn survey_afresh(&mut self) -> Result<Maxima, SolverError> {
        self.commands.clear(&self.maxima);
        self.survey(0.0)
    }

    /// The maxima have been cleared.
    fn survey(&mut self, target_scale: f32) -> Result<Maxima, SolverError> {
        let Self { commands, grid, fields, multigrid, maxima, scratch: [.., target], .. } = self;
        (commands.launch(&SURVEY, grid).given([target_scale]))
            .reading([multigrid.links()].into_iter().chain(&fields.velocity).chain([&*target]))
            .writing([&*maxima])
            .over_quads();
        let maxima = Maxima::from_words(&commands.read(&[maxima])?);
        self.top_speeds = Some(maxima.speeds);
        Ok(maxima)
    }
}
