//! The GPU against the CPU. These need an adapter; Mesa's lavapipe will do.

mod failures;
mod pressure;
mod runs;
mod stages;

use std::sync::LazyLock;

use glam::IVec3;

use super::*;
use crate::expr::{Expression, PointInput, Scope};
use crate::shape::{Indexed, Interior, PlacedShape, Pose};
use crate::solver::cpu::Cpu;
use crate::solver::fixtures::*;

/// A few roundings of values near 1, and of positions some cells away.
const ROUNDING: f32 = 2e-5;

/// Without one a test is skipped, unless `PLUMETRACE_REQUIRE_OUTSIDE=1` makes that a failure.
fn has_adapter() -> bool {
    let Err(cause) = Device::shared() else { return true };
    let is_required = std::env::var("PLUMETRACE_REQUIRE_OUTSIDE").is_ok_and(|flag| flag == "1");
    assert!(!is_required, "{cause}");
    eprintln!("skipped: {cause}");
    false
}

/// The awkward sizes, one with several workgroups along x, and one deep enough for an invocation to
/// go through several planes.
fn sizes() -> impl Iterator<Item = [usize; 3]> {
    AWKWARD_SIZES.into_iter().chain([[133, 9, 3], [4, 2, 261]])
}

/// The same random fields on both back ends.
struct Twins {
    cpu: Cpu,
    gpu: Gpu,
}

impl Twins {
    fn new(cells: [usize; 3], open: [[bool; 2]; 3]) -> Self {
        let domain = domain(cells, open);
        let gpu = Gpu::new(domain, random_fields(cells, 7)).unwrap();
        let garbage = vec![1e9f32; gpu.grid.layout.len()];
        gpu.scratch.iter().for_each(|buffer| gpu.write(buffer, &garbage));
        Self {
            cpu: Cpu::new(
                domain,
                random_fields(cells, 7).to_patches(&domain),
                crate::simd::level(),
            ),
            gpu,
        }
    }

    /// With a ball and a slanted plate thinner than a cell, which both move and turn.
    fn with_colliders(cells: [usize; 3], open: [[bool; 2]; 3]) -> (Self, Arc<Obstacles>) {
        let mut twins = Self::new(cells, open);
        let size = twins.gpu.domain.max();
        let pose = |time: f32| {
            let turned = |degrees: f32| {
                crate::shape::Placement::new(
                    Vec3::splat(0.02 * time),
                    Vec3::new(0.0, 0.0, degrees + 3.0 * time),
                    Vec3::ONE,
                )
            };
            let plate = PlacedShape::cuboid(
                size * Vec3::new(0.3, 0.55, 0.5),
                Vec3::new(0.02, 0.6 * size.y, 0.6 * size.z),
            );
            let flap = [[0.7, 0.1, 0.2], [0.9, 0.15, 0.8], [0.75 + 0.05 * time, 0.45, 0.5]]
                .map(|it| size * Vec3::from(it));
            [
                PlacedShape::sphere(size * 0.42, 0.23 * size.min_element()).placed(turned(0.0)),
                plate.placed(turned(20.0)),
                PlacedShape::deforming(
                    Arc::new(Pose::new(Indexed::of_corners(&[flap]), Interior::Auto)),
                    Vec3::ZERO,
                ),
            ]
        };
        let obstacles = Arc::new(Obstacles::new(&twins.gpu.domain, &pose(0.0), &pose(1.0), 0.1));
        twins.both(|fluid| fluid.place_colliders(&obstacles));
        (twins, obstacles)
    }

    /// The CPU's answer, and the GPU's.
    fn both<T>(&mut self, stage: impl Fn(&mut dyn Backend) -> Result<T, SolverError>) -> [T; 2] {
        [stage(&mut self.cpu).unwrap(), stage(&mut self.gpu).unwrap()]
    }

    /// Every field agrees, but for one sample in `one_in`.
    #[track_caller]
    fn assert_agree(&mut self, tolerance: f32, one_in: usize, what: &str) {
        let cells = self.gpu.domain.cells();
        let channels = self.gpu.fields.channels();
        let [expected, found] = self.both(|fluid| Ok(fluid.fields(&channels)?.to_named()));
        for ((name, expected), (_, found)) in expected.iter().zip(&found) {
            assert_close(
                found,
                expected,
                tolerance,
                found.len() / one_in,
                &format!("{name} at {cells:?}, {what}"),
            );
        }
    }
}

/// For [`Twins::assert_agree`].
const EVERYWHERE: usize = usize::MAX;

impl Gpu {
    fn write(&self, buffer: &Buffer, values: &[f32]) {
        self.commands.device.queue.write_buffer(buffer, 0, bytemuck::cast_slice(values));
    }

    fn all_cells(&self) -> impl Iterator<Item = IVec3> + use<> {
        crate::grid::dense::indices(IVec3::ZERO, self.grid.layout.cells)
    }
}

fn field_at(text: &str, time: f32) -> Field {
    static SCOPE: LazyLock<Scope> = LazyLock::new(|| Scope::new(&PointInput::OF_AIR));
    Expression::compile(text, &SCOPE, "the test's field").unwrap().bind(time, 24.0 * time)
}

fn field(text: &str) -> Field {
    field_at(text, 0.7)
}
