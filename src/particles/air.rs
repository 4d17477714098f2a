//! The solver's grids, read at any point.

use std::collections::BTreeMap;

use glam::{Vec3, Vec3A, Vec4};

use crate::channel::Channel;
use crate::grid::dense::DenseGrid;
use crate::scene::physics::Domain;

/// The air as a step of the solver left it.
pub(crate) struct Air<'a> {
    pub domain: &'a Domain,
    /// Staggered, with ghosts that hold the nearest samples.
    pub velocity: &'a [DenseGrid; 3],
    pub scalars: &'a BTreeMap<Channel, DenseGrid>,
}

impl Air<'_> {
    pub(super) fn contains(&self, point: Vec3) -> bool {
        point.cmpge(self.domain.min).all() && point.cmple(self.domain.max()).all()
    }

    /// The low and high corners that walls keep a tracer within. An open side sets no limit.
    pub(super) fn walls(&self) -> [Vec3; 2] {
        let sides =
            [(0, self.domain.min, f32::NEG_INFINITY), (1, self.domain.max(), f32::INFINITY)];
        sides.map(|(side, corner, far)| {
            [0, 1, 2]
                .map(|axis| if self.domain.open[axis][side] { far } else { corner[axis] })
                .into()
        })
    }

    /// Trilinear, in m/s. Outside the domain it is that of the nearest point within.
    #[inline]
    pub(super) fn velocity_at(&self, point: Vec3) -> Vec3 {
        let cells = self.velocity[0].layout().cells.as_vec3a();
        let centered = self.in_cells(point).max(Vec3A::ZERO).min(cells) - 0.5;
        let [u, v, w] = self.velocity;
        Vec3::new(
            trilinear(u, centered + 0.5 * Vec3A::X),
            trilinear(v, centered + 0.5 * Vec3A::Y),
            trilinear(w, centered + 0.5 * Vec3A::Z),
        )
    }

    /// Zero outside the domain. It gives no weight to ghosts, which may hold anything.
    pub(super) fn scalar_at(&self, channel: Channel, point: Vec3) -> f32 {
        let Some(grid) = self.scalars.get(&channel).filter(|_| self.contains(point)) else {
            return 0.0;
        };
        let last = (grid.layout().cells - 1).as_vec3a();
        trilinear(grid, (self.in_cells(point) - 0.5).max(Vec3A::ZERO).min(last))
    }

    #[inline]
    fn in_cells(&self, point: Vec3) -> Vec3A {
        Vec3A::from(point - self.domain.min) / self.domain.cell_size
    }
}

/// Samples lie at whole numbers, and `at` is above −1.
#[inline(always)]
fn trilinear(grid: &DenseGrid, at: Vec3A) -> f32 {
    let (layout, low) = (grid.layout(), (at + 1.0).as_ivec3() - 1);
    let share = at - low.as_vec3a();
    let (row, plane) = (layout.row, layout.plane);
    let samples = &grid[layout.index(low)..][..plane + row + 2];
    let square =
        |z: usize| Vec4::new(samples[z], samples[z + 1], samples[z + row], samples[z + row + 1]);
    let [a, b, c, d] = square(0).lerp(square(plane), share.z).to_array();
    let (left, right) = (a + (c - a) * share.y, b + (d - b) * share.y);
    left + (right - left) * share.x
}
