//! Small domains and random fields for the tests of every back end.

use glam::{IVec3, Vec3};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::SolverError;
use super::advection::{Flow, Transport, advect_scalars, advect_velocity};
use super::backend::{Backend, Projection};
use super::combustion::Reaction;
use super::conservation::{Budget, Nodes};
use super::dense_fields::DenseFields;
use crate::channel::Channel;
use crate::grid::Interpolation;
use crate::grid::dense::{DenseGrid, Site, indices};
use crate::scene::physics::{Domain, Preconditioner, Rates};

/// One cell, one cell thick along each axis, and rows that do and do not fill their last vector.
pub(super) const AWKWARD_SIZES: [[usize; 3]; 7] =
    [[1, 1, 1], [1, 9, 6], [13, 1, 5], [11, 7, 1], [8, 8, 8], [19, 10, 7], [35, 12, 21]];

pub(super) const CLOSED: [[bool; 2]; 3] = [[false; 2]; 3];
pub(super) const HALF_OPEN: [[bool; 2]; 3] = [[true, false], [false, true], [true, true]];

pub(super) const SCALARS: [Channel; 5] = {
    let [red, green, blue] = Channel::PIGMENT;
    [Channel::Density, Channel::Temperature, red, green, blue]
};

/// Its cells are a tenth of a metre.
pub(super) fn domain(cells: [usize; 3], open: [[bool; 2]; 3]) -> Domain {
    Domain::of_box(Vec3::ZERO, 0.1, cells, open)
}

/// Coloured smoke in the low half along x, in a swirl of about 1 m/s with some noise on it.
pub(super) fn random_fields(cells: [usize; 3], seed: u64) -> DenseFields {
    let mut random = Pcg32::seed_from_u64(seed);
    let mut fields = DenseFields::new(cells, &SCALARS).unwrap();
    let layout = fields.layout;
    for (axis, grid) in fields.velocity.iter_mut().enumerate() {
        let wave = Vec3::from(std::array::from_fn(|_| random.random_range(-0.3..0.3)));
        for face in indices(IVec3::ZERO, layout.extent(Site::Face(axis))) {
            *grid.at_mut(face) =
                (wave.dot(face.as_vec3()) + axis as f32).sin() + random.random_range(-0.1..0.1);
        }
    }
    for channel in Channel::PIGMENT.into_iter().chain([Channel::Density, Channel::Temperature]) {
        let grid = &mut fields[channel];
        for cell in indices(IVec3::ZERO, layout.cells.with_x((layout.cells.x + 1) / 2)) {
            *grid.at_mut(cell) = random.random();
        }
    }
    fields
}

/// The same, with fuel and flame in patches, and cold air in the high half along x.
pub(super) fn burning_fields(cells: [usize; 3], seed: u64) -> DenseFields {
    let (mut fields, mut random) = (random_fields(cells, seed), Pcg32::seed_from_u64(seed + 1));
    for channel in Channel::FIRE {
        let mut grid = DenseGrid::new(fields.layout).unwrap();
        for cell in indices(IVec3::ZERO, fields.layout.cells).filter(|cell| cell.y % 4 != 3) {
            *grid.at_mut(cell) = random.random_range(-0.5_f32..1.0).max(0.0);
        }
        fields.scalars.insert(channel, grid);
    }
    fields
}

/// Its front takes three passes through cells of a tenth of a metre.
pub(super) const REACTION: Reaction = Reaction {
    ignition: 0.6,
    burnt_share: 0.3,
    heat: 2.5,
    fading: 0.1,
    soot: 0.7,
    radiated: 0.4,
    spread: 0.13,
};

/// Each scheme with each interpolation, moving the air about `dt` × 10 cells.
pub(super) fn transports(dt: f32) -> impl Iterator<Item = Transport> {
    [false, true].into_iter().flat_map(move |is_corrected| {
        [Interpolation::Linear, Interpolation::Cubic].map(|interpolation| Transport {
            flow: Flow::Velocity,
            interpolation,
            is_corrected,
            dt,
        })
    })
}

/// Leaves 0.9 of the density and its colour, and 0.8 of the temperature.
pub(super) fn advect_smoke(
    fluid: &mut dyn Backend,
    transport: &Transport,
) -> Result<(), SolverError> {
    let [dissipation, cooling] = [0.9f32, 0.8].map(|kept| -kept.ln() / transport.dt);
    advect_scalars(
        fluid,
        &SCALARS,
        transport,
        &Rates { dissipation, cooling, ..Rates::default() },
        false,
    )
}

pub(super) fn advect_all(
    fluid: &mut dyn Backend,
    transport: &Transport,
) -> Result<(), SolverError> {
    advect_smoke(fluid, transport)?;
    advect_velocity(fluid, transport)
}

/// The scalars that the tests of single passes carry.
pub(super) const BATCH_OF_TWO: [Channel; 2] = [Channel::Density, Channel::Temperature];

/// Shares for each of those, which differ from node to node, and not with how nodes are numbered.
pub(super) fn random_shares(nodes: &Nodes, cells: IVec3) -> Vec<Vec<f32>> {
    let mut random = Pcg32::seed_from_u64(3);
    let mut shares = |_| {
        let mut shares = vec![0.0; nodes.len()];
        for node in indices(IVec3::ZERO, Nodes::counts(cells)) {
            let share = random.random_range(-0.9..0.9);
            nodes.index(node).into_iter().for_each(|number| shares[number] = share);
        }
        shares
    };
    BATCH_OF_TWO.iter().map(&mut shares).collect()
}

/// The budgets at every node of a box, x fastest.
pub(super) fn in_box(nodes: &Nodes, budgets: &[Budget], cells: IVec3) -> Vec<Budget> {
    let all = indices(IVec3::ZERO, Nodes::counts(cells));
    all.map(|node| nodes.index(node).map_or_else(Budget::default, |it| budgets[it])).collect()
}

/// The fields of a box, of which at least some are current.
#[cfg(feature = "gpu")]
pub(super) fn dense(fluid: &mut dyn Backend, channels: &[Channel]) -> DenseFields {
    DenseFields::of(fluid.fields(channels).unwrap()).unwrap()
}

/// Sums of up to 4,096 terms near 1 agree, to `share` of the largest.
#[track_caller]
pub(super) fn assert_budgets_close(found: &[Budget], expected: &[Budget], share: f32, what: &str) {
    let [found, expected]: [&[f32]; 2] = [found, expected].map(bytemuck::cast_slice);
    let largest = expected.iter().fold(1.0, |largest, sum| sum.abs().max(largest));
    assert_close(found, expected, share * largest, 0, what);
}

/// A scene whose pressure solve diverges unless the mean of rounding is taken out of sealed air.
pub(super) const SQUEEZED_DUCT: &str = "
    animation.fps = 10
    domain = { min = [0, 0, 0], max = [0.4, 0.2, 26.1], resolution = 261, open = [] }
    solver = { pressure_tolerance = 2e-5, steps_per_frame = 1 }
    initial.velocity = '[sin($P[2] * 2), sin($P[2] * 1.3 + 1), sin($P[2] * 0.7 + $P[0])]'
    [[collider]]
    shape.box = { center = [0.12, 0.11, 13], size = [0.02, 0.12, 15.6] }
    translate = '[0.2, 0.2, 0.2] * $time'
    rotate = '[0, 0, 20 + 30 * $time]'";

pub(super) const PROJECTION: Projection = Projection {
    dt: 0.1,
    tolerance: 1e-5,
    preconditioner: Preconditioner::Multigrid,
    target: &[],
    applies_last_pressure: true,
    iteration_limit: 1000,
};

/// Fails unless all but `outliers` of the values agree to `tolerance`.
#[track_caller]
pub(super) fn assert_close(
    found: &[f32],
    expected: &[f32],
    tolerance: f32,
    outliers: usize,
    what: &str,
) {
    assert_eq!(found.len(), expected.len(), "{what}");
    let is_close = |index: &usize| (found[*index] - expected[*index]).abs() <= tolerance;
    let apart: Vec<_> = (0..found.len()).filter(|index| !is_close(index)).collect();
    if let Some(&index) = apart.get(outliers) {
        let (count, found, expected) = (apart.len(), found[index], expected[index]);
        panic!("{what}: {count} values differ; number {index} is {found}, not {expected}");
    }
}
