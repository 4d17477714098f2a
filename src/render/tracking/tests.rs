//! Tracking, in lanes and ray by ray, against a fine march.

use fearless_simd::dispatch;

use super::{Flights, Tracking, collision, lanes, transmittance};
use crate::cancellation::Cancellation;
use crate::grid::Interpolation;
use crate::render::march::tests::rays;
use crate::render::plain;
use crate::render::random::{Random, Seed};
use crate::render::tests::{Shot, grid, puff};
use crate::render::world::Medium;

const TRIALS: usize = 64;

/// Means of numbers from 0 to 1, each over [`TRIALS`], against their exact values.
#[track_caller]
fn assert_unbiased(means: impl Iterator<Item = f32>, exact: &[f32]) {
    let errors: Vec<_> = means.zip(exact).map(|(mean, exact)| mean - exact).collect();
    let deviation = 0.5 / (TRIALS as f32).sqrt();
    assert!(errors.len() == exact.len() && errors.iter().all(|it| it.abs() < 4.5 * deviation));
    let count = errors.len() as f32;
    assert!((errors.iter().sum::<f32>() / count).abs() < 2.0 * deviation / count.sqrt());
}

#[test]
fn tracking_in_lanes_and_its_plain_twin_are_unbiased() {
    // The last is thick enough for each cell to have a majorant of its own.
    for (side, interpolation, extinction) in [
        (13, Interpolation::Cubic, 4.0),
        (40, Interpolation::Linear, 4.0),
        (9, Interpolation::Linear, 20.0),
    ] {
        let shot = Shot::puff().of(grid(side, puff)).with(|look| {
            (look.smoke.interpolation, look.smoke.extinction) = (interpolation, Some(extinction));
        });
        let medium = Medium::new(&shot.frame, &shot.look, &shot.stage(), &Cancellation::default());
        let (density, list) = (&medium.unwrap().density, rays().0);
        let exact = |most: f32| -> Vec<_> {
            let marched = |(ray, length): &(_, f32)| {
                plain::march(density, ray, length.min(most), [0.01, 0.5], |_| ())
            };
            list.iter().map(marched).collect()
        };
        let (whole, within_reach, reach) = (exact(f32::INFINITY), exact(0.3), 0.3);
        let mut random = Random::new(Seed::new(5), 0);
        let trials = || list.iter().flat_map(|ray| [ray; TRIALS]);
        let check = |distances: Vec<f32>, throughs: Vec<f32>| {
            let each = distances.len() / list.len();
            let passing = |reach: f32| {
                let count = move |found: &[f32]| found.iter().filter(|&&it| it >= reach).count();
                distances.chunks(each).map(move |found| count(found) as f32 / each as f32)
            };
            assert_unbiased(passing(reach), &within_reach);
            assert_unbiased(passing(f32::INFINITY), &whole);
            let mean = |found: &[f32]| found.iter().sum::<f32>() / TRIALS as f32;
            assert_unbiased(throughs.chunks(TRIALS).map(mean), &whole);
        };

        let plainly = |(ray, length): &(_, f32)| {
            let distance = collision(density, ray, *length, random.uniform(), &mut random);
            let through = transmittance(density, ray, *length, random.uniform(), &mut random);
            (distance.unwrap_or(f32::INFINITY), through)
        };
        let (distances, throughs) = trials().map(plainly).unzip();
        check(distances, throughs);
        for level in crate::simd::levels() {
            let mut track = |tracking| {
                let mut flights = Flights::default();
                for (ray, length) in trials() {
                    flights.push(ray, *length, random.uniform(), random.seed());
                }
                dispatch!(level, simd => lanes::track(simd, &mut flights, density, tracking))
            };
            let throughs = track(Tracking::Transmittance);
            check(track(Tracking::Collisions(1)), throughs.clone());
            check(track(Tracking::Collisions(8)), throughs);
        }
    }
}
