//! The air that is not simulated: at rest, but for the winds and a uniform initial velocity.
//!
//! A point's velocity follows from the scene alone, by dv/dt = Σ rate·(wind − v) since the start.
//! That is solved exactly over intervals, which lengthen into the past, as their weight fades.

use glam::Vec3;

use super::{acceleration, on_air, shadow_in_world};
use crate::expr::{Field, NonFinite, Row};
use crate::scene::physics::{Force, ForceKind, Shadow};
use crate::scene::{Scene, SceneError};
use crate::shape::PlacedShape;

/// Each interval is this many times as long as the one after it.
const LENGTHENING: f64 = 1.25;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct AmbientWind {
    at_start: Vec3,
    /// Earliest first: the winds, and the seconds for which they blew.
    intervals: Vec<(Vec<Wind>, f32)>,
    /// Where they are now.
    colliders: Vec<PlacedShape>,
}

/// Over world space.
#[derive(Clone, Debug, PartialEq)]
struct Wind {
    acceleration: Field,
    shadow: Option<Shadow>,
}

impl AmbientWind {
    pub(crate) fn new(scene: &Scene, time: f64) -> Result<Self, SceneError> {
        let (start, mut intervals) = (-scene.animation().preroll, Vec::<(Vec<Force>, f64)>::new());
        let (mut end, mut length) = (time, 0.5 * scene.animation().frame_seconds());
        while end > start && intervals.last().is_none_or(|(winds, _)| !winds.is_empty()) {
            let from = (end - length).max(start);
            let mut winds = scene.outline_at(from.midpoint(end))?.forces;
            winds.retain(|force| matches!(force.kind, ForceKind::Wind { .. }));
            match intervals.last_mut().filter(|(later, _)| *later == winds) {
                Some((_, seconds)) => *seconds += end - from,
                None => intervals.push((winds, end - from)),
            }
            (end, length) = (from, length * LENGTHENING);
        }
        let wind = |force: &Force| {
            let shadow =
                force.collider_shadow.as_ref().map(|it| shadow_in_world(it, force.to_world));
            Some(Wind { acceleration: acceleration(&on_air(force)?, 0.0), shadow })
        };
        let intervals = intervals.iter().rev().filter(|(winds, _)| !winds.is_empty());
        let intervals = intervals
            .map(|(winds, seconds)| (winds.iter().filter_map(wind).collect(), *seconds as f32));
        let intervals = Vec::from_iter(intervals);
        let colliders =
            if intervals.is_empty() { Vec::new() } else { scene.physics_at(time)?.colliders };
        let at_start = scene.initial().velocity.and_then(|it| it.constant()).unwrap_or_default();
        Ok(Self { at_start, intervals, colliders })
    }

    /// In m/s.
    pub(crate) fn at(&self, points: &[Vec3]) -> Result<Vec<Vec3>, NonFinite> {
        let mut velocities = vec![self.at_start; points.len()];
        for (winds, seconds) in &self.intervals {
            let (mut pulls, mut rates) = (vec![Vec3::ZERO; points.len()], vec![0.0; points.len()]);
            let faster = Vec::from_iter(velocities.iter().map(|velocity| velocity + 1.0));
            for Wind { acceleration, shadow } in winds {
                let own = values(acceleration, points, &velocities)?;
                let weaker = values(acceleration, points, &faster)?;
                let mut shares = vec![1.0; points.len()];
                if let Some(Shadow { distance, effect }) =
                    shadow.as_ref().filter(|_| !self.colliders.is_empty())
                {
                    let (reaches, effects) = (
                        values(distance, points, &velocities)?,
                        values(effect, points, &velocities)?,
                    );
                    for (index, share) in shares.iter_mut().enumerate() {
                        let upstream = -own[index].normalize_or_zero();
                        let hit = super::distance_to_collider(
                            &self.colliders,
                            points[index],
                            upstream,
                            reaches[index].x,
                        );
                        *share = hit.map_or(1.0, |_| 1.0 - effects[index].x);
                    }
                }
                for (index, share) in shares.into_iter().enumerate() {
                    pulls[index] += own[index] * share;
                    rates[index] += (own[index] - weaker[index]).element_sum() / 3.0 * share;
                }
            }
            for ((velocity, pull), rate) in velocities.iter_mut().zip(pulls).zip(rates) {
                let relaxed = rate * seconds;
                *velocity +=
                    pull * if relaxed > 1e-12 { -(-relaxed).exp_m1() / rate } else { *seconds };
            }
        }
        Ok(velocities)
    }
}

/// In clean air.
fn values(field: &Field, points: &[Vec3], velocities: &[Vec3]) -> Result<Vec<Vec3>, NonFinite> {
    let [position, velocity] = [points, velocities]
        .map(|vectors| [0, 1, 2].map(|axis| Vec::from_iter(vectors.iter().map(|it| it[axis]))));
    let clean = vec![0.0; points.len()];
    let row = Row {
        position: position.each_ref().map(Vec::as_slice),
        velocity: velocity.each_ref().map(Vec::as_slice),
        air: [&clean; 4],
        ..Row::default()
    };
    field.vectors(&row, points.len())
}
