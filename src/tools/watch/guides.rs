//! What a live view draws over a picture: outlines of the scene's things, and the camera that sees them.

use glam::Vec3;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::pipeline::Failure;
use crate::scene::Scene;
use crate::scene::look::{Camera, LightKind, Look};
use crate::shape::PlacedShape;

/// As for any number in a scene.
const LARGEST: f32 = 1e9;
/// The marks of suns and lamps are this share of the way from the camera to what it looks at.
const MARK: f32 = 0.03;

/// A camera, by the keys of `[camera]`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Viewpoint {
    position: Vec3,
    look_at: Vec3,
    up: Vec3,
    fov: f32,
    orthographic: Option<f32>,
}

impl Viewpoint {
    /// Whether a scene could have it.
    pub fn is_sound(&self) -> bool {
        [self.position, self.look_at, self.up].iter().all(|it| it.abs().max_element() <= LARGEST)
            && self.position.distance(self.look_at) >= 1e-6
            && self.up.try_normalize().is_some()
            && (0.001..=179.0).contains(&self.fov)
            && self.orthographic.is_none_or(|height| (1e-6..=LARGEST).contains(&height))
    }

    /// The camera then stands still.
    pub fn apply(&self, look: &mut Look) {
        let Self { position, look_at, up, fov, orthographic } = *self;
        look.camera = Some(Camera { position, look_at, up, fov_degrees: fov });
        look.lens.orthographic = orthographic;
        for instant in &mut look.exposure {
            (instant.camera, instant.lens) = (look.camera, look.lens);
        }
    }
}

/// The `look` has its camera and its lights, chosen or not.
pub(super) fn of(scene: &Scene, picture: i32, look: &Look) -> Result<Value, Failure> {
    let Camera { position, look_at, up, fov_degrees } = look.camera.expect("the look is complete");
    let outline = |kind: &str, name: &str, lines: Vec<Vec<Vec3>>| json!({ "kind": kind, "name": name, "lines": lines });
    let mut outlines = Vec::new();
    if let Some(domain) = scene.domain().filter(|domain| scene.has_air() && domain.is_box()) {
        outlines.push(outline(
            "domain",
            "",
            PlacedShape::outline((domain.min(), domain.max()), Vec3::ZERO).wireframe(),
        ));
    }

    let (animation, document) = (scene.animation(), scene.document());
    let moment = if scene.has_playback() { scene.shown(picture)?.moment } else { picture.into() };
    let physics = scene.outline_at(animation.time_between(moment))?;
    let emitters = Vec::from_iter(physics.emitters.into_iter().map(|emitter| emitter.shape));
    for (kind, shapes) in [("emitter", emitters), ("collider", physics.colliders)] {
        for (nth, shape) in shapes.iter().enumerate() {
            let name = document.get(kind).and_then(|all| all.get(nth)?.get("name")?.as_str());
            outlines.push(outline(
                kind,
                name.unwrap_or(&format!("{kind}.{nth}")),
                shape.wireframe(),
            ));
        }
    }

    let mark = MARK * position.distance(look_at);
    let cross =
        |at: Vec3| Vec::from(Vec3::AXES.map(|axis| vec![at - mark * axis, at + mark * axis]));
    for light in &look.lights {
        let lines = match light.kind {
            LightKind::Quad(quad) => {
                let forward = (quad.look_at - quad.position).normalize();
                let right = forward.cross(quad.up).normalize_or(forward.any_orthonormal_vector());
                let corner = |[x, y]: [f32; 2]| {
                    quad.position
                        + 0.5 * (x * quad.size[0] * right + y * quad.size[1] * right.cross(forward))
                };
                let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0]];
                vec![corners.map(corner).into(), vec![quad.position, quad.look_at]]
            }
            LightKind::Lamp(lamp) => [
                cross(lamp.position),
                Vec::from_iter(lamp.spot.map(|it| vec![lamp.position, it.look_at])),
            ]
            .concat(),
            LightKind::Sun { direction, .. } => {
                let from = look_at - 6.0 * mark * direction.normalize_or_zero();
                [cross(from), vec![vec![from, look_at]]].concat()
            }
            LightKind::Sky { .. } => continue,
        };
        outlines.push(outline("light", &light.name, lines));
    }
    let camera =
        Viewpoint { position, look_at, up, fov: fov_degrees, orthographic: look.lens.orthographic };
    Ok(
        json!({ "camera": camera, "size": [look.settings.width, look.settings.height], "outlines": outlines }),
    )
}
