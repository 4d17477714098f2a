//! Small scenes for the renderer's tests, and ways to compare their pictures.

mod agreement;
mod answers;
mod blur;
mod cameras;
mod deep;
mod default_samples;
mod features;
pub(super) mod glow;
mod layers;
mod lights;
mod volumes;

use glam::{DAffine3, DVec3, IVec3, Vec3, Vec4, Vec4Swizzles};

use super::{Rendered, Stage, render};
use crate::cancellation::Cancellation;
use crate::format::Image;
use crate::frame::Frame;
use crate::grid::Interpolation;
use crate::grid::sparse::{BRICK_VOXELS, Brick, SparseGrid, Tile, brick_offset, cube, cuboid};
use crate::scene::look::{
    Albedo, Camera, Ground, Integrator, Layers, Lens, Light, LightKind, Look, Quad, RenderSettings,
    SkyPattern, Smoke,
};

/// The ways of making a lit picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Way {
    Cached,
    Plain,
    Path,
}

const WAYS: [Way; 3] = [Way::Cached, Way::Plain, Way::Path];

#[derive(Clone)]
pub(super) struct Shot {
    pub frame: Frame,
    pub look: Look,
}

/// Voxels that fill the cube from −0.5 to 0.5, with a function of their position in it.
pub(crate) fn grid<T: Copy + Default>(side: i32, value: impl Fn(Vec3) -> T) -> SparseGrid<T> {
    let voxel = 1.0 / f64::from(side);
    let to_world = DAffine3::from_translation(DVec3::splat(0.5 * voxel - 0.5))
        * DAffine3::from_scale(DVec3::splat(voxel));
    let brick = |origin: IVec3| {
        let mut values = Box::new([T::default(); BRICK_VOXELS]);
        for index in
            cube(8).map(|offset| origin + offset).filter(|index| index.max_element() < side)
        {
            values[brick_offset(index)] =
                value(to_world.transform_point3(index.as_dvec3()).as_vec3());
        }
        Brick { origin, values }
    };
    SparseGrid::new(
        to_world,
        cube((side + 7) / 8).map(|index| brick(index * 8)).collect(),
        Vec::new(),
    )
}

/// A lumpy ball with uneven insides.
pub(crate) fn puff(point: Vec3) -> f32 {
    let lumps = 0.05 * (14.0 * point.x).sin() * (12.0 * point.y + 1.0).sin()
        + 0.03 * (18.0 * point.z).sin();
    ((0.4 - point.length() - lumps) * 12.0).clamp(0.0, 1.0)
        * (0.75 + 0.25 * (9.0 * (point.x + point.z)).sin())
}

/// Density 1 in a box of 1 m voxels about the origin, made of tiles.
fn slab(bricks: IVec3) -> SparseGrid<f32> {
    let tiles = cuboid(bricks).map(|index| Tile { origin: index * 8, side: 8, value: 1.0 });
    SparseGrid::new(
        DAffine3::from_translation(0.5 - 4.0 * bricks.as_dvec3()),
        Vec::new(),
        tiles.collect(),
    )
}

fn quad(position: [f32; 3], side: f32, radiance: f32) -> Light {
    let quad = Quad {
        position: position.into(),
        look_at: Vec3::ZERO,
        up: Vec3::Y,
        size: [side; 2],
        radiance: Vec3::new(1.0, 0.9, 0.8) * radiance,
    };
    Light { name: format!("quad at {position:?}"), kind: LightKind::Quad(quad) }
}

fn sun(direction: [f32; 3], irradiance: f32) -> Light {
    let kind = LightKind::Sun { direction: direction.into(), irradiance: Vec3::splat(irradiance) };
    Light { name: "sun".to_owned(), kind }
}

fn sky(radiance: f32) -> Light {
    patterned_sky(radiance, SkyPattern::Even)
}

fn patterned_sky(radiance: f32, pattern: SkyPattern) -> Light {
    let kind = LightKind::Sky { radiance: Vec3::splat(radiance), pattern };
    Light { name: "sky".to_owned(), kind }
}

const GROUND: Ground = Ground {
    height: -0.5,
    albedo: Albedo::Even(Vec3::splat(0.5)),
    shadow_catcher: false,
    catches_holdouts: true,
};

impl Shot {
    /// The puff in 24³ voxels, lit once from the side, in 16 × 16 pixels.
    pub fn puff() -> Self {
        let settings = RenderSettings {
            integrator: Integrator::Raymarch,
            max_bounces: 1,
            width: 16,
            height: 16,
            samples: 16,
            seed: 1,
            step: None,
            jitter: true,
            light_samples: None,
            light_cache: true,
            is_draft: false,
        };
        let smoke = Smoke {
            extinction: Some(8.0),
            albedo: Vec3::splat(0.9),
            anisotropy: 0.4,
            interpolation: Interpolation::Linear,
            edge_fade: None,
            glow: None,
            smoothing: Some(0.0),
        };
        let look = Look {
            camera: None,
            lens: Lens::default(),
            lights: vec![quad([-1.5, 1.2, 0.8], 1.0, 40.0)],
            ground: None,
            smoke,
            solids: Vec::new(),
            particles: Vec::new(),
            settings,
            layers: Layers::default(),
            transparent: false,
            shutter: 0.0,
            exposure: Vec::new(),
            next: None,
        };
        let frame = Frame::of(grid(24, puff));
        Self { frame, look }.seen_from([0.3, 0.4, 2.5], [0.0; 3], 22.0)
    }

    pub fn with(mut self, change: impl FnOnce(&mut Look)) -> Self {
        change(&mut self.look);
        self
    }

    pub fn of(mut self, density: SparseGrid<f32>) -> Self {
        self.frame.density = density;
        self
    }

    fn seen_from(self, position: [f32; 3], look_at: [f32; 3], fov_degrees: f32) -> Self {
        let camera =
            Camera { position: position.into(), look_at: look_at.into(), up: Vec3::Y, fov_degrees };
        self.with(|look| look.camera = Some(camera))
    }

    pub fn sized(self, pixels: u32) -> Self {
        self.with(|look| (look.settings.width, look.settings.height) = (pixels, pixels))
    }

    fn bouncing(self, max_bounces: u32) -> Self {
        self.with(|look| look.settings.max_bounces = max_bounces)
    }

    pub fn stage(&self) -> Stage {
        Stage::of_volume(super::Survey::of(&self.frame.density))
    }

    fn render(&self) -> Rendered {
        render(&self.frame, &self.look, &self.stage(), &Cancellation::default()).unwrap()
    }

    fn by(&self, way: Way, samples: u32) -> Self {
        self.clone().with(|Look { settings, .. }| {
            settings.integrator =
                if way == Way::Path { Integrator::Path } else { Integrator::Raymarch };
            (settings.light_cache, settings.samples) = (way == Way::Cached, samples);
        })
    }

    fn picture(&self, way: Way, samples: u32) -> Image {
        self.by(way, samples).render().image
    }

    /// The same picture with two seeds of its own.
    fn pair(&self, way: Way, samples: u32) -> [Image; 2] {
        [0, 1].map(|half| {
            self.clone()
                .with(|look| look.settings.seed = 10 * way as u64 + half)
                .picture(way, samples)
        })
    }
}

fn colors(image: &Image) -> impl Iterator<Item = DVec3> {
    image.pixels.iter().map(|&pixel| Vec4::from(pixel).xyz().as_dvec3())
}

fn mean(image: &Image) -> Vec4 {
    let sum: glam::DVec4 = image.pixels.iter().map(|&pixel| Vec4::from(pixel).as_dvec4()).sum();
    (sum / image.pixels.len() as f64).as_vec4()
}

fn pixel(image: &Image, x: usize, y: usize) -> Vec4 {
    image.pixels[y * image.width + x].into()
}

/// The RMS difference in colour, over the reference's RMS.
fn difference(image: &Image, reference: &Image) -> f64 {
    let squares: f64 =
        colors(image).zip(colors(reference)).map(|(a, b)| a.distance_squared(b)).sum();
    (squares / colors(reference).map(DVec3::length_squared).sum::<f64>()).sqrt()
}

/// As [`difference`], less the noise: products of independent errors average to the bias squared.
fn bias([a, b]: &[Image; 2], [first, second]: &[Image; 2]) -> f64 {
    let pixels = colors(a).zip(colors(b)).zip(colors(first).zip(colors(second)));
    let (errors, power) = pixels.fold((0.0, 0.0), |(errors, power), ((a, b), (first, second))| {
        (
            errors + 0.5 * ((a - first).dot(b - second) + (a - second).dot(b - first)),
            power + first.dot(second),
        )
    });
    (errors.max(0.0) / power).sqrt()
}

/// Holds a way to the path tracer by the bars for the benchmark cases: brightness within 1.5% in
/// each channel, and bias at most 2.5%.
#[track_caller]
fn assert_matches_path_tracer(shot: &Shot, way: Way, samples: u32, path_samples: u32) {
    let (ours, truth) = (shot.pair(way, samples), shot.pair(Way::Path, path_samples));
    let brightness = (mean(&ours[0]) + mean(&ours[1])) / (mean(&truth[0]) + mean(&truth[1]));
    let bias = bias(&ours, &truth);
    assert!(
        (brightness - 1.0).abs().max_element() < 0.015 && bias < 0.025,
        "{way:?}: brightness {brightness}, bias {bias}"
    );
}
