//! A few balls that hold all of the glow, at which the marcher aims its rays for light.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3A};

use crate::render::phase::Lobe;

/// Halved four times at most.
const MOST: usize = 16;
/// A ball is halved if the halves' outlines, together, are less than this many times its own. Where
/// they overlap they draw more rays, and that is where the glow is deepest.
const WORTHWHILE: f32 = 2.0;

/// A ball, and the glow in it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub center: Vec3A,
    pub radius: f32,
    pub power: f32,
}

pub(in crate::render) struct Clusters(Vec<Piece>);

/// The clusters as one point sees them.
pub(in crate::render) struct Cones {
    cones: [Cone; MOST],
    count: usize,
    lobe: Lobe,
}

#[derive(Clone, Copy, Default)]
struct Cone {
    axis: Vec3A,
    /// 1 − the cosine of its half angle. From inside the ball it is `None`, and the lobe serves.
    depth: Option<f32>,
    chance: f32,
}

impl Clusters {
    /// There is at least one piece.
    pub(super) fn new(pieces: &[Piece]) -> Self {
        Self(divide(pieces, MOST.ilog2()))
    }

    /// To the nearest ball, and zero inside one.
    pub fn distance(&self, point: Vec3A) -> f32 {
        let gaps = self.0.iter().map(|ball| point.distance(ball.center) - ball.radius);
        gaps.fold(f32::INFINITY, f32::min).max(0.0)
    }

    #[inline]
    pub fn seen_from(&self, point: Vec3A, lobe: Lobe) -> Cones {
        let (mut cones, mut total) = ([Cone::default(); MOST], 0.0);
        for (cone, ball) in cones.iter_mut().zip(&self.0) {
            let (axis, distance) = (ball.center - point).normalize_and_length();
            let sine_squared = (ball.radius / distance).powi(2).max(1e-20);
            let depth =
                (sine_squared < 1.0).then(|| sine_squared / (1.0 + (1.0 - sine_squared).sqrt()));
            // Soot may hide the bright clusters, so faint ones get more than their light's share.
            let root = ball.power.sqrt() / distance.max(ball.radius);
            let chance = (root * root.sqrt()).max(1e-20);
            (*cone, total) = (Cone { axis, depth, chance }, total + chance);
        }
        cones.iter_mut().for_each(|cone| cone.chance /= total);
        Cones { cones, count: self.0.len(), lobe }
    }
}

impl Cones {
    /// A direction, and what the lobe passes on from it over its odds.
    #[inline]
    pub fn sample(&self, mut u: Vec2) -> (Vec3A, f32) {
        let (cones, mut chosen) = (&self.cones[..self.count], 0);
        while chosen + 1 < cones.len() && u.x >= cones[chosen].chance {
            u.x -= cones[chosen].chance;
            chosen += 1;
        }
        let Cone { axis, depth, chance } = cones[chosen];
        u.x = (u.x / chance).min(1_f32.next_down());
        let direction = match depth {
            None => self.lobe.sample(u),
            Some(depth) => {
                // From 1 − cos, since the cosine itself has no digits left in a narrow cone.
                let (fall, (across, up)) = (u.x * depth, axis.any_orthonormal_pair());
                let side = Vec2::from_angle(TAU * u.y) * (fall * (2.0 - fall)).sqrt();
                axis * (1.0 - fall) + across * side.x + up * side.y
            }
        };
        let passed = self.lobe.pdf(direction);
        let odds = cones.iter().enumerate().map(|(number, cone)| match cone.depth {
            None => cone.chance * passed,
            Some(depth)
                if number == chosen || direction.distance_squared(cone.axis) < 2.0 * depth =>
            {
                cone.chance / (TAU * depth)
            }
            Some(_) => 0.0,
        });
        (direction, if passed > 0.0 { passed / odds.sum::<f32>() } else { 0.0 })
    }
}

/// Cuts across the middle of the longest side, for as long as that gives rays less to miss.
fn divide(pieces: &[Piece], times: u32) -> Vec<Piece> {
    let ends = |(low, high): (Vec3A, Vec3A), piece: &Piece| {
        (low.min(piece.center), high.max(piece.center))
    };
    let (low, high) = pieces.iter().fold((Vec3A::INFINITY, Vec3A::NEG_INFINITY), ends);
    let (center, axis) = (low.midpoint(high), (high - low).max_position());
    let reaches = pieces.iter().map(|piece| piece.center.distance(center) + piece.radius);
    let power = pieces.iter().map(|piece| piece.power).sum();
    let whole = Piece { center, radius: reaches.fold(0.0, f32::max), power };
    let halves: (Vec<_>, Vec<_>) = pieces.iter().partition(|it| it.center[axis] < center[axis]);
    if times == 0 || halves.0.is_empty() || halves.1.is_empty() {
        return vec![whole];
    }
    let parts = [divide(&halves.0, times - 1), divide(&halves.1, times - 1)].concat();
    let outlines: f32 = parts.iter().map(|part| part.radius.powi(2)).sum();
    if outlines < WORTHWHILE * whole.radius.powi(2) { parts } else { vec![whole] }
}
