//! `solver.disturbance`: it turns the air at the smoke's edge, and adds no energy.

use super::*;

fn vortex(density: f32, rate: f32) -> Trial {
    let changes = [format!("initial.density={density}"), format!("solver.disturbance={rate}")];
    Trial::fault(
        "steady-vortex",
        &["solver.advection=reflection", "domain.resolution=24", &changes[0], &changes[1]],
    )
}

#[test]
fn it_adds_no_energy_at_any_rate() {
    for rate in [3.0, 100.0, 1e6] {
        let mut trial = vortex(0.1, rate);
        let start = trial.measures().kinetic_energy;
        for frame in 1..=48 {
            trial = trial.after(1);
            let energy = trial.measures().kinetic_energy;
            assert!(energy < 1.001 * start, "at {rate}: from {start} to {energy} in frame {frame}");
        }
    }
}

#[test]
fn it_turns_thin_smoke_and_neither_clear_air_nor_thick() {
    for (density, is_turned) in [(0.0, false), (0.1, true), (2.0, false)] {
        let [calm, disturbed] = [0.0, 5.0].map(|rate| vortex(density, rate).after(6).velocity());
        assert_eq!(calm != disturbed, is_turned, "at a density of {density}");
    }
}

#[test]
fn it_breaks_up_a_smooth_head() {
    let lopsidedness = |disturbance: &str| {
        let changes = ["edition=2", "domain.resolution=36", disturbance];
        let emitter = "emitter=[{ shape.sphere = { center = [0.5, 0.2, 0.5], radius = 0.12 } }]";
        let mut trial =
            Trial::fault("plume-runs-away", &[&changes[..], &[emitter]].concat()).after(48);
        let (width, density) = (trial.scene.domain().unwrap().cells()[0], trial.density());
        let mirrored = density.chunks(width).flat_map(|row| row.iter().rev());
        let unlike: f32 =
            density.iter().zip(mirrored).map(|(one, other)| (one.1 - other.1).abs()).sum();
        unlike / trial.smoke_where(|_| true)
    };
    let [without, with] = ["solver.disturbance=0", "solver.disturbance=auto"].map(lopsidedness);
    assert!(without < 0.05 && with > 0.3, "{without} without, and {with} with");
}
