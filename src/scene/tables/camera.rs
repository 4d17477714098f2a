//! `[camera]`: aimed by keys, or tracked in a file.

use glam::DVec3;

use super::animation::Animation;
use super::facing::{Facing, Landmarks};
use super::track::{Track, TrackFile};
use crate::format::chan::RotationOrder;
use crate::scene::look::{Camera, Lens, RenderSettings};
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::reader::{Choice, Origin, Problem, Range, Rule, Text, show, table};

const FOV_DEGREES: Range = Range(0.001, 179.0);
const USUAL_FOV_DEGREES: f32 = 30.0;

/// Each turn is about a fixed axis, the first letter's first.
const ROTATION_ORDERS: Choice<RotationOrder> = Choice(&[
    ("XYZ", [0, 1, 2]),
    ("XZY", [0, 2, 1]),
    ("YXZ", [1, 0, 2]),
    ("YZX", [1, 2, 0]),
    ("ZXY", [2, 0, 1]),
    ("ZYX", [2, 1, 0]),
    ("xyz", [0, 1, 2]),
    ("xzy", [0, 2, 1]),
    ("yxz", [1, 0, 2]),
    ("yzx", [1, 2, 0]),
    ("zxy", [2, 0, 1]),
    ("zyx", [2, 1, 0]),
]);

table! {
    struct CameraKeys {
        ..facing: Facing,
        /// In metres.
        position: Option<Mappable> = Mapped::VECTOR.optional(),
        /// Degrees from the bottom of the picture to the top. By default 30, or the tracked file's.
        fov: Option<Mappable> = Mapped::number(FOV_DEGREES).optional(),
        /// In millimetres, in place of `fov`.
        focal_length: Option<Mappable> = Mapped::number(Range::POSITIVE).optional(),
        /// Millimetres across the picture's width, for `focal_length` or `sensor_height`.
        sensor_width: Mappable = Mapped::number(Range::POSITIVE).or("36"),
        /// In millimetres. With it, a tracked file's field of view is that of the sensor's height,
        /// as Blender exports it, and not the picture's.
        sensor_height: Option<Mappable> = Mapped::number(Range::POSITIVE).optional(),
        /// The camera of a glTF `file` to take. By default the first.
        object: Option<(String, Origin)> = Text.located().optional(),
        /// The clip of a glTF `file` to play. By default the first that moves the camera.
        clip: Option<(String, Origin)> = Text.located().optional(),
        /// A tracked camera as a glTF or a .chan file, in place of `position`, `look_at` and `up`.
        file: Option<(Track, Origin)> = TrackFile.located().optional(),
        /// The order in which the file's angles turn the camera.
        rotation_order: RotationOrder = ROTATION_ORDERS.or(r#""ZXY""#),
        /// The share of a frame that the shutter is open, which blurs what moves. By default 0.
        shutter: Option<Mappable> = Mapped::number(Range::SHARE).optional(),
        /// The lens's diameter in metres, which blurs what is out of focus. By default 0.
        aperture: Option<Mappable> = Mapped::number(Range::NOT_NEGATIVE).optional(),
        /// Metres along the camera's axis to what is sharp. By default, to `look_at`.
        focus_distance: Option<Mappable> = Mapped::number(Range::POSITIVE).optional(),
        /// The picture's height in metres, for parallel rays in place of `fov`.
        orthographic: Option<Mappable> = Mapped::number(Range::POSITIVE).optional(),
    }
}

impl CameraKeys {
    /// A table that holds only the shutter and the lens leaves the smoke framed.
    pub fn is_placed(&self) -> bool {
        let any = |keys: &[&Option<Mappable>]| keys.iter().any(|key| key.is_some());
        self.file.is_some()
            || self.facing.is_given()
            || any(&[&self.position, &self.fov, &self.focal_length])
            || !any(&[&self.shutter, &self.aperture, &self.focus_distance, &self.orthographic])
    }

    pub fn lens(&self, moment: Moment) -> Result<Lens, Problem> {
        if let Some((key, _)) =
            self.orthographic.as_ref().zip(self.fov.as_ref().or(self.focal_length.as_ref()))
        {
            let problem =
                key.origin.problem("has parallel rays, so `fov` and `focal_length` must go");
            return Err(problem);
        }
        let at = |key: &Option<Mappable>| key.as_ref().map(|key| key.number(moment)).transpose();
        let aperture = at(&self.aperture)?.unwrap_or(0.0);
        if let Some((_, file)) = &self.file
            && aperture > 0.0
            && self.focus_distance.is_none()
        {
            return Err(file.problem("does not say what is in focus").help("add `focus_distance`"));
        }
        let is_gltf = matches!(self.file, Some((Track::Gltf(_), _)));
        if let Some((_, origin)) = self.object.as_ref().or(self.clip.as_ref()).filter(|_| !is_gltf)
        {
            return Err(origin.problem("needs a glTF `file` beside it"));
        }
        let tracked = self.file.as_ref().and_then(|(track, _)| track.orthographic());
        Ok(Lens {
            aperture,
            focus_distance: at(&self.focus_distance)?,
            orthographic: at(&self.orthographic)?
                .or(tracked.filter(|_| self.fov.is_none() && self.focal_length.is_none())),
        })
    }

    /// Whether the shutter may be open in some frame.
    pub fn blurs(&self) -> bool {
        self.shutter.as_ref().is_some_and(|key| key.constant() != Some(DVec3::ZERO))
    }

    /// `origin` is that of the table.
    pub fn at(
        &self,
        origin: &Origin,
        (moment, animation): (Moment, &Animation),
        landmarks: Landmarks,
        picture: &RenderSettings,
    ) -> Result<Camera, Problem> {
        let ([position, look_at, up], tracked_fov) = match (&self.file, &self.position) {
            (Some((track, file)), None) if !self.facing.is_given() => {
                let pose = track.at(moment.frame, animation, self.rotation_order);
                pose.ok_or_else(|| {
                    file.problem(format!("has no direction in frame {}", show(moment.frame)))
                })?
            }
            (Some((_, file)), _) => {
                return Err(
                    file.problem("aims the camera, so `position`, `look_at` and `follow` must go")
                );
            }
            (None, Some(position)) => (self.facing.at(position, moment, landmarks)?, None),
            (None, None) => {
                let problem = origin.problem("needs `position`, or a tracked `file`");
                return Err(problem.note("with no [camera] at all, the smoke is framed"));
            }
        };
        let fov_degrees = self.field_of_view(tracked_fov, moment, picture)?;
        Ok(Camera { position, look_at, up, fov_degrees })
    }

    /// Where `sensor_height` stands, if it is given and the lens does not come from a track.
    pub fn idle_sensor_height(&self) -> Option<&Origin> {
        let is_tracked = self.file.as_ref().is_some_and(|(track, _)| track.may_have_sensor_fov());
        let is_idle = !is_tracked || self.fov.is_some() || self.focal_length.is_some();
        self.sensor_height.as_ref().filter(|_| is_idle).map(|key| &key.origin)
    }

    /// The picture's vertical field of view in degrees.
    fn field_of_view(
        &self,
        tracked_fov: Option<f32>,
        moment: Moment,
        picture: &RenderSettings,
    ) -> Result<f32, Problem> {
        let (key, focal_length) = match (&self.fov, &self.focal_length) {
            (Some(fov), None) => return fov.number(moment),
            (Some(_), Some(length)) => {
                return Err(length.origin.problem("and `fov` both set the lens").help("keep one"));
            }
            (None, Some(length)) => (length, length.value(moment)?.x),
            (None, None) => {
                let Some((height, fov)) = self
                    .sensor_height
                    .as_ref()
                    .filter(|_| self.idle_sensor_height().is_none())
                    .zip(tracked_fov)
                else {
                    return Ok(tracked_fov.unwrap_or(USUAL_FOV_DEGREES));
                };
                (height, height.value(moment)?.x / 2.0 / (f64::from(fov) / 2.0).to_radians().tan())
            }
        };
        let aspect = f64::from(picture.height) / f64::from(picture.width);
        let exposed_height = self.sensor_width.value(moment)?.x * aspect;
        let fov = 2.0 * (exposed_height / 2.0 / focal_length).atan().to_degrees();
        if !FOV_DEGREES.contains(fov) {
            let fault = format!("must give a view {FOV_DEGREES} degrees, not {}", show(fov));
            return Err(key.problem_at(moment, fault));
        }
        Ok(fov as f32)
    }
}
