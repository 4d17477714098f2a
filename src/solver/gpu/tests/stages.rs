//! Each stage before the projection, against the CPU's.

use super::*;
use crate::scene::physics::{Emitter, Shadow};
use crate::solver::advection::{Flow, Transport, advect_velocity};
use crate::solver::sources::Emission;
use crate::solver::sources::ForceField;

#[test]
fn advection_matches_the_cpu() {
    if !has_adapter() {
        return;
    }
    for cells in sizes() {
        for transport in transports(0.03).chain(transports(0.35)) {
            let mut twins = Twins::new(cells, HALF_OPEN);
            twins.both(|fluid| advect_all(fluid, &transport));
            // MacCormack's limiter is a switch, which rounding may throw at its threshold.
            let one_in = if transport.is_corrected { 500 } else { EVERYWHERE };
            twins.assert_agree(ROUNDING, one_in, &format!("{transport:?}"));
        }
    }
}

#[test]
fn advection_past_solids_matches_the_cpu() {
    if !has_adapter() {
        return;
    }
    for cells in sizes() {
        for transport in transports(0.35) {
            let (mut twins, _) = Twins::with_colliders(cells, HALF_OPEN);
            twins.both(|fluid| advect_smoke(fluid, &transport));
            // So is the choice between two faces that a trace meets at almost the same time.
            twins.assert_agree(ROUNDING, 500, &format!("{transport:?}"));
        }
    }
}

#[test]
fn conservation_matches_the_cpu() {
    if !has_adapter() {
        return;
    }
    for cells in sizes() {
        for transport in [0.03, 0.35, 1.0].map(|dt| transports(dt).next().unwrap()) {
            let what = format!("{cells:?}, {transport:?}");
            let (mut twins, _) = Twins::with_colliders(cells, HALF_OPEN);
            let counts = twins.gpu.domain.extent();
            let [expected, found] = twins.both(|fluid| {
                fluid.carry(&BATCH_OF_TWO, &transport)?;
                fluid.follow_colliders(&BATCH_OF_TWO)?;
                let (nodes, budgets) = fluid.tally(&BATCH_OF_TWO, &transport)?;
                fluid.restore(&BATCH_OF_TWO, &random_shares(&nodes, counts))?;
                Ok(Vec::from_iter(budgets.iter().map(|it| in_box(&nodes, it, counts))))
            });
            // One trace that passes a solid's edge on its other side moves a sum by a part in 500.
            for (found, expected) in found.iter().zip(&expected) {
                assert_budgets_close(found, expected, 2e-3, &what);
            }
            twins.both(|fluid| fluid.accept(&BATCH_OF_TWO, &[1.0; 2]));
            twins.assert_agree(ROUNDING, 500, &what);
        }
    }
}

#[test]
fn reflection_matches_the_cpu() {
    if !has_adapter() {
        return;
    }
    for cells in sizes() {
        let (mut twins, _) = Twins::with_colliders(cells, HALF_OPEN);
        let transport = Transport { flow: Flow::Blended, ..transports(0.1).next().unwrap() };
        twins.both(|fluid| {
            fluid.blend_flow([1.0, 0.0])?;
            fluid.hold_boundaries()?;
            fluid.project(&PROJECTION)?;
            fluid.blend_flow([2.0, -1.0])?;
            fluid.push_by_pressure(PROJECTION.dt)?;
            advect_velocity(fluid, &transport)?;
            fluid.forget_pressure()
        });
        // Each solve may leave the tolerance in every cell of a row, and it acts twice.
        let longest = cells.into_iter().max().unwrap() as f32;
        twins.assert_agree(
            ROUNDING + 4.0 * longest * PROJECTION.tolerance,
            EVERYWHERE,
            "reflected",
        );
    }
}

#[test]
fn inflow_matches_the_cpu() {
    if !has_adapter() {
        return;
    }
    for cells in sizes() {
        for (open, dt) in [(HALF_OPEN, 0.03), ([[true; 2]; 3], 0.35)] {
            let mut twins = Twins::new(cells, open);
            let mut outside = OutsideAir::new(&twins.gpu.domain, Vec3::ZERO);
            let speeds = outside.sides.iter_mut().flat_map(|side| &mut side.velocity).flatten();
            speeds.zip(0u16..).for_each(|(speed, index)| *speed = f32::from(index).sin());
            let outside = Arc::new(outside);
            twins.both(|fluid| fluid.admit(&outside, dt));
            twins.assert_agree(ROUNDING, EVERYWHERE, &format!("{dt} s of inflow"));
        }
    }
}

/// A noisy, coloured jet that is on for a tenth of a second.
fn stamp(
    domain: &Domain,
    shape: &PlacedShape,
    [density, temperature, rate]: [&str; 3],
) -> (Arc<Stamp>, f32) {
    let emitter = Emitter {
        shape: shape.clone(),
        scalars: (SCALARS.into_iter())
            .zip([[density, rate], [temperature, "0"], ["0.2", "0"], ["0.5", "0"], ["0.9", "0"]])
            .map(|(channel, given)| (channel, given.map(field)))
            .collect(),
        velocity: Some(field("[1, 2 + $P[0], -3]")),
        expansion: field("0"),
        noise: field("0.5"),
        inherit: 0.0,
        seed: 1,
        start: 0.0,
        end: 1.0,
    };
    (Arc::new(Stamp::new(domain, &Emission::at_rest(emitter)).unwrap()), 0.1)
}

#[test]
fn emitters_match_the_cpu() {
    if !has_adapter() {
        return;
    }
    for cells in sizes() {
        let mut twins = Twins::new(cells, HALF_OPEN);
        let domain = twins.gpu.domain;
        let ball = PlacedShape::sphere(domain.max() * 0.4, 0.3 * domain.max().max_element());
        let stamps = [["0.8", "0.6", "2"], ["0", "-0.5", "-4"]]
            .map(|amounts| stamp(&domain, &ball, amounts));
        assert!(!stamps[0].0.cells.is_empty());
        // The second time, the stamps are on the device already.
        for stamps in [&stamps[..], &stamps[1..]] {
            twins.both(|fluid| fluid.emit(stamps));
            twins.assert_agree(ROUNDING, EVERYWHERE, "emitters");
        }
    }
}

#[test]
fn colliders_walls_and_viscosity_match_the_cpu() {
    if !has_adapter() {
        return;
    }
    for cells in sizes() {
        for (open, spread) in [(HALF_OPEN, 0.7), (CLOSED, 40.0), (HALF_OPEN, 1e15)] {
            let (mut twins, _) = Twins::with_colliders(cells, open);
            twins.both(|fluid| fluid.clear_solids());
            twins.both(|fluid| fluid.hold_boundaries());
            twins.assert_agree(ROUNDING, EVERYWHERE, "held");
            twins.both(|fluid| fluid.diffuse(spread));
            twins.assert_agree(ROUNDING, EVERYWHERE, &format!("spread {spread}"));
        }
    }
}

#[test]
fn buoyancy_and_confinement_match_the_cpu() {
    if !has_adapter() {
        return;
    }
    for cells in sizes() {
        for vorticity in [0.0, 3.0] {
            let mut twins = Twins::new(cells, HALF_OPEN);
            let forces = Forces { buoyancy: 1.5, weight: 0.7, vorticity, fields: Vec::new() };
            twins.both(|fluid| fluid.add_forces(&forces, 0.1));
            twins.assert_agree(ROUNDING, EVERYWHERE, "forces");
        }
    }
}

#[test]
fn force_fields_and_their_shadows_match_the_cpu() {
    if !has_adapter() {
        return;
    }
    let shadow = |distance: &str, effect: &str| {
        Some(Shadow { distance: field(distance), effect: field(effect) })
    };
    let force = |text: &str, collider_shadow, smoke_shadow| ForceField {
        acceleration: field(text),
        is_wind: false,
        collider_shadow,
        smoke_shadow,
    };
    let fields = vec![
        force("cross($V, [0, $time, 1]) * $density + $P * 0.1 * $temperature", None, None),
        force("[-3, 0, 0]", shadow("0.73", "1"), None),
        force(
            "[-2, 1.3, 0.7] + $V",
            shadow("0.9", "0.8"),
            shadow("0.33 + 0.01 * $P[1]", "0.4 * $time"),
        ),
    ];
    let forces = Forces { fields, ..Forces::default() };
    for cells in sizes() {
        let (mut twins, _) = Twins::with_colliders(cells, HALF_OPEN);
        // A ray ends a hundredth of a cell inside the dense smoke's bounds on the CPU, and inside
        // the domain on the GPU. Smoke in the far corner makes the two the same.
        let domain = twins.gpu.domain;
        let puff =
            [stamp(&domain, &PlacedShape::sphere(domain.max() - 0.05, 0.12), ["2", "0", "0"])];
        twins.both(|fluid| fluid.emit(&puff));
        twins.both(|fluid| fluid.clear_solids());
        twins.both(|fluid| fluid.add_forces(&forces, 0.1));
        // A ray that grazes a cell's edge may pass it on either side.
        twins.assert_agree(ROUNDING, 2000, "force fields");
    }
}

#[test]
fn a_designed_flow_matches_the_cpu() {
    if !has_adapter() {
        return;
    }
    let text = "curlnoise($P * 0.3) * 0.1 + [$P[1], $P[2], $P[0]] * 0.1 * sin($time)";
    for cells in sizes() {
        let mut twins = Twins::new(cells, HALF_OPEN);
        for time in [0.3, 0.7] {
            twins.both(|fluid| fluid.set_velocity(&field_at(text, time)));
            twins.assert_agree(ROUNDING, EVERYWHERE, "a designed flow");
        }
    }
}

#[test]
fn top_speeds_and_divergence_match_the_cpu() {
    if !has_adapter() {
        return;
    }
    for cells in sizes() {
        let (mut twins, _) = Twins::with_colliders(cells, HALF_OPEN);
        let [expected, found] = twins.both(|fluid| fluid.top_speeds());
        assert_eq!(found, expected, "{cells:?}");
        let [expected, found] = twins.both(|fluid| fluid.largest_divergence());
        assert!((found - expected).abs() < ROUNDING, "{found} is not {expected} at {cells:?}");
    }
}

#[test]
fn burning_agrees() {
    if !has_adapter() {
        return;
    }
    for cells in sizes() {
        let domain = domain(cells, HALF_OPEN);
        let mut twins = Twins {
            cpu: Cpu::new(
                domain,
                burning_fields(cells, 7).to_patches(&domain),
                crate::simd::level(),
            ),
            gpu: Gpu::new(domain, burning_fields(cells, 7)).unwrap(),
        };
        twins.both(|fluid| fluid.dilute_fuel(0.05));
        twins.assert_agree(ROUNDING, EVERYWHERE, "dilution");
        let [mut expected, found] = twins.both(|fluid| fluid.burn(&REACTION, true));
        expected.sort_by_key(|Span { run, .. }| (run.first.z, run.first.y, run.first.x));
        twins.assert_agree(ROUNDING, EVERYWHERE, "burning");
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.iter().zip(expected) {
            assert!(found.run == expected.run && (found.value - expected.value).abs() < ROUNDING);
        }
        let acceleration = field("[$fuel, $flame, $fuel * $temperature]");
        let force =
            ForceField { acceleration, is_wind: false, collider_shadow: None, smoke_shadow: None };
        let forces = Forces { fields: vec![force], ..Forces::default() };
        twins.both(|fluid| fluid.add_forces(&forces, 0.1));
        twins.assert_agree(ROUNDING, EVERYWHERE, "a force that reads the fire");
    }
}
