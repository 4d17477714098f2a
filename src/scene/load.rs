//! From a scene's text to its checked values.

use std::path::Path;

use super::Animation;
use super::loaded::Loaded;
use super::physics::{Domain, Emitter, Rates};
use super::reader::{Context, Entry, Problem, Rule, Sources, Sub};
use super::review::review;
use super::scales::Scales;
use super::tables::domain::CELLS_ACROSS_EMITTER;
use super::tables::shape::Shape;
use super::tables::{SceneKeys, fire, particles, variables, volume};

/// Relative paths start at `folder`.
pub(super) fn load(sources: &Sources, folder: &Path) -> Result<Loaded, Problem> {
    let root = sources.parse()?;
    let mut context = Context::new(sources, &root, folder);
    context.defaults = super::edition::read(&Entry::root(&root, &context))?;
    context.variables = variables::read(&Entry::root(&root, &context))?;
    let keys: SceneKeys = Sub::TABLE.read(&Entry::root(&root, &context))?;
    variables::refuse_stray_overrides(&root, &context)?;

    let has_company = keys.volume.len() > 1 || keys.domain.is_some();
    let volumes = keys.volume.iter().map(|(volume, _)| volume.resolve(has_company));
    let volumes = volumes.collect::<Result<Vec<_>, _>>()?;
    if keys.domain.is_none() && volumes.is_empty() && keys.particles.is_empty() {
        return Err(Problem::new(0..0, "the scene needs [domain] or [volume]").help(
            "[domain] is the air to simulate, and [volume] names files to render; \
                 [[particles]] need neither, nor with `edition = 2` does an [[emitter]]",
        ));
    }
    // No file may change the times of a simulation.
    let on_disk = if keys.domain.is_none() { volume::frames_on_disk(&volumes) } else { Vec::new() };
    let animation = keys.animation.resolve(&on_disk)?;
    let most_particles = particles::review(&keys, &root, &animation)?;
    let emitters =
        if keys.domain.is_some() { first_emitters(&keys, &animation)? } else { Vec::new() };
    let width = width_for_cells(&keys, &emitters);
    let domain = keys.domain.as_ref().map(|(keys, _)| keys.resolve(root.get("domain"), width));
    let domain = match domain.transpose()? {
        None if volumes.is_empty() => Some(particles::stand_in_domain(&keys, &animation)?),
        domain => domain,
    };
    // The first frame sets every frame's time, whether it was given or found on disk.
    let mut inputs = context.inputs.take();
    // An edition counts through the values that it gives.
    inputs.remove("edition");
    let has_fire = fire::is_present(&root);
    inputs.extend(has_fire.then(|| ("fire".to_owned(), "given".to_owned())));
    match animation.first_frame {
        1 => inputs.remove("animation.first_frame"),
        first => inputs.insert("animation.first_frame".to_owned(), first.to_string()),
    };
    let mut loaded = Loaded {
        solver: keys.solver.resolve(),
        scales: domain
            .map(|it| scales(&keys, &animation, (&it, &emitters), has_fire))
            .transpose()?
            .unwrap_or_default(),
        initial: keys.initial.at(animation.at_time(0.0))?,
        cache: keys.cache.resolve(has_fire)?,
        has_fire,
        output: keys.output.resolve()?,
        keys,
        animation,
        domain,
        volumes,
        most_particles,
        meshes: context.meshes.get(),
        inputs,
        files: context.files.take(),
        warnings: Vec::new(),
    };
    if loaded.keys.playback.is_given() {
        loaded.keys.playback.review(&loaded.animation)?;
    }
    super::shown::review(&loaded)?;
    review(&loaded, &root, &context)?;
    loaded.warnings = context.warnings.take();
    loaded.warnings.dedup();
    Ok(loaded)
}

/// Each emitter counts as it is in the first frame, or else when it comes on. A volume
/// that the air starts with counts as one more.
fn first_emitters(
    keys: &SceneKeys,
    animation: &Animation,
) -> Result<Vec<(Emitter, Rates)>, Problem> {
    let first = animation.time_of(animation.first_frame);
    let rates = keys.solver.rates(animation.at_time(first))?;
    let mut emitters = Vec::new();
    for (emitter, _) in &keys.emitter {
        let at_first = emitter.at(animation.at_time(first).in_outline(), animation)?;
        let moment = animation.at_time(first.max(at_first.start)).in_outline();
        // The shot may be over by then, and its values need not be sound.
        let later = emitter.at(moment, animation).ok().zip(keys.solver.rates(moment).ok());
        emitters.push(later.unwrap_or((at_first, rates)));
    }
    if let Some(volume) = &keys.initial.volume {
        emitters.push((volume.at(animation.at_time(0.0).in_outline(), animation)?, rates));
    }
    Ok(emitters)
}

/// That of the widest of [`first_emitters`]. Fog counts as the emitter that would be given its voxels.
fn width_for_cells(keys: &SceneKeys, emitters: &[(Emitter, Rates)]) -> Option<f32> {
    let shapes = keys.emitter.iter().map(|(keys, _)| &keys.shape);
    let shapes = shapes.chain(keys.initial.volume.iter().map(|volume| &volume.shape));
    let voxels_across = CELLS_ACROSS_EMITTER as f32 * keys.detail.scale as f32;
    let width = |(shape, (emitter, _)): (&Shape, &(Emitter, Rates))| match shape.voxel_size() {
        Some(voxel) => {
            voxels_across * voxel * emitter.shape.to_world().matrix3.determinant().abs().cbrt()
        }
        None => emitter.shape.width(),
    };
    shapes.zip(emitters).map(width).reduce(f32::max)
}

fn scales(
    keys: &SceneKeys,
    animation: &Animation,
    (domain, emitters): (&Domain, &[(Emitter, Rates)]),
    has_fire: bool,
) -> Result<Scales, Problem> {
    let first = animation.at_time(animation.time_of(animation.first_frame));
    let heat = if has_fire { keys.fire.heat.number(first)? } else { 0.0 };
    Ok(Scales::new(domain, emitters, keys.solver.rates(first)?, heat))
}
