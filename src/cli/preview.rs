//! The values that `--preview` lowers. None is ever raised.

use crate::pipeline::Failure;
use crate::scene::Scene;
use crate::scene::look::Integrator;

/// About 43×64×43. Much coarser, and the smoke no longer billows where the final does.
const MOST_CELLS: f64 = 120_000.0;
/// A scene with detail has few cells already, and keeps its motion up to this many. It keeps as much of
/// its detail as gives no more voxels than this.
const MOST_VOXELS: f64 = 1_000_000.0;
/// Without a box, the same two limits are put on the cells across the widest emitter.
const CELLS_ACROSS_EMITTER: [f32; 2] = [8.0, 16.0];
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

/// The overrides of the simulation, if there is one.
pub(super) fn simulation(scene: &Scene) -> Vec<String> {
    let Some(domain) = scene.domain().filter(|_| scene.has_air()) else { return Vec::new() };
    if !domain.is_box() {
        let across = if scene.detail().is_some() {
            CELLS_ACROSS_EMITTER[1]
        } else {
            CELLS_ACROSS_EMITTER[0]
        };
        let detail = scene.detail().map(|_| "detail.scale=1".to_owned());
        let coarser = Some(scene.smoke_width() / across).filter(|size| *size > domain.cell_size);
        return coarser
            .map(|size| format!("domain.cell_size={size}"))
            .into_iter()
            .chain(detail)
            .collect();
    }
    let most = if scene.detail().is_some() { MOST_VOXELS } else { MOST_CELLS };
    let factor = (most / domain.cell_count() as f64).cbrt();
    let resolution = (f64::from(domain.extent().max_element()) * factor.min(1.0)).round();
    let scale = scene.detail().map(|detail| detail.scale.min(factor as u32).max(1));
    let detail = scale.map(|scale| format!("detail.scale={scale}"));
    let has_size = scene.document().get("domain").is_some_and(|it| it.get("cell_size").is_some());
    let by_resolution = has_size.then(|| "domain.cell_size=auto".to_owned());
    [format!("domain.resolution={resolution}")]
        .into_iter()
        .chain(by_resolution)
        .chain(detail)
        .collect()
}
