//! The values that `--preview` lowers. None is ever raised.

use crate::pipeline::Failure;
use crate::scene::Scene;
use crate::scene::look::Integrator;

/// About 43×64×43. Much coarser, and the smoke no longer billows where the final does.
const MOST_CELLS: f64 = 120_000.0;
const LONGEST_PICTURE_SIDE: f64 = 360.0;

/// The overrides of the picture, as for `--set`.
pub(super) fn picture(scene: &Scene) -> Result<Vec<String>, Failure> {
    let settings = scene.look(scene.animation().first_frame)?.settings;
    let shrink = (LONGEST_PICTURE_SIDE / f64::from(settings.width.max(settings.height))).min(1.0);
    let pixels = |side: u32| (f64::from(side) * shrink).round().max(1.0);
    let mut overrides = vec![
        format!("render.width={}", pixels(settings.width)),
        format!("render.height={}", pixels(settings.height)),
        "render.samples=1".to_owned(),
        "render.light_cache=true".to_owned(),
    ];
    if settings.integrator == Integrator::Path {
        // So few paths would show only noise, and the ray marcher converges to the same light.
        overrides.push("render.integrator=raymarch".to_owned());
        overrides.push(format!("render.max_bounces={}", settings.max_bounces));
    }
    Ok(overrides)
}

/// The override of the domain, if there is one.
pub(super) fn domain(scene: &Scene) -> Option<String> {
    let cells = scene.domain().filter(|_| scene.has_air())?.cells.map(|count| count as f64);
    let shrink = (MOST_CELLS / cells.iter().product::<f64>()).cbrt().min(1.0);
    let longest = cells.into_iter().fold(1.0, f64::max);
    Some(format!("domain.resolution={}", (longest * shrink).round()))
}
