//! Burning.

use glam::IVec3;

use super::Gpu;
use super::fields::download;
use super::kernels::{BLEND, DILUTE, REACT, WARM};
use crate::channel::Channel;
use crate::grid::dense::{DenseGrid, rows};
use crate::solver::SolverError;
use crate::solver::combustion::Reaction;
use crate::solver::sources::Span;

impl Gpu {
    pub(super) fn thin_fuel(&mut self, dt: f32) {
        let Self { commands, grid, fields, domain, .. } = self;
        (commands.launch(&DILUTE, grid).given([dt / domain.cell_size]))
            .reading(&fields.velocity)
            .writing([&fields[Channel::Fuel]])
            .over_samples(IVec3::ZERO);
    }

    pub(super) fn react(
        &mut self,
        reaction: &Reaction,
        reports: bool,
    ) -> Result<Vec<Span>, SolverError> {
        let Self { commands, grid, fields, domain, scratch: [burnt, lost, warmed, ..], .. } = self;
        let front = reaction.front(domain.cell_size);
        for _ in 0..front.passes {
            (commands.launch(&WARM, grid).given([front.ignition, front.warming]))
                .reading([&fields[Channel::Fuel], &fields[Channel::Temperature]])
                .writing([&*warmed])
                .over_samples(IVec3::ZERO);
            std::mem::swap(&mut fields[Channel::Temperature], warmed);
        }
        let Reaction { ignition, burnt_share, heat, fading, radiated, soot, .. } = *reaction;
        let burning = [Channel::Fuel, Channel::Flame, Channel::Temperature].map(|it| &fields[it]);
        (commands.launch(&REACT, grid).given([ignition, burnt_share, heat, fading, radiated]))
            .writing(burning.into_iter().chain([&*burnt, lost]))
            .over_samples(IVec3::ZERO);
        for (_, smoke) in fields.scalars.iter().filter(|(channel, _)| channel.is_smoke()) {
            (commands.launch(&BLEND, grid).given([soot, 1.0]))
                .reading([&*lost])
                .writing([smoke])
                .over_samples(IVec3::ONE);
        }
        if !reports {
            return Ok(Vec::new());
        }
        commands.submit();
        let (mut copy, cells) = (DenseGrid::new(grid.layout)?, grid.layout.cells);
        download(&commands.device, burnt, &self.mirror.readable, &mut copy)?;
        let of_row =
            |(y, z)| Span::of_row(IVec3::new(0, y, z), &copy.row(y, z)[..cells.x as usize]);
        Ok(rows(cells).flat_map(of_row).collect())
    }
}
