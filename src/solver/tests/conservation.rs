//! Smoke that is neither made nor lost: beside moving colliders, and with `conserve`.

use super::*;

#[test]
fn a_paddle_cannot_thin_uniform_fog() {
    for changes in [&["edition=1"][..], &["solver.advection=maccormack"], &["edition=2"]] {
        let mut trial = Trial::fault("paddle-in-fog", changes);
        for frame in 1..=48 {
            trial = trial.after(1);
            let (density, solid) =
                (trial.values(Quantity::Scalar(Channel::Density)), trial.solid());
            let air = density.iter().zip(solid).filter(|(_, is_solid)| !is_solid);
            let thinnest = air.fold(f32::MAX, |thinnest, (density, _)| thinnest.min(*density));
            assert!(thinnest > 0.98, "{changes:?}: {thinnest} in frame {frame}");
        }
    }
}

#[test]
fn a_box_that_starts_suddenly_keeps_its_smoke() {
    for (edition, conserve) in [(1, false), (1, true), (2, false), (2, true)] {
        let changes = [format!("edition={edition}"), format!("solver.conserve={conserve}")];
        let mut trial = Trial::fault("moving-box", &changes.each_ref().map(String::as_str));
        let before = trial.measures().smoke_m3;
        for frame in 1..=12 {
            trial = trial.after(1);
            let center = Vec3::new(0.4 + frame as f32 / 12.0, 0.5, 0.5);
            let outside = trial.smoke_where(|at| (at - center).abs().max_element() > 0.2);
            assert_eq!(outside, 0.0, "{changes:?} in frame {frame}");
        }
        if conserve {
            assert_within(0.03, trial.measures().smoke_m3, before);
        }
    }
}

#[test]
fn a_sealed_box_keeps_its_smoke_and_heat_by_every_scheme() {
    for advection in ["semi-lagrangian", "maccormack", "reflection"] {
        for interpolation in ["linear", "cubic"] {
            let solver = format!(
                "solver={{ conserve = true, advection = '{advection}', interpolation = '{interpolation}' }}"
            );
            let mut trial = Trial::fault("sealed-smoke", &[&solver]);
            let before = trial.measures();
            let after = trial.after(240).measures();
            assert_within(0.01, after.smoke_m3, before.smoke_m3);
            assert_within(0.01, after.heat_m3.unwrap(), before.heat_m3.unwrap());
            let [least, most] = after.density_range;
            assert!(least >= 0.0 && most <= 1.0, "{solver}: from {least} to {most}");
        }
    }
}

#[test]
fn colours_are_kept_around_a_moving_collider_in_viscous_air() {
    let trial = Trial::in_unit_box(
        "domain.resolution = 28
         domain.open = []
         edition = 2
         detail.scale = 1
         solver.viscosity = 1e-3
         collider = [{ shape.sphere.radius = 0.1, translate = '[0.5 + 0.3 * sin(3 * $time), 0.6, 0.5]' }]
         emitter = [
             { shape.sphere = { center = [0.3, 0.25, 0.5], radius = 0.15 }, color = [1, 0.5, 0], end = 0.1 },
             { shape.sphere = { center = [0.7, 0.25, 0.5], radius = 0.15 }, color = [0, 0.5, 1], end = 0.1 },
         ]",
    );
    let totals = |trial: &mut Trial| {
        let fields = trial.simulation.state().unwrap().fields;
        ["density", "red", "green", "blue"].map(|name| {
            let (_, amounts) = fields.iter().find(|field| field.0 == name).unwrap();
            amounts.iter().map(|&amount| f64::from(amount)).sum::<f64>()
        })
    };
    let mut trial = trial.after(4);
    let before = totals(&mut trial);
    for (after, before) in totals(&mut trial.after(120)).into_iter().zip(before) {
        assert_within(0.01, after, before);
    }
}

#[test]
fn expansion_adds_the_smoke_that_fills_its_volume() {
    // The blast's cells stay at a density of 1, so the total grows by 3/s × their volume.
    for scheme in SCHEMES {
        let trial = Trial::in_unit_box(&format!(
            "domain.resolution = 32
             solver = {{ {scheme}, conserve = true, vorticity = 0 }}
             initial.density = 'clamp((0.29 - length($P - 0.5)) * 32, 0, 1)'
             emitter = [{{ shape.box = {{ center = [0.5, 0.5, 0.5], size = 0.25 }}, density = 0, temperature = 0, expansion = 3 }}]"
        ));
        let mut trial = trial.after(1);
        let before = trial.measures().smoke_m3;
        assert_within(0.01, trial.after(24).measures().smoke_m3 - before, 3.0 * 0.25f64.powi(3));
    }
}

#[test]
fn only_what_crosses_an_open_side_is_lost() {
    let trial = Trial::in_unit_box(
        "domain.resolution = 32
         solver = { conserve = true, velocity = '[0.5, 0, 0]' }
         initial.density = 'abs($P[0] - 0.5) < 0.25'",
    );
    let mut trial = trial.after(6);
    assert_within(1e-3, trial.measures().smoke_m3, 0.5);
    // By now the slab is half-way out.
    assert_within(0.02, trial.after(18).measures().smoke_m3, 0.25);
}

#[test]
fn one_cloud_does_not_pay_for_another() {
    // Long steps in the swirl at -x lose smoke. The cloud at +x is in still air.
    let mut trial = Trial::new(
        "domain = { min = [-1, -0.5, -0.25], max = [1, 0.5, 0.25], resolution = 64, open = [] }
         initial.density = 'length($P - [-0.5, 0.15, 0]) < 0.12 ? 1 : max(0, 1 - length($P - [0.7, 0, 0]) * 6)'
         [solver]
         conserve = true
         interpolation = 'linear'
         steps_per_frame = 1
         velocity = '40 * [-$P[1], $P[0] + 0.5, 0] * max(0, 0.4 - hypot($P[0] + 0.5, $P[1]))'",
    );
    let halves = |trial: &mut Trial| {
        [-1.0, 1.0].map(|side: f32| f64::from(trial.smoke_where(|at| at.x * side > 0.0)))
    };
    let before = halves(&mut trial);
    let after = halves(&mut trial.after(24));
    assert_within(0.01, after[0], before[0]);
    assert_eq!(after[1], before[1]);
}

#[test]
fn taking_smoke_out_leaves_no_more_specks_than_there_were() {
    // MacCormack's scheme makes smoke where a swirl draws it into sheets thinner than a cell.
    let [without, with] = [false, true].map(|conserve| {
        let changes =
            ["domain.resolution=56", "detail.scale=1", &format!("solver.conserve={conserve}")];
        let mut trial = Trial::load("scenes/leapfrog.toml", &changes).after(40);
        let [x, y, _] = trial.scene.domain().unwrap().cells();
        let density = &trial.values(Quantity::Scalar(Channel::Density));
        let is_speck = |&cell: &usize| {
            let beside = [1, x, x * y].into_iter().flat_map(|apart| [cell - apart, cell + apart]);
            density[cell] > 0.01 && beside.into_iter().all(|at| density[at] < 0.5 * density[cell])
        };
        (x * y..density.len() - x * y).filter(is_speck).count()
    });
    assert!(with <= without, "{with} specks against {without}");
}
