//! `[render]`: how the picture is computed.

use crate::scene::look::{Integrator, RenderSettings};
use crate::scene::reader::{Auto, Choice, Flag, Number, Range, Rule, Whole, table};

/// Memory is the limit that users meet, and the pipeline checks it.
const MOST_PIXELS_ACROSS: u32 = 1_000_000;
const INTEGRATOR: Choice<Integrator> = Choice(&[
    ("raymarch", Integrator::Raymarch),
    ("density", Integrator::Density),
    ("path", Integrator::Path),
]);
const STEP_VOXELS: Range = Range(RenderSettings::SMALLEST_STEP as f64, 1000.0);

table! {
    struct RenderKeys {
        /// "raymarch" is fast, "path" is unbiased, and "density" is unlit.
        integrator: Integrator = INTEGRATOR.or(r#""raymarch""#),
        /// Scattering events on a path. By default 1, which is direct light; for "path", 64.
        max_bounces: Option<u32> = Whole(1, 100_000).optional(),
        /// In pixels.
        width: u32 = Whole(1, MOST_PIXELS_ACROSS).or("480"),
        /// In pixels.
        height: u32 = Whole(1, MOST_PIXELS_ACROSS).or("720"),
        /// The one quality knob: all noise falls as it rises.
        samples: u32 = Whole(1, 1_000_000).or("4"),
        /// Picks the pattern of the noise.
        seed: u32 = Whole(0, u32::MAX).or("0"),
        /// Voxels per march step.
        step: Option<f64> = Auto(Number(STEP_VOXELS)).or(r#""auto""#),
        /// false shows the bands of a large step.
        jitter: bool = Flag.or("true"),
        /// Stratified points per quad.
        light_samples: Option<u32> = Auto(Whole(1, 65_536)).or(r#""auto""#),
        /// false sends shadow rays from every step of every camera ray.
        light_cache: bool = Flag.or("true"),
    }
}

impl RenderKeys {
    pub fn resolve(&self) -> RenderSettings {
        let usual_bounces = if self.integrator == Integrator::Path { 64 } else { 1 };
        RenderSettings {
            integrator: self.integrator,
            max_bounces: self.max_bounces.unwrap_or(usual_bounces),
            width: self.width,
            height: self.height,
            samples: self.samples,
            seed: self.seed.into(),
            step: self.step.map(|step| step as f32),
            jitter: self.jitter,
            light_samples: self.light_samples,
            light_cache: self.light_cache,
            is_draft: false,
        }
    }
}
