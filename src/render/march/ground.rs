//! The light that smoke throws on the ground, summed from photons as they land.
//!
//! The ground is endless, and this light is smoother the further it is from the smoke. So each
//! axis is squeezed into (−1, 1) by x / (|x| + R) before it is cut into even cells.

use glam::{IVec2, Vec2, Vec3A, Vec3Swizzles, Vec4};

use crate::render::surface::Hit;
use crate::render::volume::Node;
use crate::render::world::World;

/// The cells.
#[derive(Clone, Copy, Debug)]
pub(super) struct GroundGrid {
    center: Vec2,
    /// R, in metres.
    radius: f32,
    side: i32,
    /// The normal's y on the side that the camera sees.
    facing: f32,
}

/// The cells, with the radiance that white ground would give back.
pub(super) struct GroundLight {
    grid: GroundGrid,
    radiance: Vec<Vec3A>,
}

impl GroundGrid {
    /// `None` if the picture shows no ground.
    pub fn new(world: &World, photons: f64) -> Option<Self> {
        let ground = world.surfaces.ground.filter(|ground| !ground.shadow_catcher)?;
        let (center, radius) = world.medium.density.ball();
        let [fewest, most] = world.quality.photons.ground_cells_range;
        let side = ((world.quality.photons.ground_cells * photons.powf(1.0 / 6.0)) as i32)
            .clamp(fewest, most);
        let radius = 0.5 * radius.max((center.y - ground.height).abs());
        Some(Self {
            center: center.xz(),
            radius,
            side,
            facing: (world.camera.position.y - ground.height).signum(),
        })
    }

    pub fn cells(&self) -> usize {
        self.side.pow(2) as usize
    }

    /// The cell that a photon lands in, if it lands where the camera could see it.
    #[inline]
    pub fn cell(&self, hit: &Hit) -> Option<usize> {
        (hit.is_ground && hit.normal.y == self.facing)
            .then(|| self.offset(self.place(hit.point).as_ivec2()))
    }

    /// `sums` holds each cell's photons, whose powers are `watts` each.
    pub fn light(self, sums: &[Node], watts: f64) -> GroundLight {
        let edge = |line: i32| {
            let squeezed = f64::from(2 * line) / f64::from(self.side) - 1.0;
            f64::from(self.radius) * squeezed / (1.0 - squeezed.abs())
        };
        let cells = (0..self.side).flat_map(|y| (0..self.side).map(move |x| IVec2::new(x, y)));
        let radiance_of = |cell: IVec2| {
            let area = (edge(cell.x + 1) - edge(cell.x)) * (edge(cell.y + 1) - edge(cell.y));
            Vec3A::from_vec4(Vec4::from(sums[self.offset(cell)]))
                * (watts / (std::f64::consts::PI * area)) as f32
        };
        let mut radiance: Vec<_> = cells.clone().map(radiance_of).collect();
        for step in IVec2::AXES {
            let at = |cell: IVec2| radiance[self.offset(cell)];
            radiance = cells
                .clone()
                .map(|cell| 0.25 * (at(cell - step) + at(cell + step)) + 0.5 * at(cell))
                .collect();
        }
        GroundLight { grid: self, radiance }
    }

    /// In cells.
    #[inline]
    fn place(&self, point: Vec3A) -> Vec2 {
        let offset = point.xz() - self.center;
        (offset / (offset.abs() + self.radius) + 1.0) * (0.5 * self.side as f32)
    }

    #[inline]
    fn offset(&self, cell: IVec2) -> usize {
        let cell = cell.clamp(IVec2::ZERO, IVec2::splat(self.side - 1));
        (cell.y * self.side + cell.x) as usize
    }
}

impl GroundLight {
    /// Bilinear between the cells' centres.
    #[inline]
    pub fn at(&self, point: Vec3A) -> Vec3A {
        let place = self.grid.place(point) + 0.5;
        let (above, fraction) = (place.as_ivec2(), place - place.as_ivec2().as_vec2());
        let at = |x: i32, y: i32| self.radiance[self.grid.offset(above + IVec2::new(x, y))];
        at(-1, -1)
            .lerp(at(0, -1), fraction.x)
            .lerp(at(-1, 0).lerp(at(0, 0), fraction.x), fraction.y)
    }
}
