//! Every key of a scene file, a module to a table.
//!
//! To add a key, add a line to its `table!`, use the field, and describe it in `docs/scene.md`.
//! Its checks, `--set`, fingerprint and JSON Schema follow from the line.

pub(super) mod animation;
mod atlas;
mod camera;
mod collider;
mod detail;
pub(super) mod domain;
mod emitter;
pub(super) mod facing;
pub(super) mod fire;
mod force;
mod glow;
mod ground;
mod initial;
mod light;
pub(super) mod output;
pub(super) mod particles;
pub(super) mod playback;
mod render;
pub(super) mod shape;
mod sky;
mod smoke;
mod solver;
mod track;
mod transform;
pub(super) mod variables;
pub(super) mod volume;

use super::reader::{Choice, List, OneOrMore, Origin, Rule, Sub, table};
use crate::grid::Interpolation;

/// Tables that only the solver reads.
pub(super) const SIMULATION_TABLES: [&str; 7] =
    ["solver", "detail", "fire", "initial", "emitter", "force", "cache"];

const INTERPOLATION: Choice<Interpolation> =
    Choice(&[("linear", Interpolation::Linear), ("cubic", Interpolation::Cubic)]);

table! {
    /// The top of a scene file.
    struct SceneKeys {
        /// Picks a set of defaults. Those of 2 are better; every key works in both.
        _edition: u32 = super::edition::rule(),
        /// Which frames there are, and what time each shows.
        animation: animation::AnimationKeys = Sub::TABLE,
        /// The air to simulate: in a box, or around the smoke.
        domain: Option<(domain::DomainKeys, Origin)> = Sub::TABLE.located().optional(),
        /// OpenVDB files to render, alone or beside a simulation.
        volume: Vec<(volume::VolumeKeys, Origin)> = OneOrMore::TABLES,
        /// Numbers and vectors that any expression can read as `$name`.
        _variables: () = variables::ReadEarlier,
        /// How the air moves.
        solver: solver::SolverKeys = Sub::TABLE,
        /// Finer smoke, which the solved flow carries.
        detail: detail::DetailKeys = Sub::TABLE,
        /// How fuel burns. There is fire if this is given, or any fuel or flame.
        fire: fire::FireKeys = Sub::TABLE,
        /// The air at time 0.
        initial: initial::InitialKeys = Sub::TABLE,
        /// Where smoke comes from.
        emitter: Vec<(emitter::EmitterKeys, Origin)> = List::TABLES,
        /// What pushes the air.
        force: force::Forces = Sub::TABLE,
        /// Solids that the air goes around.
        collider: Vec<(collider::ColliderKeys, Origin)> = List::TABLES,
        /// Sparks, tracers and other specks.
        particles: Vec<(particles::ParticleKeys, Origin)> = List::TABLES,
        /// What is kept of each simulated frame.
        cache: output::CacheKeys = Sub::TABLE,
        /// Slow motion, speed ramps and loops, from frames that are already made.
        playback: playback::PlaybackKeys = Sub::TABLE,
        /// How the smoke takes light.
        smoke: smoke::SmokeKeys = Sub::TABLE,
        /// Without one, the smoke is framed.
        camera: Option<(camera::CameraKeys, Origin)> = Sub::TABLE.located().optional(),
        /// Without any, a key and a rim quad are placed.
        light: light::Lights = Sub::TABLE,
        /// An endless matte plane.
        ground: Option<ground::GroundKeys> = Sub::TABLE.optional(),
        /// How the picture is computed.
        render: render::RenderKeys = Sub::TABLE,
        /// The files that are written.
        output: output::OutputKeys = Sub::TABLE,
    }
}
