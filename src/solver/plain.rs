//! The stages as plain loops over cells: the explanation, and what tests hold the kernels against.

use std::collections::HashMap;

use glam::{IVec3, Vec3};

use super::advection::{FAINTEST, Transport};
use super::backend::{CONFINED_FROM, FLAT_VORTICITY};
use super::fields::Fields;
use super::measures::Sums;
use super::smoother::sweep_weights;
use super::sources::Forces;
use crate::channel::Channel;
use crate::grid::Interpolation;
use crate::grid::cubic::monotone_cubic;
use crate::grid::dense::{Beyond, DenseGrid, Site, indices};

/// Samples without padding or ghosts.
#[derive(Clone, Debug)]
pub(super) struct Grid {
    pub extent: IVec3,
    pub beyond: Beyond,
    pub values: Vec<f32>,
}

impl Grid {
    pub(super) fn from_fn(extent: IVec3, beyond: Beyond, value: impl FnMut(IVec3) -> f32) -> Self {
        Self { extent, beyond, values: indices(IVec3::ZERO, extent).map(value).collect() }
    }

    pub(super) fn of(grid: &DenseGrid, site: Site, beyond: Beyond) -> Self {
        Self { extent: grid.layout().extent(site), beyond, values: grid.to_packed(site) }
    }

    fn map(&self, value: impl FnMut(IVec3) -> f32) -> Self {
        Self::from_fn(self.extent, self.beyond, value)
    }

    pub(super) fn at(&self, at: IVec3) -> f32 {
        let nearest = at.clamp(IVec3::ZERO, self.extent - 1);
        if (0..3).any(|axis| {
            at[axis] != nearest[axis] && self.beyond.zero[axis][usize::from(at[axis] > 0)]
        }) {
            return 0.0;
        }
        self.values[self.index(nearest)]
    }

    fn at_mut(&mut self, at: IVec3) -> &mut f32 {
        let index = self.index(at);
        &mut self.values[index]
    }

    fn index(&self, at: IVec3) -> usize {
        ((at.z * self.extent.y + at.y) * self.extent.x + at.x) as usize
    }

    /// The value `by` cells from a sample, and the range of the eight samples around that point.
    fn sample(
        &self,
        cells: IVec3,
        from: IVec3,
        by: Vec3,
        interpolation: Interpolation,
    ) -> (f32, [f32; 2]) {
        let by = by.clamp((-1 - from).as_vec3(), (cells - from).as_vec3());
        let (lowest, t) = (from + by.floor().as_ivec3(), by - by.floor());
        let along = |t: f32, sample: &dyn Fn(i32) -> f32| match interpolation {
            Interpolation::Linear => sample(0) + t * (sample(1) - sample(0)),
            Interpolation::Cubic => monotone_cubic([-1, 0, 1, 2].map(sample), t),
        };
        let value = along(t.z, &|z| {
            along(t.y, &|y| along(t.x, &|x| self.at(lowest + IVec3::new(x, y, z))))
        });
        let corners = || indices(lowest, lowest + 2).map(|corner| self.at(corner));
        (value, [corners().fold(f32::MAX, f32::min), corners().fold(f32::MIN, f32::max)])
    }
}

pub(super) fn velocity(fields: &Fields) -> [Grid; 3] {
    [0, 1, 2].map(|axis| Grid::of(&fields.velocity[axis], Site::Face(axis), Beyond::NEAREST))
}

/// Carries a grid at `site` along the flow, in a domain without solids.
pub(super) fn advect(
    grid: &Grid,
    site: Site,
    velocity: &[Grid; 3],
    transport: &Transport,
    cell_size: f32,
) -> Grid {
    let cells = grid.extent - site.step();
    let velocity_at = |from: IVec3, by: Vec3| {
        Vec3::from([0, 1, 2].map(|axis| {
            let by = by + site.offset() - Site::Face(axis).offset();
            velocity[axis].sample(cells, from, by, Interpolation::Linear).0
        }))
    };
    // The midpoint rule: go half the way, and take the whole way at the speed found there.
    let follow = |grid: &Grid, from: IVec3, dt: f32| {
        let halfway = 0.5 * dt / cell_size * velocity_at(from, Vec3::ZERO);
        grid.sample(
            cells,
            from,
            dt / cell_size * velocity_at(from, halfway),
            transport.interpolation,
        )
    };
    let carried = grid.map(|at| follow(grid, at, -transport.dt).0);
    if !transport.is_corrected {
        return carried;
    }
    let carried = Grid { beyond: Beyond::NEAREST, ..carried };
    grid.map(|at| {
        let (value, [low, high]) = follow(grid, at, -transport.dt);
        let corrected = value + 0.5 * (grid.at(at) - follow(&carried, at, transport.dt).0);
        if (low..=high).contains(&corrected) { corrected } else { value }
    })
}

pub(super) fn fade(grid: &Grid, kept: f32) -> Grid {
    grid.map(|at| Some(grid.at(at) * kept).filter(|value| value.abs() >= FAINTEST).unwrap_or(0.0))
}

/// The velocity after buoyancy, weight and vorticity confinement have acted for `dt`.
pub(super) fn add_forces(fields: &Fields, forces: &Forces, dt: f32) -> [Grid; 3] {
    let acceleration = |cell: IVec3| {
        let cell = fields.nearest_cell(cell);
        let spin = |cell: IVec3| fields.curl(fields.nearest_cell(cell)).length();
        let slope =
            Vec3::from(IVec3::AXES.map(|step| 0.5 * (spin(cell + step) - spin(cell - step))));
        let toward_core = slope.extend(FLAT_VORTICITY * spin(cell)).normalize_or_zero().truncate();
        let [density, temperature] =
            [Channel::Density, Channel::Temperature].map(|channel| fields[channel].at(cell));
        let lift = forces.buoyancy * temperature - forces.weight * density;
        let smoke = (density.max(temperature.abs()) / CONFINED_FROM).min(1.0);
        forces.vorticity * smoke * toward_core.cross(fields.curl(cell)) + lift * Vec3::Y
    };
    let before = velocity(fields);
    [0, 1, 2].map(|axis| {
        let on_face =
            |face: IVec3| 0.5 * (acceleration(face) + acceleration(face - IVec3::AXES[axis]))[axis];
        before[axis].map(|face| before[axis].at(face) + dt * on_face(face))
    })
}

/// The pressure equation on one grid: each face's weight, by axis.
pub(super) struct Equation {
    pub weights: [Grid; 3],
    /// The width of each cell along each axis, in the finest cells.
    widths: [Vec<f32>; 3],
    /// For this grid and each coarser one: the cells whose parent is not `cell / 2`, and theirs.
    pub adoptions: Vec<HashMap<IVec3, IVec3>>,
}

impl Equation {
    pub(super) fn new(
        cells: IVec3,
        open: [[bool; 2]; 3],
        is_solid: impl Fn(IVec3) -> bool,
    ) -> Self {
        let weight = |axis: usize, face: IVec3| match face[axis] {
            _ if is_solid(face) || is_solid(face - IVec3::AXES[axis]) => 0.0,
            0 => 2.0 * f32::from(open[axis][0]),
            last if last == cells[axis] => 2.0 * f32::from(open[axis][1]),
            _ => 1.0,
        };
        Self {
            weights: [0, 1, 2].map(|axis| {
                Grid::from_fn(cells + IVec3::AXES[axis], Beyond::ZERO, |face| weight(axis, face))
            }),
            widths: cells.to_array().map(|count| vec![1.0; count as usize]),
            adoptions: Vec::new(),
        }
    }

    /// From one cell's centre to the next, or to the domain's side.
    fn gap(&self, axis: usize, face: i32) -> f32 {
        [face - 1, face]
            .iter()
            .filter_map(|&cell| self.widths[axis].get(cell as usize))
            .sum::<f32>()
            / 2.0
    }

    fn parent(&self, cell: IVec3) -> IVec3 {
        self.adoptions.first().and_then(|parents| parents.get(&cell)).copied().unwrap_or(cell / 2)
    }

    /// A coarse face's open area is the sum of the fine faces' between its two cells' children.
    pub(super) fn coarser(&self) -> Self {
        let fine = self.weights[0].extent - IVec3::X;
        let cells = (fine + 1) / 2;
        let mut coarse = Self {
            widths: self
                .widths
                .each_ref()
                .map(|fine| fine.chunks(2).map(|pair| pair.iter().sum()).collect()),
            adoptions: self.adoptions.iter().skip(1).cloned().collect(),
            ..Self::new(cells, [[false; 2]; 3], |_| true)
        };
        for (axis, step) in IVec3::AXES.into_iter().enumerate() {
            for face in indices(IVec3::ZERO, fine + step) {
                let [low, high] = [face - step, face].map(|cell| {
                    let parent = self.parent(cell.clamp(IVec3::ZERO, fine - 1));
                    IVec3::select(
                        cell.cmplt(IVec3::ZERO),
                        cell,
                        IVec3::select(cell.cmpge(fine), cells, parent),
                    )
                });
                if low.manhattan_distance(high) == 1 {
                    let (between, across) = (low.max(high), (high - low).abs().max_position());
                    let area = self.weights[axis].at(face) * self.gap(axis, face[axis]);
                    *coarse.weights[across].at_mut(between) +=
                        area / coarse.gap(across, between[across]);
                }
            }
        }
        coarse
    }

    /// Each neighbour of a cell, and the weight of the face between them.
    fn links(&self, cell: IVec3) -> impl Iterator<Item = (IVec3, f32)> {
        (self.weights.iter().zip(IVec3::AXES)).flat_map(move |(weights, step)| {
            [(cell - step, weights.at(cell)), (cell + step, weights.at(cell + step))]
        })
    }

    pub(super) fn apply(&self, x: &Grid, cell: IVec3) -> f32 {
        self.links(cell).map(|(other, weight)| weight * (x.at(cell) - x.at(other))).sum()
    }

    /// One V-cycle from zero, on the grid `depth` below the finest.
    pub(super) fn v_cycle(&self, b: &Grid, depth: usize) -> Grid {
        let sweep = |x: Grid, weight: &f32| {
            x.map(|cell| match self.links(cell).map(|link| link.1).sum() {
                0.0 => 0.0,
                diagonal => x.at(cell) + weight * (b.at(cell) - self.apply(&x, cell)) / diagonal,
            })
        };
        if b.extent == IVec3::ONE {
            return sweep(b.map(|_| 0.0), &1.0);
        }
        let weights = sweep_weights(depth);
        let x = weights.iter().fold(b.map(|_| 0.0), sweep);
        let mut residual = Grid::from_fn((b.extent + 1) / 2, Beyond::ZERO, |_| 0.0);
        for cell in indices(IVec3::ZERO, b.extent) {
            *residual.at_mut(self.parent(cell)) += b.at(cell) - self.apply(&x, cell);
        }
        let correction = self.coarser().v_cycle(&residual, depth + 1);
        weights
            .iter()
            .rev()
            .fold(x.map(|cell| x.at(cell) + correction.at(self.parent(cell))), sweep)
    }
}

pub(super) fn sums(fields: &Fields, cells: impl Iterator<Item = IVec3>) -> Sums {
    let of_cell = |cell: IVec3| {
        let density = fields[Channel::Density].at(cell);
        let slope = IVec3::AXES
            .map(|step| fields[Channel::Density].at(fields.nearest_cell(cell + step)) - density);
        let squared = |vector: Vec3| vector.as_dvec3().length_squared();
        Sums {
            density: density.into(),
            moment: f64::from(density) * cell.as_dvec3(),
            range: [density; 2],
            speed_squared: squared(fields.centered_velocity(cell)),
            curl_squared: squared(fields.curl(cell)),
            density_squared: f64::from(density).powi(2),
            slope_squared: squared(slope.into()),
            heat: fields[Channel::Temperature].at(cell).into(),
            top_speed_squared: fields.centered_velocity(cell).length_squared(),
        }
    };
    cells.map(of_cell).fold(Sums::NOTHING, Sums::plus)
}
