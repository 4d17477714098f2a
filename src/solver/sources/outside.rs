//! The air just beyond the open sides.
//!
//! Air that comes in brings the velocity that it had outside. If it copied the velocity beside it
//! instead, it would bring kinetic energy that nothing had paid for, and the flow would run away.

use glam::{IVec3, Vec3};

use super::forces::ForceField;
use crate::expr::{NonFinite, Row};
use crate::force::AmbientWind;
use crate::grid::block::{PATCH_SIDE, Place};
use crate::grid::dense::indices;
use crate::scene::physics::Domain;
use crate::solver::geometry::world;
use crate::solver::mask::corner;
use crate::tasks;

/// Clean, and at rest but for the winds and a uniform initial velocity.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::solver) struct OutsideAir {
    /// Those of a box, which stay where they are and so can keep their air from step to step.
    pub sides: Vec<Side>,
    /// Without a box.
    pub ambient: Option<AmbientWind>,
}

/// One open side, and the layer of the domain's cells that lies against it.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::solver) struct Side {
    pub axis: usize,
    pub is_high: bool,
    /// The layer's size in cells, which is 1 along `axis`.
    pub extent: IVec3,
    /// By component: in m/s beside each of those cells, x fastest.
    pub velocity: [Vec<f32>; 3],
}

/// Cells that one task takes.
const CHUNK: usize = 4096;

impl OutsideAir {
    pub(in crate::solver) const NAME: &str = "outside";

    pub(in crate::solver) fn new(domain: &Domain, velocity: Vec3) -> Self {
        let sides = (0..3).flat_map(|axis| [(axis, false), (axis, true)]);
        let side = |(axis, is_high)| {
            let mut extent = domain.extent();
            extent[axis] = 1;
            let count = extent.element_product() as usize;
            Side {
                axis,
                is_high,
                extent,
                velocity: velocity.to_array().map(|part| vec![part; count]),
            }
        };
        let open = sides
            .filter(|&(axis, is_high)| domain.is_box() && domain.open[axis][usize::from(is_high)]);
        Self { sides: open.map(side).collect(), ambient: None }
    }

    /// The ambient wind in a patch, at points given in cells. It is interpolated from the corners.
    pub(in crate::solver) fn in_patch(
        &self,
        domain: &Domain,
        place: Place,
    ) -> Result<impl Fn(Vec3) -> Vec3 + use<>, NonFinite> {
        let (low, side) = (place.block().low.as_vec3() - 0.5, PATCH_SIDE as f32);
        let points =
            Vec::from_iter((0..8).map(|it| world(domain, low + side * corner(it).as_vec3())));
        let corners = self.ambient.as_ref().map_or(Ok(vec![Vec3::ZERO; 8]), |it| it.at(&points))?;
        let is_even = corners.iter().all(|corner| *corner == corners[0]);
        Ok(move |point: Vec3| {
            let share = (point - low) / side;
            let line = |first: usize| corners[first].lerp(corners[first + 1], share.x);
            let plane = |first: usize| line(first).lerp(line(first + 2), share.y);
            if is_even { corners[0] } else { plane(0).lerp(plane(4), share.z) }
        })
    }

    /// Accelerates it for `dt` seconds, as the air inside is. No shadow reaches it.
    pub(super) fn blow(
        &mut self,
        domain: &Domain,
        winds: &[&ForceField],
        dt: f32,
    ) -> Result<(), NonFinite> {
        for side in &mut self.sides {
            let first = IVec3::AXES[side.axis] * (domain.extent() - 1) * i32::from(side.is_high);
            let cells: Vec<_> = indices(first, first + side.extent).collect();
            let [u, v, w] = side.velocity.each_mut().map(|part| part.chunks_mut(CHUNK));
            let blow = |(((cells, u), v), w)| blow_cells(domain, winds, dt, cells, [u, v, w]);
            let chunks = cells.chunks(CHUNK).zip(u).zip(v).zip(w);
            tasks::map(chunks, blow).into_iter().collect::<Result<(), _>>()?;
        }
        Ok(())
    }

    /// Every side's three components, one after another.
    pub(in crate::solver) fn to_packed(&self) -> Vec<f32> {
        self.sides.iter().flat_map(|side| side.velocity.concat()).collect()
    }

    /// The reverse. It is `None` if the length is wrong.
    pub(super) fn set_packed(&mut self, mut packed: &[f32]) -> Option<()> {
        for component in self.sides.iter_mut().flat_map(|side| &mut side.velocity) {
            let values = packed.split_off(..component.len())?;
            component.copy_from_slice(values);
        }
        packed.is_empty().then_some(())
    }
}

fn blow_cells(
    domain: &Domain,
    winds: &[&ForceField],
    dt: f32,
    cells: &[IVec3],
    mut velocity: [&mut [f32]; 3],
) -> Result<(), NonFinite> {
    let along = |axis: usize| cells.iter().map(|&cell| domain.cell_center(cell)[axis]).collect();
    let position: [Vec<f32>; 3] = [0, 1, 2].map(along);
    let (before, clean) = (velocity.each_ref().map(|part| part.to_vec()), vec![0.0; cells.len()]);
    let row = Row {
        position: position.each_ref().map(Vec::as_slice),
        velocity: before.each_ref().map(Vec::as_slice),
        air: [&clean; 4],
        ..Row::default()
    };
    let mut pull = before.clone();
    for wind in winds {
        wind.acceleration.evaluate_row(&row, pull.each_mut().map(Vec::as_mut_slice))?;
        for (speeds, pulls) in velocity.iter_mut().zip(&pull) {
            speeds.iter_mut().zip(pulls).for_each(|(speed, pull)| *speed += pull * dt);
        }
    }
    Ok(())
}

impl Side {
    /// One component beside a cell of the layer. That cell's place along `axis` is ignored.
    #[inline]
    pub(in crate::solver) fn at(&self, component: usize, cell: IVec3) -> f32 {
        let IVec3 { x, y, z } = cell.min(self.extent - 1);
        self.velocity[component][((z * self.extent.y + y) * self.extent.x + x) as usize]
    }
}
