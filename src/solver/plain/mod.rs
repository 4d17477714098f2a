//! The stages as plain loops over cells: the explanation, and what tests hold the kernels against.

pub(super) mod combustion;
mod conservation;
mod pressure;

use glam::{IVec3, Vec3};

pub(super) use conservation::{budgets, restore};
pub(super) use pressure::Equation;

use super::advection::{FAINTEST, Transport};
use super::backend::{CONFINED_FROM, FLAT_VORTICITY};
use super::cpu::Sums;
use super::dense_fields::DenseFields;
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
    pub(super) fn sample(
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

impl DenseFields {
    pub(super) fn centered_velocity(&self, cell: IVec3) -> Vec3 {
        Vec3::from(std::array::from_fn(|axis| {
            0.5 * (self.velocity[axis].at(cell) + self.velocity[axis].at(cell + IVec3::AXES[axis]))
        }))
    }

    /// ∇·u × the cell's size, in m/s.
    pub(super) fn outflow(&self, cell: IVec3) -> f32 {
        let across = |axis: usize| {
            self.velocity[axis].at(cell + IVec3::AXES[axis]) - self.velocity[axis].at(cell)
        };
        (0..3).map(across).sum()
    }

    /// ∇×u × the cell's size, in m/s, by central differences.
    fn curl(&self, cell: IVec3) -> Vec3 {
        let at = |cell: IVec3| self.centered_velocity(self.nearest_cell(cell));
        let [dx, dy, dz] = IVec3::AXES.map(|step| 0.5 * (at(cell + step) - at(cell - step)));
        Vec3::new(dy.z - dz.y, dz.x - dx.z, dx.y - dy.x)
    }

    pub(super) fn nearest_cell(&self, cell: IVec3) -> IVec3 {
        cell.clamp(IVec3::ZERO, self.layout.cells - 1)
    }
}

pub(super) fn velocity(fields: &DenseFields) -> [Grid; 3] {
    [0, 1, 2].map(|axis| Grid::of(&fields.velocity[axis], Site::Face(axis), Beyond::NEAREST))
}

/// The way, in cells, that the air at a sample goes. `cells_per_speed` is dt over the cell's size.
fn trace(velocity: &[Grid; 3], site: Site, from: IVec3, cells_per_speed: f32) -> Vec3 {
    let cells = velocity[0].extent - IVec3::X;
    let velocity_at = |by: Vec3| {
        Vec3::from([0, 1, 2].map(|axis| {
            let by = by + site.offset() - Site::Face(axis).offset();
            velocity[axis].sample(cells, from, by, Interpolation::Linear).0
        }))
    };
    // The midpoint rule: go half the way, and take the whole way at the speed found there.
    cells_per_speed * velocity_at(0.5 * cells_per_speed * velocity_at(Vec3::ZERO))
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
    let follow = |grid: &Grid, from: IVec3, dt: f32| {
        let way = trace(velocity, site, from, dt / cell_size);
        grid.sample(cells, from, way, transport.interpolation)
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
pub(super) fn add_forces(fields: &DenseFields, forces: &Forces, dt: f32) -> [Grid; 3] {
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

pub(super) fn sums(fields: &DenseFields, cells: impl Iterator<Item = IVec3>) -> Sums {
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
            smoky: u64::from(density > 0.0),
            top_speed_squared: fields.centered_velocity(cell).length_squared(),
        }
    };
    cells.map(of_cell).fold(Sums::NOTHING, Sums::plus)
}
