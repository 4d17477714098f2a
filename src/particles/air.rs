//! The solver's grids, read at any point.

use std::collections::BTreeMap;

use glam::{IVec3, Vec3, Vec3A, Vec4};

use crate::channel::Channel;
use crate::expr::NonFinite;
use crate::force::AmbientWind;
use crate::grid::block::{PATCH_SIDE, Place, PlaceMap};
use crate::grid::dense::Site;
use crate::grid::patches::{CLEAR, Patch, Patches, patch_offset};
use crate::grid::sparse::cube;
use crate::grid::tiling::Tiling;
use crate::scene::physics::Domain;

/// The air as a step of the solver left it.
pub(crate) struct Air<'a> {
    pub domain: &'a Domain,
    tiling: &'a Tiling,
    /// Staggered.
    velocity: [Grid<'a>; 3],
    scalars: BTreeMap<Channel, Grid<'a>>,
    /// Without a box: the air where there are no patches.
    ambient: Option<&'a AmbientWind>,
}

type Grid<'a> = PlaceMap<&'a Patch>;

impl<'a> Air<'a> {
    pub(crate) fn new(
        (domain, tiling): (&'a Domain, &'a Tiling),
        velocity: &'a [Patches; 3],
        scalars: &'a BTreeMap<Channel, Patches>,
        ambient: Option<&'a AmbientWind>,
    ) -> Self {
        let grid =
            |grid: &'a Patches| grid.0.iter().map(|(&place, patch)| (place, &**patch)).collect();
        let scalars = scalars.iter().map(|(&channel, patches)| (channel, grid(patches))).collect();
        Self { domain, tiling, velocity: velocity.each_ref().map(grid), scalars, ambient }
    }

    /// Whether it lies in the domain, which without a box has no end.
    pub(super) fn contains(&self, point: Vec3) -> bool {
        !self.domain.is_box()
            || point.cmpge(self.domain.min()).all() && point.cmple(self.domain.max()).all()
    }

    /// The low and high corners that walls keep a tracer within. An open side sets no limit.
    pub(super) fn walls(&self) -> [Vec3; 2] {
        let sides =
            [(0, self.domain.min(), f32::NEG_INFINITY), (1, self.domain.max(), f32::INFINITY)];
        sides.map(|(side, corner, far)| {
            [0, 1, 2]
                .map(|axis| if self.domain.open[axis][side] { far } else { corner[axis] })
                .into()
        })
    }

    /// The cells along the longest straight line through the air.
    pub(super) fn longest_way(&self) -> usize {
        self.tiling.hull().map_or(0, |hull| hull.size().element_sum() as usize)
    }

    /// Trilinear, in m/s. Outside a box it is that of the nearest point within.
    pub(super) fn velocities(
        &self,
        points: impl Iterator<Item = Vec3>,
    ) -> Result<Vec<Vec3>, NonFinite> {
        let (mut velocities, mut outside) =
            (Vec::with_capacity(super::BATCH), (Vec::new(), Vec::new()));
        for (nth, point) in points.enumerate() {
            let at = self.in_cells(point);
            if self.ambient.is_some()
                && !self.tiling.contains(Place::of_sample(at.round().as_ivec3()))
            {
                outside.extend([(nth, point)]);
                velocities.push(Vec3::ZERO);
            } else {
                velocities.push([0, 1, 2].map(|axis| self.component_at(axis, at)).into());
            }
        }
        if let Some(ambient) = self.ambient.filter(|_| !outside.0.is_empty()) {
            outside
                .0
                .iter()
                .zip(ambient.at(&outside.1)?)
                .for_each(|(&nth, wind)| velocities[nth] = wind);
        }
        Ok(velocities)
    }

    #[inline(always)]
    fn component_at(&self, axis: usize, centered: Vec3A) -> f32 {
        let (site, last) = (Site::Face(axis), (self.tiling.bounds.high - 1).as_vec3a());
        let at = (centered - Vec3A::from(site.offset())).min(last + site.step().as_vec3a());
        let at = at.max(self.tiling.bounds.low.as_vec3a());
        // At the edge of air that has no box, some of the eight faces are not there.
        trilinear(&self.velocity[axis], at, |face| {
            self.ambient.is_none()
                || self.tiling.samples(Place::of_sample(face), site).contains(face)
        })
    }

    /// Zero outside the domain.
    pub(super) fn scalar_at(&self, channel: Channel, point: Vec3) -> f32 {
        let Some(grid) = self.scalars.get(&channel).filter(|_| self.contains(point)) else {
            return 0.0;
        };
        let [first, last] =
            [self.tiling.bounds.low, self.tiling.bounds.high - 1].map(|it| it.as_vec3a());
        trilinear(grid, self.in_cells(point).max(first).min(last), |_| true)
    }

    /// Centres lie at whole numbers. A point outside the bounds is brought to just within them.
    #[inline]
    fn in_cells(&self, point: Vec3) -> Vec3A {
        let [low, high] = [self.tiling.bounds.low, self.tiling.bounds.high].map(|it| it.as_vec3a());
        (Vec3A::from(point - self.domain.origin) / self.domain.cell_size).max(low).min(high) - 0.5
    }
}

/// Samples lie at whole numbers. Only those that exist count.
#[inline(always)]
fn trilinear(grid: &Grid, at: Vec3A, exists: impl Fn(IVec3) -> bool) -> f32 {
    const ROW: usize = PATCH_SIDE as usize;
    let patch = |sample: IVec3| grid.get(&Place::of_sample(sample)).map_or(&CLEAR, |patch| patch);
    let (low, share) = (at.floor().as_ivec3(), at - at.floor());
    if (low & (PATCH_SIDE - 1)).max_element() < PATCH_SIDE - 1 && exists(low + 1) {
        let samples = &patch(low)[patch_offset(low)..][..ROW * ROW + ROW + 2];
        let square = |z: usize| {
            Vec4::new(samples[z], samples[z + 1], samples[z + ROW], samples[z + ROW + 1])
        };
        let [a, b, c, d] = square(0).lerp(square(ROW * ROW), share.z).to_array();
        let (left, right) = (a + (c - a) * share.y, b + (d - b) * share.y);
        return left + (right - left) * share.x;
    }
    let (mut sum, mut total) = (0.0, 0.0);
    for step in cube(2).filter(|&step| exists(low + step)) {
        let weight = (step.as_vec3a() - 1.0 + share).abs().element_product();
        (sum, total) = (sum + weight * patch(low + step)[patch_offset(low + step)], total + weight);
    }
    sum / total.max(f32::MIN_POSITIVE)
}
