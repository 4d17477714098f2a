//! Lights. Each answers for itself, so nothing outside this module asks for its kind.

mod incident;
mod lamp;
mod lanes;
mod quad;

use std::f32::consts::PI;
use std::sync::Arc;

use glam::{Mat3A, Vec2, Vec3A};

pub(super) use self::incident::Incident;
use self::lamp::Lamp;
use self::quad::Quad;
use super::camera::Ray;
use crate::scene::look::{self, LightKind, SkyPattern};
use crate::sky::SkyMap;
pub(super) use crate::sky::brightness;

#[derive(Clone, Debug)]
pub(super) struct Light {
    kind: Kind,
    /// Multiplies all that it gives: a radiance, an intensity or an irradiance.
    pub color: Vec3A,
    /// Steers sampling. It stays when a light is switched off, so that layers sum to the picture.
    pub brightness: f32,
    /// The number of the scene's light that it is, or is a part of.
    pub layer: usize,
}

#[derive(Clone, Debug)]
enum Kind {
    Quad(Quad),
    Lamp(Lamp),
    Sun {
        toward: Vec3A,
    },
    /// A sky without its highlights; an even one has no map. Scattered rays find it.
    Dome(Option<TurnedSky>),
    Highlight(TurnedSky, usize),
}

#[derive(Clone, Debug)]
struct TurnedSky {
    map: Arc<SkyMap>,
    to_map: Mat3A,
}

/// A line along which light travels.
#[derive(Clone, Copy, Debug)]
pub(super) struct Beam {
    /// Without one, it comes from infinitely far.
    pub origin: Option<Vec3A>,
    pub direction: Vec3A,
    /// Over the density of its origin, in W/sr; from far away, over that of its direction, in W/m².
    pub power: Vec3A,
}

impl Light {
    /// A sky with a pattern makes several: its dome, and each of its highlights.
    pub fn all_of(lights: &[look::Light]) -> Vec<Self> {
        let mut all = Vec::new();
        for (layer, light) in lights.iter().enumerate() {
            let mut add = |kind, color: Vec3A| {
                all.push(Self { kind, color, brightness: brightness(color), layer })
            };
            match &light.kind {
                LightKind::Quad(quad) => add(Kind::Quad(Quad::new(quad)), quad.radiance.into()),
                LightKind::Lamp(lamp) => add(Kind::Lamp(Lamp::new(lamp)), lamp.intensity.into()),
                &LightKind::Sun { direction, irradiance } => {
                    add(Kind::Sun { toward: against(direction) }, irradiance.into())
                }
                &LightKind::Sky { radiance, ref pattern } => {
                    let (color, sky) = (Vec3A::from(radiance), TurnedSky::new(pattern));
                    if let Some(sky) = &sky {
                        for (number, highlight) in sky.map.highlights.iter().enumerate() {
                            add(Kind::Highlight(sky.clone(), number), color * highlight.power());
                        }
                    }
                    add(Kind::Dome(sky), color);
                }
            }
        }
        all
    }

    pub fn is_on(&self) -> bool {
        self.color != Vec3A::ZERO
    }

    /// If not, it lies all around, and only [`Self::beyond`] finds it.
    pub fn is_sampled(&self) -> bool {
        self.dome().is_none()
    }

    #[inline]
    pub fn sample(&self, point: Vec3A, u: Vec2) -> Option<Incident> {
        match &self.kind {
            Kind::Quad(quad) => quad.sample(point, u),
            Kind::Lamp(lamp) => lamp.sample(point, u),
            &Kind::Sun { toward } => Some(Incident::plain(toward, f32::INFINITY, 1.0)),
            Kind::Dome(_) => None,
            Kind::Highlight(TurnedSky { map, to_map }, number) => {
                let (direction, tint) = map.highlights[*number].sample(map, u);
                let direction = to_map.transpose() * direction;
                Some(Incident { direction, distance: f32::INFINITY, weight: 1.0, tint })
            }
        }
    }

    /// Per steradian: the density with which [`Self::sample`] gives the point at which a ray meets
    /// the light within `limit` metres. `None` if it does not, or if only samples may find it.
    #[inline]
    pub fn pdf(&self, ray: &Ray, limit: f32) -> Option<f32> {
        self.surface()?.seen_along(ray, limit).map(|incident| incident.weight.recip())
    }

    /// Whether scattered rays find it too, so that its samples count for only a share.
    #[inline]
    pub fn has_pdf(&self) -> bool {
        self.surface().is_some()
    }

    /// A line from the light through a point. Where it starts does not depend on the point.
    #[inline]
    pub fn emit(&self, through: Vec3A, u: Vec2, third: f32) -> Option<Beam> {
        let (origin, share) = match &self.kind {
            Kind::Quad(quad) => quad.emit(through, u),
            Kind::Lamp(lamp) => lamp.emit(through, u.extend(third)),
            Kind::Sun { .. } | Kind::Highlight(..) | Kind::Dome(_) => {
                let Incident { direction, tint, .. } = self.sample(through, u)?;
                return Some(Beam {
                    origin: None,
                    direction: -direction,
                    power: self.color * tint,
                });
            }
        };
        let direction = (through - origin).try_normalize().filter(|_| share > 0.0)?;
        Some(Beam { origin: Some(origin), direction, power: self.color * share })
    }

    /// How wide it looks from a point, in radians.
    pub fn angular_size(&self, from: Vec3A) -> f32 {
        match &self.kind {
            Kind::Quad(quad) => quad.size.length() / quad.center.distance(from),
            Kind::Lamp(lamp) => lamp.angular_size(from),
            Kind::Sun { .. } => 0.0,
            Kind::Dome(_) => 2.0 * PI,
            Kind::Highlight(sky, number) => sky.map.highlights[*number].angular_size,
        }
    }

    /// Metres to its nearest point.
    pub fn distance(&self, point: Vec3A) -> f32 {
        match &self.kind {
            Kind::Quad(quad) => quad.distance(point),
            Kind::Lamp(lamp) => lamp.distance(point),
            Kind::Sun { .. } | Kind::Dome(_) | Kind::Highlight(..) => f32::INFINITY,
        }
    }

    /// The radiance that a scattered ray gets from it, if it meets nothing.
    #[inline]
    pub fn beyond(&self, direction: Vec3A) -> Vec3A {
        self.read_dome(direction, SkyMap::dome)
    }

    /// The same, a little blurred and much quicker.
    #[inline]
    pub fn beyond_coarsely(&self, direction: Vec3A) -> Vec3A {
        self.read_dome(direction, SkyMap::coarse_dome)
    }

    /// What a camera ray gets from it, if it meets nothing.
    #[inline]
    pub fn backdrop(&self, direction: Vec3A) -> Vec3A {
        self.read_dome(direction, SkyMap::radiance)
    }

    /// Whether [`Self::backdrop`] is the same in every direction.
    pub fn has_even_backdrop(&self) -> bool {
        self.dome().is_none_or(Option::is_none)
    }

    /// The brightness of [`Self::beyond`] over all directions, whether it is switched on or not.
    pub fn mean_beyond(&self) -> f32 {
        let mean = |sky: &Option<TurnedSky>| sky.as_ref().map_or(1.0, |it| it.map.dome_brightness);
        self.dome().map_or(0.0, mean) * self.brightness
    }

    #[inline]
    fn read_dome(&self, direction: Vec3A, read: impl Fn(&SkyMap, Vec3A) -> Vec3A) -> Vec3A {
        match self.dome() {
            Some(Some(sky)) => self.color * read(&sky.map, sky.to_map * direction),
            Some(None) => self.color,
            None => Vec3A::ZERO,
        }
    }

    #[inline]
    fn dome(&self) -> Option<&Option<TurnedSky>> {
        match &self.kind {
            Kind::Dome(sky) => Some(sky),
            Kind::Quad(_) | Kind::Lamp(_) | Kind::Sun { .. } | Kind::Highlight(..) => None,
        }
    }

    #[inline]
    fn surface(&self) -> Option<&Quad> {
        match &self.kind {
            Kind::Quad(quad) => Some(quad),
            Kind::Lamp(_) | Kind::Sun { .. } | Kind::Dome(_) | Kind::Highlight(..) => None,
        }
    }
}

impl TurnedSky {
    fn new(pattern: &SkyPattern) -> Option<Self> {
        match *pattern {
            SkyPattern::Even => None,
            SkyPattern::Image { ref map, degrees } => Some(Self {
                map: map.clone(),
                to_map: Mat3A::from_rotation_y(-degrees.to_radians()),
            }),
            SkyPattern::Daylight { sun_direction } => Some(Self {
                map: SkyMap::daylight(against(sun_direction)).into(),
                to_map: Mat3A::IDENTITY,
            }),
        }
    }
}

/// The way to a sun whose light travels along a vector of any length.
fn against(direction: glam::Vec3) -> Vec3A {
    -direction.as_dvec3().normalize().as_vec3a()
}
