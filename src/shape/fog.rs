//! Fog: a volume's grids as the shape of a source, faded from one file to the next.

use std::fmt;
use std::sync::Arc;

use glam::{Affine3A, DAffine3, DVec3, IVec3, Vec3};

use super::indexed::bounds_of;
use crate::channel::Channel;
use crate::frame::Frame;
use crate::grid::resample::{Voxels, place_in_brick, transform_box, trilinear};
use crate::grid::sparse::{SparseGrid, cube};
use crate::grid::voxel::Voxel;

/// A cell takes the mean of up to this many points along each side, where the voxels are finer.
const MOST_POINTS_ACROSS: f64 = 4.0;

/// One file.
pub(crate) struct FogFrame {
    /// Tells it from the others of its sequence.
    number: usize,
    smoke: Frame,
    bounds: Option<(Vec3, Vec3)>,
    top_speed: f32,
}

/// Frames with their weights, which sum to 1.
#[derive(Clone)]
pub(crate) struct Fog(Vec<(Arc<FogFrame>, f32)>);

impl FogFrame {
    pub(crate) fn new(number: usize, smoke: Frame) -> Self {
        let scalars = smoke.scalars.values().chain([&smoke.density]).map(occupied);
        let corners = scalars.chain(smoke.velocity.as_ref().map(occupied)).flatten();
        let bounds = bounds_of(corners.flat_map(<[Vec3; 2]>::from));
        let speeds = smoke.velocity.iter().flat_map(|grid| grid.values()).map(Vec3::length);
        let top_speed = speeds.filter(|speed| speed.is_finite()).fold(0.0, f32::max);
        Self { number, smoke, bounds, top_speed }
    }

    /// Around all that is not zero, if anything is.
    pub(crate) fn bounds(&self) -> Option<(Vec3, Vec3)> {
        self.bounds
    }

    fn grid(&self, channel: Channel) -> Option<&SparseGrid<f32>> {
        let density = (channel == Channel::Density).then_some(&self.smoke.density);
        density.or_else(|| self.smoke.scalars.get(channel.name()))
    }
}

impl Fog {
    pub(crate) fn of(frame: Arc<FogFrame>) -> Self {
        Self(vec![(frame, 1.0)])
    }

    /// Fades `share` of the way into `other`.
    pub(crate) fn between(&self, other: &Self, share: f32) -> Self {
        let mut frames = Vec::from_iter(
            self.0.iter().map(|(it, weight)| (Arc::clone(it), weight * (1.0 - share))),
        );
        for (frame, weight) in &other.0 {
            match frames.iter_mut().find(|(own, _)| own.number == frame.number) {
                Some((_, own)) => *own += weight * share,
                None => frames.push((Arc::clone(frame), weight * share)),
            }
        }
        frames.retain(|(_, weight)| *weight > 0.0);
        Self(frames)
    }

    pub(super) fn bounds(&self) -> (Vec3, Vec3) {
        let corners = self.0.iter().filter_map(|(frame, _)| frame.bounds);
        bounds_of(corners.flat_map(<[Vec3; 2]>::from)).unwrap_or_default()
    }

    pub(crate) fn has(&self, channel: Channel) -> bool {
        self.0.iter().any(|(frame, _)| match channel {
            Channel::Velocity(_) => frame.smoke.velocity.is_some(),
            _ => frame.grid(channel).is_some(),
        })
    }

    /// In its own space.
    pub(super) fn top_speed(&self) -> f32 {
        self.0.iter().map(|(frame, _)| frame.top_speed).fold(0.0, f32::max)
    }

    /// Gives a scalar's mean over the cell around a point of the world. Negative smoke is none.
    pub(crate) fn scalar(
        &self,
        channel: Channel,
        to_world: Affine3A,
        cell: f32,
    ) -> impl FnMut(Vec3) -> f32 {
        let grids =
            self.0.iter().filter_map(move |(frame, weight)| Some((frame.grid(channel)?, *weight)));
        let mut mean = sampler(grids, to_world, cell);
        let lowest = if channel == Channel::Temperature { f32::MIN } else { 0.0 };
        move |world| Some(mean(world)).filter(|it| it.is_finite()).map_or(0.0, |it| it.max(lowest))
    }

    /// The same for the velocity, which turns and scales with the fog.
    pub(crate) fn velocity(&self, to_world: Affine3A, cell: f32) -> impl FnMut(Vec3) -> Vec3 {
        let grids = self
            .0
            .iter()
            .filter_map(|(frame, weight)| Some((frame.smoke.velocity.as_ref()?, *weight)));
        let mut mean = sampler(grids, to_world, cell);
        move |world| {
            Some(to_world.transform_vector3(mean(world)))
                .filter(|it| it.is_finite())
                .unwrap_or_default()
        }
    }
}

fn sampler<'a, T: Voxel>(
    grids: impl Iterator<Item = (&'a SparseGrid<T>, f32)>,
    to_world: Affine3A,
    cell: f32,
) -> impl FnMut(Vec3) -> T {
    let mut parts = Vec::from_iter(grids.map(|(grid, weight)| {
        let to_index = (to_world.as_daffine3() * grid.index_to_world()).inverse();
        let voxels_across = to_index.matrix3.determinant().abs().cbrt() * f64::from(cell);
        let across = (voxels_across - 0.01).ceil().clamp(1.0, MOST_POINTS_ACROSS) as i32;
        let offset = |point: IVec3| (point.as_dvec3() + 0.5) / f64::from(across) - 0.5;
        let offsets =
            cube(across).map(|it| to_index.transform_vector3(offset(it) * f64::from(cell)));
        (Voxels::of(grid).into_reader(), to_index, Vec::from_iter(offsets), weight)
    }));
    move |world| {
        let mut sum = T::default();
        for (reader, to_index, offsets, weight) in &mut parts {
            let center = to_index.transform_point3(world.as_dvec3());
            let values = offsets.iter().map(|offset| trilinear(reader, center + offset));
            sum = sum
                + values.fold(T::default(), |sum, it| sum + it) * (*weight / offsets.len() as f32);
        }
        sum
    }
}

/// The box around the voxels that are not zero, as far as interpolation carries them.
fn occupied<T: Voxel>(grid: &SparseGrid<T>) -> Option<(Vec3, Vec3)> {
    let in_bricks = grid.bricks().iter().flat_map(|brick| {
        let filled = brick.values.iter().enumerate().filter(|(_, value)| **value != T::default());
        filled.map(|(offset, _)| brick.origin + place_in_brick(offset))
    });
    let in_tiles =
        grid.tiles().iter().flat_map(|tile| [tile.origin, tile.origin + (tile.side - 1)]);
    let boxes = in_bricks.chain(in_tiles).map(|index| (index, index));
    let (low, high) = boxes.reduce(|all, next| (all.0.min(next.0), all.1.max(next.1)))?;
    Some(in_space(grid.index_to_world(), [low.as_dvec3() - 1.0, high.as_dvec3() + 1.0]))
}

fn in_space(index_to_world: DAffine3, indices: [DVec3; 2]) -> (Vec3, Vec3) {
    transform_box(index_to_world, indices).map(|corner| corner.as_vec3()).into()
}

impl PartialEq for Fog {
    fn eq(&self, other: &Self) -> bool {
        let key = |(frame, weight): &(Arc<FogFrame>, f32)| (frame.number, *weight);
        self.0.iter().map(key).eq(other.0.iter().map(key))
    }
}

impl fmt::Debug for Fog {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_list()
            .entries(self.0.iter().map(|(it, weight)| (it.number, weight)))
            .finish()
    }
}
