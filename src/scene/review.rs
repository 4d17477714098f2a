//! Plays a scene through before any work, to find what would go wrong or come out empty.

use super::Format;
use super::loaded::Loaded;
use super::physics::{Domain, Emitter, Physics};
use super::reader::{Context, Node, Problem};
use super::tables::SIMULATION_TABLES;
use super::tables::domain::{MOST_CELLS_FROM_ORIGIN, too_far};
use crate::shape::Scan;

/// Longer shots are checked at this many frames, evenly spread, and the rest as they come.
const MOST_FRAMES_CHECKED: usize = 250;

pub(super) fn review(scene: &Loaded, root: &Node, context: &Context) -> Result<(), Problem> {
    let (first, last) = (scene.animation.first_frame, scene.animation.last_frame());
    let stride = (scene.animation.frames as usize).div_ceil(MOST_FRAMES_CHECKED);
    let frames: Vec<i32> = (first..last).step_by(stride).chain([last]).collect();
    for &frame in &frames {
        scene.look(scene.animation.at_frame(frame).in_outline())?;
    }
    let pictures = scene.keys.playback.pictures(&scene.animation);
    for nth in (0..pictures as i32)
        .step_by((pictures as usize).div_ceil(MOST_FRAMES_CHECKED))
        .filter(|_| scene.keys.playback.is_given())
    {
        scene.picture(scene.animation.at_frame(first + nth).in_outline(), true)?;
    }
    match &scene.domain {
        Some(domain) => review_physics(scene, domain, &frames, root, context)?,
        None => {
            for table in
                root.members().iter().filter(|table| SIMULATION_TABLES.contains(&&*table.name))
            {
                let message =
                    format!("`{}` does nothing, since a [volume] is not simulated", table.name);
                context.warn(&table.name_span, message);
            }
        }
    }
    for ((keys, _), volume) in scene.keys.volume.iter().zip(&scene.volumes) {
        let Some(finer) = volume.finer_smoke() else { continue };
        let message = format!(
            "this bake also has finer smoke, which is what Blender shows; it is in {}",
            finer.display()
        );
        context.warn(&keys.file.1.span, message);
    }
    let keys = &scene.keys;
    let shapes = keys.emitter.iter().map(|(keys, _)| &keys.shape);
    let shapes = shapes.chain(keys.collider.iter().map(|(keys, _)| &keys.shape));
    let shapes = shapes.chain(keys.particles.iter().filter_map(|(keys, _)| keys.shape.as_ref()));
    for (origin, message) in shapes.filter_map(|shape| shape.ends_early(&scene.animation)) {
        context.warn(&origin.span, message);
    }
    if let Some((camera, _)) = &scene.keys.camera
        && let Some((track, origin)) = &camera.file
        && let Some((start, end)) = track.frames_if_short(&scene.animation)
    {
        let message = format!(
            "the track has frames {start} to {end} and the scene {first} to {last}; \
             outside its frames the camera stands still"
        );
        context.warn(&origin.span, message);
    }
    if let Some(origin) = scene.keys.camera.as_ref().and_then(|(it, _)| it.idle_sensor_height()) {
        let message = "`sensor_height` does nothing, since no tracked file sets the lens";
        context.warn(&origin.span, message);
    }
    if let Some(origin) = scene.keys.light.sky.as_ref().and_then(|(it, _)| it.idle_rotation()) {
        context.warn(&origin.span, "`rotate` does nothing, since the sky has no `image`");
    }
    let (look, output) = (scene.look(scene.animation.at_frame(first).in_outline())?, &keys.output);
    if look.layers.shadow && !look.ground.as_ref().is_some_and(|ground| ground.shadow_catcher) {
        let message =
            "the layer \"shadow\" is 1 everywhere, since `ground.shadow_catcher` is not set";
        context.warn(&output.layers.1.span, message);
    }
    if scene.output.wants(Format::Atlas) && look.has_sky() && !look.transparent {
        let message = "the sky fills every tile of the atlas; set `output.transparent = true`";
        context.warn(&output.formats.1.span, message);
    }
    Ok(())
}

fn review_physics(
    scene: &Loaded,
    domain: &Domain,
    frames: &[i32],
    root: &Node,
    context: &Context,
) -> Result<(), Problem> {
    let (keys, animation) = (&scene.keys, &scene.animation);
    let (begin, finish) = (-animation.preroll, animation.time_of(animation.last_frame()));
    let mut given =
        root.get("initial").into_iter().flat_map(Node::members).filter(|key| key.name != "volume");
    let is_even = scene.initial.velocity.as_ref().is_some_and(|it| it.constant().is_some());
    if let Some(key) = given.find(|key| !domain.is_box() && (key.name != "velocity" || !is_even)) {
        let fault = format!(
            "`initial.{}` has no end, since it holds at every point, so it needs a box",
            key.name
        );
        return Err(Problem::new(key.name_span.clone(), fault).help(
            "give `domain.min` and `domain.max`, or use an [[emitter]] with an early `end`; without a \
             box, [initial] takes only a `volume`, and one `velocity` for all the air",
        ));
    }
    let mut is_ever_inside = vec![false; keys.emitter.len()];
    let mut is_ever_on = is_ever_inside.clone();
    let mut before = Vec::new();
    let mut times: Vec<f64> = frames.iter().map(|frame| animation.time_of(*frame)).collect();
    // An expression such as 1 / $time is sound if the solver never asks for that very instant.
    let physics_at = |time| scene.physics_at(animation.at_time(time).in_outline());
    times.splice(..0, physics_at(begin).is_ok().then_some(begin));
    for time in times {
        let physics = physics_at(time)?;
        refuse_vast_poses(scene, domain, &physics)?;
        let emitters = physics.emitters;
        for (index, emitter) in emitters.iter().enumerate() {
            is_ever_inside[index] |= passes_through(domain, emitter, before.get(index));
            let (min, max) = emitter.shape.bounds();
            let cells = f64::from(min.abs().max(max.abs()).max_element() / domain.cell_size);
            if !domain.is_box()
                && cells > MOST_CELLS_FROM_ORIGIN
                && (emitter.start..=emitter.end).contains(&time)
            {
                return Err(too_far(&keys.emitter[index].1, "smoke")
                    .note(format!("the cells are {} m", domain.cell_size)));
            }
            is_ever_on[index] |= emitter.start < finish && emitter.end > begin;
        }
        before = emitters;
    }
    for (index, (emitter, origin)) in keys.emitter.iter().enumerate() {
        let name = emitter.name.as_ref().map_or(index.to_string(), |name| format!("`{name}`"));
        if !is_ever_inside[index] && !domain.is_box() && !domain.open[1][0] {
            context.warn(&origin.span, format!("emitter {name} lies under the floor"));
        } else if !is_ever_inside[index] && domain.is_box() {
            let (min, max) = (domain.min(), domain.max());
            let message =
                format!("emitter {name} lies outside the domain, which runs from {min} to {max}");
            context.warn(&origin.span, message);
        } else if !is_ever_on[index] {
            context.warn(&origin.span, format!("emitter {name} is off in every frame"));
        }
    }
    if let Some((_, origin)) = &keys.domain
        && keys.emitter.is_empty()
        && keys.particles.is_empty()
        && keys.initial.density.is_none()
        && keys.initial.volume.is_none()
        && !scene.has_fire
    {
        context
            .warn(&origin.span, "with no emitter and no `initial.density`, there will be no smoke");
    }
    if let Some(force) =
        root.get("force").filter(|_| keys.solver.velocity.is_some() && keys.particles.is_empty())
    {
        context.warn(&force.span, "forces do nothing, since `solver.velocity` sets the flow");
    }
    Ok(())
}

/// A mesh that deforms is cut into cells whole, since its inside is found from all around it.
fn refuse_vast_poses(scene: &Loaded, domain: &Domain, physics: &Physics) -> Result<(), Problem> {
    let voxel = domain.cell_size / scene.keys.detail.scale as f32;
    let emitters = scene.keys.emitter.iter().zip(&physics.emitters);
    let emitters =
        emitters.map(|((keys, origin), placed)| (&keys.shape, origin, &placed.shape, voxel));
    let colliders = scene.keys.collider.iter().zip(&physics.colliders);
    let colliders =
        colliders.map(|((keys, origin), placed)| (&keys.shape, origin, placed, domain.cell_size));
    for (_, origin, placed, cell) in
        emitters.chain(colliders).filter(|it| it.0.deforms() && scene.keys.domain.is_some())
    {
        let (min, max) = placed.bounds();
        let (cells, most) = (Scan::cells((max - min) / cell), Scan::MOST_CELLS);
        if cells > most {
            let fault = format!(
                "deforms, and is {:.1} m across: {cells:.0} cells of {cell} m, over the limit of {most}",
                max - min
            );
            return Err(origin
                .problem(fault)
                .help("if its file is not in metres, set `scale`; or else use larger cells"));
        }
    }
    Ok(())
}

/// Whether an emitter may touch the domain on its way from where it was `before`.
fn passes_through(domain: &Domain, emitter: &Emitter, before: Option<&Emitter>) -> bool {
    let (now, then) = (emitter.shape.bounds(), before.unwrap_or(emitter).shape.bounds());
    now.0.min(then.0).cmple(domain.max()).all() && now.1.max(then.1).cmpge(domain.min()).all()
}
