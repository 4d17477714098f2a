//! `[camera]`: aimed by keys, or tracked in a file.

use glam::{DVec3, Vec3};
use serde_json::{Value as Json, json};

use crate::format::chan::{self, RotationOrder, Track};
use crate::scene::look::{Camera, RenderSettings};
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::physics::Domain;
use crate::scene::reader::{Choice, Entry, Origin, Problem, Range, Rule, show, table};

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
    /// Which way a camera or a quad faces.
    struct Aim {
        /// The point that it faces. By default the middle of the domain.
        look_at: Option<Mappable> = Mapped::VECTOR.optional(),
        /// The direction toward its top edge.
        up: Mappable = Mapped::VECTOR.or("[0, 1, 0]"),
    }
}

impl Aim {
    /// The position, the point faced and the up direction.
    pub fn at(
        &self,
        position: &Mappable,
        moment: Moment,
        domain: Option<&Domain>,
    ) -> Result<[Vec3; 3], Problem> {
        let look_at = match (&self.look_at, domain) {
            (Some(key), _) => key.vector(moment)?,
            (None, Some(domain)) => domain.min.midpoint(domain.max()),
            (None, None) => return Err(position.origin.problem("needs `look_at` beside it")),
        };
        let (place, up) = (position.vector(moment)?, self.up.vector(moment)?);
        if place.distance(look_at) < Range::POSITIVE.0 as f32 {
            let problem = position.problem_at(moment, "is the same point as `look_at`");
            return Err(problem.help("move one of them, to give a direction to face"));
        }
        if up.try_normalize().is_none() {
            return Err(self.up.problem_at(moment, "must have a direction, but is zero"));
        }
        Ok([place, look_at, up])
    }
}

table! {
    struct CameraKeys {
        ..aim: Aim,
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
        /// A tracked camera as a .chan file, in place of `position`, `look_at` and `up`.
        file: Option<(Track, Origin)> = ChanFile.located().optional(),
        /// The order in which the file's angles turn the camera.
        rotation_order: RotationOrder = ROTATION_ORDERS.or(r#""ZXY""#),
        /// The share of a frame that the shutter is open, which blurs what moves. By default 0.
        shutter: Option<Mappable> = Mapped::number(Range::SHARE).optional(),
    }
}

struct ChanFile;

impl Rule for ChanFile {
    type Value = Track;

    fn read(&self, entry: &Entry) -> Result<Track, Problem> {
        entry.read_file(chan::MOST_BYTES, |_, bytes| Track::decode(&bytes))
    }

    fn schema(&self) -> Json {
        json!({"type": "string"})
    }
}

impl CameraKeys {
    /// A table that holds only the shutter leaves the smoke framed.
    pub fn is_placed(&self) -> bool {
        let placing = [&self.position, &self.aim.look_at, &self.fov, &self.focal_length];
        self.shutter.is_none() || self.file.is_some() || placing.iter().any(|key| key.is_some())
    }

    /// Whether the shutter may be open in some frame.
    pub fn blurs(&self) -> bool {
        self.shutter.as_ref().is_some_and(|key| key.constant() != Some(DVec3::ZERO))
    }

    /// `origin` is that of the table.
    pub fn at(
        &self,
        origin: &Origin,
        moment: Moment,
        domain: Option<&Domain>,
        picture: &RenderSettings,
    ) -> Result<Camera, Problem> {
        let ([position, look_at, up], tracked_fov) = match (&self.file, &self.position) {
            (Some((track, _)), None) if self.aim.look_at.is_none() => {
                let pose = track.at(moment.frame, self.rotation_order);
                // A point far ahead keeps the direction from being lost in the position's rounding.
                let ahead = pose.rotation * Vec3::NEG_Z * pose.position.length().max(1.0);
                ([pose.position, pose.position + ahead, pose.rotation * Vec3::Y], pose.fov_degrees)
            }
            (Some((_, file)), _) => {
                return Err(file.problem("aims the camera, so `position` and `look_at` must go"));
            }
            (None, Some(position)) => (self.aim.at(position, moment, domain)?, None),
            (None, None) => {
                let problem = origin.problem("needs `position`, or a tracked `file`");
                return Err(problem.note("with no [camera] at all, the smoke is framed"));
            }
        };
        let fov_degrees = self.lens(tracked_fov, moment, picture)?;
        Ok(Camera { position, look_at, up, fov_degrees })
    }

    /// Where `sensor_height` stands, if it is given and the lens does not come from a track.
    pub fn idle_sensor_height(&self) -> Option<&Origin> {
        let is_tracked = self.file.as_ref().is_some_and(|(track, _)| track.has_fov());
        let is_idle = !is_tracked || self.fov.is_some() || self.focal_length.is_some();
        self.sensor_height.as_ref().filter(|_| is_idle).map(|key| &key.origin)
    }

    /// The picture's vertical field of view in degrees.
    fn lens(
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
                let Some((height, fov)) = self.sensor_height.as_ref().zip(tracked_fov) else {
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
