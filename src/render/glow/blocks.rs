//! Where the glow is, in blocks of 2³ cells: the odds with which a point of it is drawn.

use glam::{IVec3, Vec3A, Vec4, Vec4Swizzles};

use super::Ranged;
use super::clusters::Piece;
use crate::grid::sparse::{BRICK_SIDE, cube};
use crate::render::volume::{BRICK_NODES, Density, node_offset};
use crate::tasks;

const SIDE: i32 = 2;
const ACROSS: i32 = BRICK_SIDE / SIDE;
const IN_BRICK: usize = ACROSS.pow(3) as usize;

/// A block's *strength* is the mean of s² at its voxels, so it is zero only if none of it glows.
pub(super) struct Blocks {
    /// For each slot; x runs fastest.
    strengths: Vec<[f32; IN_BRICK]>,
    /// The running sum of the slots' strengths.
    sums: Vec<f64>,
    /// ∫ strength dV.
    pub total: f32,
    /// The side of the cube that the glow would fill at its typical strength, in metres.
    pub size: f32,
}

impl Blocks {
    /// `None` if nothing glows.
    pub fn new(brightness: &Ranged) -> Option<Self> {
        let (values, tree) = (&brightness.values, &brightness.values.tree);
        let of_brick = |&index: &IVec3| {
            let (entry, mut strengths) = (tree.find(index - tree.corner), [0.0; IN_BRICK]);
            if brightness.share_of(entry.peak) > 0.0 {
                let mut squares = [0.0; BRICK_NODES];
                for (square, voxel) in squares.iter_mut().zip(cube(BRICK_SIDE + 1)) {
                    *square = brightness.share_of(values.voxel_of(entry, voxel)).powi(2);
                }
                for (strength, block) in strengths.iter_mut().zip(cube(ACROSS)) {
                    let rows = (0..9).map(|row| block * SIDE + IVec3::new(0, row % 3, row / 3));
                    let sum = |first| squares[node_offset(first)..][..3].iter().sum::<f32>();
                    *strength = rows.map(sum).sum::<f32>() / 27.0;
                }
            }
            strengths
        };
        let strengths = tasks::map(&tree.bricks, of_brick);
        let (mut sums, mut sum, mut squares) = (Vec::new(), 0.0, 0.0);
        for brick in &strengths {
            sum += f64::from(brick.iter().sum::<f32>());
            squares += f64::from(brick.iter().map(|it| it * it).sum::<f32>());
            sums.push(sum);
        }
        let total = sum * values.voxel_volume() * f64::from(SIDE.pow(3));
        let (total, size) = (total as f32, (total * sum / squares).cbrt() as f32);
        (total > 0.0 && size.is_finite()).then_some(Self { strengths, sums, total, size })
    }

    /// A point whose odds follow the strength.
    #[inline]
    pub fn point(&self, values: &Density, u: Vec4) -> Vec3A {
        let wanted = f64::from(u.x) * self.sums[self.sums.len() - 1];
        let slot = self.sums.partition_point(|&sum| sum <= wanted).min(self.sums.len() - 1);
        let mut left = (self.sums[slot] - wanted) as f32;
        let is_reached = |strength: &f32| {
            left -= strength;
            left <= 0.0
        };
        let number = self.strengths[slot].iter().position(is_reached).unwrap_or(IN_BRICK - 1);
        let local =
            first_cell(values, slot, number).as_vec3a() + Vec3A::from(u.yzw()) * SIDE as f32;
        values.local_to_world.transform_point3a(local)
    }

    /// The odds of that point, per m³.
    #[inline]
    pub fn odds(&self, values: &Density, point: Vec3A) -> f32 {
        values.cell_at(point).map_or(0.0, |(entry, cell, _)| {
            let block = (cell & (BRICK_SIDE - 1)) / SIDE;
            let number = block.dot(IVec3::new(1, ACROSS, ACROSS * ACROSS));
            self.strengths[entry.slot as usize][number as usize] / self.total
        })
    }

    /// A ball around the glow of each brick that has any.
    pub fn bounds(&self, values: &Density) -> Vec<Piece> {
        let of_brick = |(slot, strengths): (usize, &[f32; IN_BRICK])| {
            let glowing = (0..IN_BRICK).filter(|&number| strengths[number] > 0.0);
            let firsts = glowing.map(|number| first_cell(values, slot, number));
            let boxes = firsts.map(|first| (first, first + SIDE));
            let (low, high) =
                boxes.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)))?;
            let half = 0.5 * (high - low).as_vec3a();
            Some(Piece {
                center: values.local_to_world.transform_point3a(low.as_vec3a() + half),
                radius: half.length() * values.voxel,
                power: strengths.iter().sum(),
            })
        };
        tasks::map(self.strengths.iter().enumerate(), of_brick).into_iter().flatten().collect()
    }
}

/// In local coordinates.
#[inline]
fn first_cell(values: &Density, slot: usize, number: usize) -> IVec3 {
    let block = IVec3::splat(number as i32) / IVec3::new(1, ACROSS, ACROSS * ACROSS) % ACROSS;
    values.tree.local_origin(slot) + block * SIDE
}
