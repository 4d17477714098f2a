//! Puts a frame's picture together with every layer that is asked for.

use std::iter;

use glam::{Vec3A, Vec4};

use super::deep::{self, Flat};
use super::exposure::{Exposure, Plane, share_out};
use super::light::brightness;
use super::march::{CacheLayout, Lighting};
use super::quality::Quality;
use super::stage::Stage;
use super::world::World;
use super::{depth, motion, particles, shadow};
use crate::expr::NonFinite;
use crate::format::{DeepSample, Image};
use crate::frame::Frame;
use crate::scene::look::{Glow, Integrator, Look, RenderSettings};
use crate::scene::particles::Blend;

/// With a `layout`, it is the tuned marcher's.
pub(super) fn image<'a>(
    world: &'a World<'a>,
    layout: Option<&'a CacheLayout<'a>>,
    (frame, look, stage): (&Frame, &Look, &Stage),
    exposure: &mut Exposure,
) -> Result<Image, NonFinite> {
    let wanted = look.layers;
    let mut names = light_names(look, stage);
    let layers = (0..names.len()).map(|light| world.lit_only_by(light));
    let glows = look.smoke.glow.is_some() || look.particles.iter().any(|it| it.blend == Blend::Add);
    let six_ways = world.six_ways().chain(glows.then(|| world.lit_only_by(world.glow_layer)));
    let lit = iter::once(world.clone()).chain(layers).chain(six_ways.filter(|_| wanted.six_way));
    let lit = Vec::from_iter(lit);

    let (mut planes, lighting) = match layout {
        Some(layout) => exposure.march(&lit, layout, wanted.deep),
        None => (exposure.trace(&lit, names.len()), None),
    };
    let (six_ways, mut layers) = (planes.split_off(1 + names.len()), planes.split_off(1));
    let (width, height) = (look.settings.width as usize, look.settings.height as usize);
    let mut image = Image::new(width, height, planes.remove(0));
    image.camera = Some(world.camera.matrices());
    if layout.is_some() && !layers.is_empty() {
        share_out(&image.pixels, &mut layers);
    }

    exposure.timed(|_| {
        if wanted.depth {
            image.add_channel(Image::DEPTH, depth::measure(world, &image.pixels));
        }
        if wanted.shadow {
            image.add_layer(Image::SHADOW, &shadow::measure(world, layout));
        }
        for (nth, (mut plane, world)) in
            six_ways.into_iter().zip(&lit[1 + names.len()..]).enumerate()
        {
            particles::draw(world, frame, look)?.inspect(|sheet| sheet.lay_over(world, &mut plane));
            match Image::SIX_WAY.get(nth) {
                Some(name) => image
                    .add_channel(name, plane.iter().map(|it| brightness(Vec3A::from_slice(it)))),
                None => image.add_layer(Image::SIX_WAY_GLOW, &plane),
            }
        }
        let sheet = particles::draw(world, frame, look)?;
        if wanted.motion {
            let shifts = motion::measure(world, frame, look, sheet.as_ref());
            for (axis, name) in Image::FORWARD.into_iter().enumerate() {
                image.add_channel(name, shifts.iter().map(|shift| shift[axis]));
            }
        }
        let bare =
            (sheet.is_some() && (wanted.lights || wanted.deep)).then(|| image.pixels.clone());
        sheet.iter().for_each(|sheet| sheet.lay_over(world, &mut image.pixels));
        if wanted.deep {
            let (bare, whole) = (bare.as_ref().unwrap_or(&image.pixels), &image.pixels);
            image.deep =
                Some(deep_samples(world, lighting, Flat { bare, whole, sheet: sheet.as_ref() }));
        }
        // With what particles change as a layer of its own, the layers still sum to the picture.
        if let Some(bare) = bare.filter(|_| wanted.lights) {
            let mut name = "particles".to_owned();
            while names.contains(&name) {
                name.push('_');
            }
            names.push(name);
            layers.push(change(&image.pixels, &bare));
        }
        image.add_lights(&Vec::from_iter(names.into_iter().zip(layers)));
        Ok(image)
    })
}

/// Of the lights that get a layer, and then of the glow.
fn light_names(look: &Look, stage: &Stage) -> Vec<String> {
    let has_layers = look.layers.lights && look.settings.integrator != Integrator::Density;
    let lights = stage.lights(look).into_iter().map(|light| light.name);
    let glow = look.smoke.glow.as_ref().map(|_| Glow::LAYER.to_owned());
    lights.chain(glow).filter(|_| has_layers).collect()
}

fn change(new: &Plane, old: &Plane) -> Plane {
    new.iter().zip(old).map(|(new, old)| (Vec4::from(*new) - Vec4::from(*old)).into()).collect()
}

/// An integrator that has left no `lighting` gets one of the usual quality, to tell where its light is.
fn deep_samples(world: &World, lighting: Option<Lighting>, flat: Flat) -> Vec<Vec<DeepSample>> {
    if lighting.is_some() || world.settings.integrator == Integrator::Density {
        return deep::measure(world, lighting.as_ref(), flat);
    }
    let mut usual = world.clone();
    usual.settings = RenderSettings { samples: Quality::USUAL_SAMPLES, ..world.settings };
    usual.quality = Quality::new(&usual.settings, world.medium.albedo.min_element());
    let layout = CacheLayout::new(&usual);
    deep::measure(&usual, Some(&Lighting::new(&usual, &layout)), flat)
}
