//! Motion blur: each voxel is spread evenly along the line that it travels while the shutter is open.

use std::collections::HashMap;
use std::ops::{AddAssign, Mul};
use std::sync::atomic::{AtomicBool, Ordering};

use glam::{Affine3A, DAffine3, IVec3, Vec3, Vec3A, Vec4};

use super::weighted::{cleaned_color, mean};
use crate::cancellation::Cancellation;
use crate::frame::Frame;
use crate::grid::resample::{nearest, place_in_brick};
use crate::grid::sparse::{
    BRICK_SIDE, BRICK_VOXELS, Brick, HugeTiles, SparseGrid, brick_offset, cleaned, cube, cuboid,
};
use crate::tasks;

/// In voxels along any axis. It bounds the time and memory that a wrong unit of speed can take.
const LONGEST_STREAK: f32 = 64.0;
/// Bricks whose smears are held at a time.
const BRICKS_AT_ONCE: usize = 128;

/// How far the air moves against the camera during one exposure.
pub(crate) struct Shutter<'a> {
    velocity: Option<&'a SparseGrid<Vec3>>,
    seconds: f32,
    /// Gives the way that a still point seems to go, if the camera moves.
    drift: Option<Affine3A>,
    has_cut_streaks: AtomicBool,
    cancellation: &'a Cancellation,
}

/// What can be spread: an amount, or colour × amount and the amount.
trait Load: Copy + Default + PartialEq + Send + Sync + AddAssign + Mul<f32, Output = Self> {}
impl Load for f32 {}
impl Load for Vec4 {}

/// What became of one brick: its own voxels and a margin on each side, x fastest.
struct Smear<T> {
    index: IVec3,
    margin: IVec3,
    values: Vec<T>,
}

impl<'a> Shutter<'a> {
    /// `None` if nothing is blurred.
    pub fn new(
        frame: &'a Frame,
        seconds: f32,
        drift: Option<Affine3A>,
        cancellation: &'a Cancellation,
    ) -> Option<Self> {
        let velocity = frame.velocity.as_ref().filter(|_| seconds != 0.0);
        let has_cut_streaks = AtomicBool::new(false);
        (velocity.is_some() || drift.is_some()).then_some(Self {
            velocity,
            seconds,
            drift,
            has_cut_streaks,
            cancellation,
        })
    }

    pub fn warning(self) -> Option<String> {
        self.has_cut_streaks.into_inner().then(|| {
            format!(
                "some smoke moves over {LONGEST_STREAK} voxels against the camera while the shutter is \
                 open, and is blurred by only that much; check `camera.shutter` and `volume.velocity_scale`"
            )
        })
    }

    /// A frame's smoke and colour, as their means over the exposure. Its other scalars are as they were.
    pub fn blurred(&self, frame: &Frame) -> Result<Frame, HugeTiles> {
        let (density, color) = match &frame.color {
            None => (self.smear(&frame.density)?, None),
            Some(colors) => self
                .smear_colored(&frame.density, colors)
                .map(|(amounts, it)| (amounts, Some(it)))?,
        };
        Ok(Frame { time: frame.time, color, scalars: frame.scalars.clone(), ..Frame::of(density) })
    }

    /// The mean of a grid over the exposure. Its sum is kept.
    fn smear(&self, amounts: &SparseGrid<f32>) -> Result<SparseGrid<f32>, HugeTiles> {
        let bricks = self.spread(amounts, &|brick| brick.values.map(cleaned))?;
        Ok(SparseGrid::new(amounts.index_to_world(), bricks, Vec::new()))
    }

    /// The same, with colours that mix by amount.
    pub fn smear_colored(
        &self,
        amounts: &SparseGrid<f32>,
        colors: &SparseGrid<Vec3>,
    ) -> Result<(SparseGrid<f32>, SparseGrid<Vec3>), HugeTiles> {
        let to_world = amounts.index_to_world();
        let loads = |brick: &Brick<f32>| {
            let colors = nearest(colors, to_world, brick.origin);
            std::array::from_fn(|offset| {
                cleaned_color(colors[offset]).extend(1.0) * cleaned(brick.values[offset])
            })
        };
        let split = |Brick { origin, values }: Brick<Vec4>| {
            let colors = values.map(mean);
            (
                Brick { origin, values: Box::new(values.map(|load| load.w)) },
                Brick { origin, values: Box::new(colors) },
            )
        };
        let (amounts, colors) =
            tasks::map(self.spread(amounts, &loads)?, split).into_iter().unzip();
        Ok((
            SparseGrid::new(to_world, amounts, Vec::new()),
            SparseGrid::new(to_world, colors, Vec::new()),
        ))
    }

    /// Smears are made apart and then added in order, so threads cannot change the rounding.
    fn spread<T: Load>(
        &self,
        amounts: &SparseGrid<f32>,
        loads: &(dyn Fn(&Brick<f32>) -> [T; BRICK_VOXELS] + Sync),
    ) -> Result<Vec<Brick<T>>, HugeTiles> {
        let bricks = amounts.all_bricks(&|value| cleaned(value) > 0.0)?;
        let mut sums = HashMap::new();
        for bricks in
            bricks.chunks(BRICKS_AT_ONCE).take_while(|_| !self.cancellation.is_cancelled())
        {
            let smears = tasks::map(bricks, |brick| {
                let streaks = self.streaks(amounts.index_to_world(), brick);
                Smear::new(brick.origin >> 3, &loads(brick), &streaks)
            });
            smears.iter().for_each(|smear| smear.add_to(&mut sums));
        }
        let brick = |(index, values): (IVec3, _)| Brick { origin: index << 3, values };
        Ok(sums.into_iter().map(brick).collect())
    }

    /// How far each of a brick's voxels goes, in voxels.
    fn streaks(&self, to_world: DAffine3, brick: &Brick<f32>) -> [Vec3A; BRICK_VOXELS] {
        let to_voxels = to_world.inverse().as_affine3a().matrix3;
        let velocities = self.velocity.map(|velocity| nearest(velocity, to_world, brick.origin));
        std::array::from_fn(|offset| {
            let velocity = velocities.as_ref().map_or(Vec3A::ZERO, |all| all[offset].into());
            let mut streak = to_voxels * self.seconds * velocity;
            if let Some(drift) = self.drift {
                let point =
                    to_world.transform_point3((brick.origin + place_in_brick(offset)).as_dvec3());
                streak += to_voxels * drift.transform_point3a(point.as_vec3a());
            }
            if cleaned(brick.values[offset]) == 0.0 || !streak.is_finite() {
                return Vec3A::ZERO;
            }
            let length = streak.abs().max_element();
            if length <= LONGEST_STREAK {
                return streak;
            }
            self.has_cut_streaks.store(true, Ordering::Relaxed);
            streak / length * LONGEST_STREAK
        })
    }
}

impl<T: Load> Smear<T> {
    /// Drops each load in equal parts, at most a voxel apart, with trilinear weights.
    fn new(index: IVec3, loads: &[T; BRICK_VOXELS], streaks: &[Vec3A; BRICK_VOXELS]) -> Self {
        let longest = streaks.iter().fold(Vec3A::ZERO, |longest, it| longest.max(it.abs()));
        // The extra hundredth covers rounding.
        let margin = (0.5 * longest + 1.01).as_ivec3();
        let size = BRICK_SIDE + 2 * margin;
        let (row, plane) = (size.x as usize, (size.x * size.y) as usize);
        let mut values = vec![T::default(); plane * size.z as usize];
        for ((voxel, &load), &streak) in cube(BRICK_SIDE).zip(loads).zip(streaks) {
            if load == T::default() {
                continue;
            }
            let parts = (streak.abs().max_element() as u32 + 1).max(2);
            let share = (parts as f32).recip();
            let (part, step) = (load * share, streak * share);
            let first = (voxel + margin).as_vec3a() + 0.5 * (step - streak);
            for number in 0..parts {
                let place = first + step * number as f32;
                let cell = place.as_ivec3();
                let high = place - cell.as_vec3a();
                let low = 1.0 - high;
                let corner = cell.z as usize * plane + cell.y as usize * row + cell.x as usize;
                let (left, right) = (part * low.x, part * high.x);
                for (offset, weight) in [
                    (0, low.y * low.z),
                    (row, high.y * low.z),
                    (plane, low.y * high.z),
                    (plane + row, high.y * high.z),
                ] {
                    let pair = &mut values[corner + offset..][..2];
                    pair[0] += left * weight;
                    pair[1] += right * weight;
                }
            }
        }
        Self { index, margin, values }
    }

    fn add_to(&self, bricks: &mut HashMap<IVec3, Box<[T; BRICK_VOXELS]>>) {
        let size = BRICK_SIDE + 2 * self.margin;
        let rings = (self.margin + BRICK_SIDE - 1) / BRICK_SIDE;
        for step in cuboid(2 * rings + 1).map(|step| step - rings) {
            let origin = step * BRICK_SIDE + self.margin;
            let (low, high) = (origin.max(IVec3::ZERO), (origin + BRICK_SIDE).min(size));
            let mut rows = cuboid((high - low).with_x(1)).map(|row| {
                let first = low + row;
                let start = ((first.z * size.y + first.y) * size.x + first.x) as usize;
                (first - origin, &self.values[start..][..(high.x - low.x) as usize])
            });
            let is_filled = |(_, row): &(_, &[T])| row.iter().any(|&value| value != T::default());
            let Some(first_filled) = rows.find(is_filled) else { continue };
            let brick = (bricks.entry(self.index + step))
                .or_insert_with(|| Box::new([T::default(); BRICK_VOXELS]));
            for (first, row) in std::iter::once(first_filled).chain(rows) {
                let sums = brick[brick_offset(first)..].iter_mut();
                sums.zip(row).for_each(|(sum, &value)| *sum += value);
            }
        }
    }
}
