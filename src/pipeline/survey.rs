//! Looks through a shot's volumes, for what must hold still from its first frame to its last.

use std::path::PathBuf;

use glam::Vec3;

use super::Failure;
use super::volume::{Contents, decode_as_stored, read};
use crate::cancellation::Cancellation;
use crate::format::vdb;
use crate::frame::GridSet;
use crate::render::{GlowScales, Stage, Survey};
use crate::scene::physics::Domain;
use crate::scene::{Scene, Volume};
use crate::solver::Rehearsal;

/// Frames of a sequence that are read. Every farm task reads them again.
const FRAMES_SURVEYED: usize = 12;
/// A grid is taken to reach this many times its typical value. Its very peak would be one voxel's.
const HIGHEST_OVER_TYPICAL: f64 = 1.5;
/// What other programs call the grid of their flames.
const FLAME_NAMES: [&str; 2] = ["flame", "flames"];

/// What the automatic camera, lights, extinction and glow are chosen for. It comes from the whole
/// animation, so a frame looks the same whichever others are rendered with it.
pub(crate) fn stage_of(scene: &Scene, cancellation: &Cancellation) -> Result<Stage, Failure> {
    let look = scene.look(scene.animation().first_frame)?;
    let glow = look.smoke.glow;
    let names =
        glow.as_ref().map(|glow| [&glow.grid, glow.color_grid.as_ref().unwrap_or(&glow.grid)]);
    let is_automatic = glow.as_ref().is_some_and(|glow| glow.is_automatic());
    let mut surveys = [Survey::EMPTY; 3];
    for volume in scene.volumes() {
        survey(scene, volume, names, &mut surveys, cancellation)?;
    }
    let [smoke, bright, tone] = surveys;
    let stage = match scene.domain() {
        Some(domain) if !domain.is_box() => {
            // Only the camera and the lights go by the bounds.
            let is_placed = look.camera.is_some() && !look.lights.is_empty();
            let bounds = if is_placed {
                Default::default()
            } else {
                smoke_bounds(scene, domain, cancellation)?
            };
            Stage::of_open_air(bounds, scene.smoke_width()).around(smoke)
        }
        Some(domain) => Stage::of_domain(domain.min(), domain.max()).around(smoke),
        None if smoke.typical().is_none() => Stage::of_volume(bright),
        None if is_automatic => Stage::of_soot(smoke),
        None => Stage::of_volume(smoke),
    };
    let Some([grid, color_grid]) = names.filter(|_| is_automatic) else { return Ok(stage) };
    let highest = |name: &str, survey: Survey| {
        let surveyed = survey.typical().map(|(value, _)| (HIGHEST_OVER_TYPICAL * value) as f32);
        scene.highest(name).or(surveyed).unwrap_or(1.0)
    };
    let simulated = scene.highest(grid).map(|_| scene.smoke_width());
    Ok(stage.around(bright).with_glow(GlowScales {
        highest: [highest(grid, bright), highest(color_grid, tone)],
        width: simulated.or(bright.typical().map(|(_, side)| side as f32)).unwrap_or(1.0),
    }))
}

fn smoke_bounds(
    scene: &Scene,
    domain: &Domain,
    cancellation: &Cancellation,
) -> Result<(Vec3, Vec3), Failure> {
    match scene.smoke_bounds().get() {
        Some(bounds) => Ok(*bounds),
        None => Ok(rehearse(scene, domain, cancellation)?.bounds),
    }
}

/// The scene remembers the bounds that it finds.
pub(super) fn rehearse(
    scene: &Scene,
    domain: &Domain,
    cancellation: &Cancellation,
) -> Result<Rehearsal, Failure> {
    let rehearsal = Rehearsal::of(scene, domain, cancellation);
    Failure::if_cancelled(cancellation)?;
    scene.smoke_bounds().get_or_init(|| rehearsal.bounds);
    Ok(rehearsal)
}

/// Some of a volume's files, evenly spread.
fn sample_of(scene: &Scene, volume: &Volume) -> Vec<PathBuf> {
    let mut paths: Vec<_> = scene.frames().into_iter().filter_map(|it| volume.path(it)).collect();
    paths.dedup();
    paths.retain(|path| path.exists());
    let count = paths.len().min(FRAMES_SURVEYED);
    (0..count).map(|place| paths[place * (paths.len() - 1) / (count - 1).max(1)].clone()).collect()
}

/// Adds to the surveys of the density and of the glow's two grids, as the files have them. Were
/// `density_scale` counted, the automatic extinction would undo it.
fn survey(
    scene: &Scene,
    volume: &Volume,
    glowing: Option<[&String; 2]>,
    surveys: &mut [Survey; 3],
    cancellation: &Cancellation,
) -> Result<(), Failure> {
    let wanted =
        GridSet { scalars: glowing.into_iter().flatten().cloned().collect(), velocity: false };
    let (paths, mut failures) = (sample_of(scene, volume), Vec::new());
    for path in &paths {
        Failure::if_cancelled(cancellation)?;
        match Contents::read(volume, path)
            .and_then(|it| decode_as_stored(volume, &wanted, path, it))
        {
            Ok((frame, _)) => {
                let scalars = glowing.into_iter().flatten().map(|name| frame.scalars.get(name));
                let grids = [Some(&frame.density)].into_iter().chain(scalars);
                for (survey, grid) in surveys.iter_mut().zip(grids) {
                    *survey = survey.merge(grid.map_or(Survey::EMPTY, Survey::of));
                }
            }
            Err(failure) => failures.push(failure),
        }
    }
    // One bad file fails when its own turn comes, and does not hold up the others.
    let is_all_bad = failures.len() == paths.len();
    failures.into_iter().next().filter(|_| is_all_bad).map_or(Ok(()), Err)
}

/// The name of a grid of flames that has anything in it, and the other float grids of its file.
/// A file that cannot be read is left for the render to report.
pub(crate) fn find_flames(scene: &Scene) -> Option<(String, Vec<String>)> {
    for path in scene.volumes().iter().flat_map(|volume| sample_of(scene, volume)) {
        let Some(bytes) = read(&path).ok() else { continue };
        let Ok(mut names) = vdb::float_grids(&bytes) else { continue };
        let Some(place) = names.iter().position(|name| FLAME_NAMES.contains(&name.as_str())) else {
            // Smoke alone, unless this is one of the empty files with which some sequences begin.
            if names.is_empty() { continue } else { return None }
        };
        let flames = names.remove(place);
        if vdb::is_positive_anywhere(&bytes, &flames).unwrap_or(false) {
            return Some((flames, names));
        }
    }
    None
}
