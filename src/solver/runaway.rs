//! Notices a flow that feeds itself, or that is too fast to mean anything, and names the cause.

use glam::{IVec3, Vec3};

use super::SolverError;
use super::fields::Fields;
use super::sources::Forces;
use crate::channel::Channel;
use crate::expr::Point;
use crate::scene::physics::Domain;
use crate::tasks;

/// Air that crosses fewer cells than this in a frame is never looked into: 32 automatic steps.
const SUSPECT_CELLS: f32 = 128.0;
/// Nor is air at up to this many times the speed of the emitters and colliders that drive it.
const DRIVEN_MARGIN: f32 = 4.0;
/// Confinement of strength ε outgrows the blur of advection only up to some tens of ε cells a
/// second, so it cannot be the cause of more than this many.
const CONFINEMENT_REACH: f32 = 200.0;
/// In m/s. Beyond it no air is incompressible.
const SPEED_OF_SOUND: f32 = 340.0;

/// Looks at the fastest air each time that its speed has doubled.
#[derive(Default)]
pub(super) struct RunawayCheck {
    /// The top speed of any jet, blast or collider so far, in m/s.
    driven: f32,
    judged: f32,
    pub warning: Option<String>,
}

impl RunawayCheck {
    pub(super) fn note_driver(&mut self, speed: f32) {
        self.driven = self.driven.max(speed);
    }

    /// `cells_per_speed` is a frame's length over the cell's size.
    pub(super) fn suspects(&self, speed: f32, cells_per_speed: f32) -> bool {
        speed * cells_per_speed > SUSPECT_CELLS
            && speed > DRIVEN_MARGIN * self.driven
            && speed > 2.0 * self.judged
    }

    /// Fails for a flow that has run away. One that is only very fast leaves a warning.
    pub(super) fn judge(
        &mut self,
        (fields, domain): (&Fields, &Domain),
        forces: &Forces,
        speed: f32,
        (frame, cells_per_speed): (i32, f32),
    ) -> Result<(), SolverError> {
        self.judged = speed;
        let cells = speed * cells_per_speed;
        let Cause { feeds_itself, advice } = Cause::of(fields, domain, forces)?;
        if feeds_itself || speed > SPEED_OF_SOUND {
            return Err(SolverError::RanAway { speed, cells, advice });
        }
        self.warning.get_or_insert_with(|| {
            format!(
                "frame {frame}: the air has reached {speed:.0} m/s, or {cells:.0} cells a frame, so \
                 it is slow to simulate. {advice}"
            )
        });
        Ok(())
    }
}

struct Cause {
    feeds_itself: bool,
    advice: String,
}

impl Cause {
    /// Whatever accelerates the fastest air the most.
    fn of(fields: &Fields, domain: &Domain, forces: &Forces) -> Result<Self, SolverError> {
        let fastest = |one: &(IVec3, Vec3), other: &(IVec3, Vec3)| {
            one.1.length_squared().total_cmp(&other.1.length_squared())
        };
        let patches = tasks::map(&fields.tiling.places, |&place| {
            let (flow, cells) = (fields.flow_in(place)?, fields.tiling.cells(place).indices());
            Ok(cells.map(|cell| (cell, flow.centered(cell))).max_by(fastest))
        });
        let patches = patches.into_iter().collect::<Result<Vec<_>, SolverError>>()?;
        let (cell, velocity) = patches.into_iter().flatten().max_by(fastest).unwrap_or_default();
        let point = Point {
            position: domain.cell_center(cell),
            velocity,
            air: Channel::READABLE
                .map(|channel| fields.scalars.get(&channel).map_or(0.0, |it| it.at(cell))),
            ..Point::default()
        };
        let (mut steady, mut feedback) = (0.0, 0.0);
        for force in &forces.fields {
            let at_rest = force.acceleration.at(&Point { velocity: Vec3::ZERO, ..point });
            let at_rest = at_rest.unwrap_or(Vec3::ZERO);
            steady += at_rest.length();
            feedback +=
                (force.acceleration.at(&point)? - at_rest).dot(point.velocity.normalize_or_zero());
        }
        let most = |channel: Channel| fields[channel].largest();
        let (speed, strength) = (point.velocity.length(), forces.vorticity);
        let is_within_reach = speed < CONFINEMENT_REACH * strength * domain.cell_size;
        let causes = [
            (feedback, true, "a force that reads `$V` and pushes the air along its own motion"),
            (if is_within_reach { strength * speed } else { 0.0 }, true, "`solver.vorticity`"),
            (steady, false, "the strength of a force"),
            (
                forces.buoyancy.abs() * most(Channel::Temperature),
                false,
                "`solver.buoyancy` × the temperature",
            ),
            (forces.weight.abs() * most(Channel::Density), false, "`solver.weight` × the density"),
        ];
        let strongest = causes.into_iter().filter(|cause| cause.0 > 0.0);
        Ok(match strongest.max_by(|one, other| one.0.total_cmp(&other.0)) {
            Some((_, feeds_itself, name)) => {
                Self { feeds_itself, advice: format!("The cause is probably {name}: lower it") }
            }
            None => Self {
                feeds_itself: false,
                advice: "The cause is probably air that is forced through a narrow gap".into(),
            },
        })
    }
}
