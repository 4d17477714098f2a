//! Each SIMD kernel against its plain twin, at every level that the processor has.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use glam::{Vec2, Vec3A, Vec4Swizzles};

use super::shadow::{self, Pyramid, StepGrowth};
use super::steps::{self, MarchInputs, Marched};
use super::{CacheLayout, scatter};
use crate::cancellation::Cancellation;
use crate::grid::Interpolation;
use crate::render::camera::Ray;
use crate::render::glow::seen;
use crate::render::lanes::{Floats, LANES, Rays, Vectors};
use crate::render::phase::{self, HenyeyGreenstein};
use crate::render::plain;
use crate::render::random::{self, Random, Seed, Strata};
use crate::render::tests::glow::glow;
use crate::render::tests::{Shot, grid, puff};
use crate::render::world::{Medium, World};
use crate::scene::look;

/// Rays in and around the puff, which do not fill their last packet. Some lie along an axis.
pub(in crate::render) fn rays() -> (Vec<(Ray, f32)>, Rays) {
    let mut random = Random::new(Seed::new(3), 0);
    let mut ray = |number: usize| {
        let (u, v) = (random.point(), random.point());
        let any = phase::turn(Vec3A::Y, 2.0 * v.x - 1.0, v.y);
        let direction = if number.is_multiple_of(5) { -Vec3A::AXES[number % 3] } else { any };
        (
            Ray { origin: Vec3A::from(u.xyz() - 0.5) * 1.2, direction },
            if u.w < 0.3 { v.z } else { f32::INFINITY },
        )
    };
    let list: Vec<_> = (0..403).map(&mut ray).collect();
    let mut packed = Rays::with_capacity(list.len());
    list.iter().for_each(|(ray, length)| packed.push(ray, *length));
    (list, packed)
}

/// The puff in a few voxels, in an awkward number, and in more than a level's worth, read in both ways.
fn for_each_world(check: impl Fn(&World)) {
    for (side, interpolation) in
        [(3, Interpolation::Linear), (13, Interpolation::Cubic), (40, Interpolation::Linear)]
    {
        let shot = Shot::puff().of(grid(side, puff)).with(|look| {
            (look.smoke.interpolation, look.smoke.extinction, look.settings.step) =
                (interpolation, Some(4.0), Some(0.3));
        });
        let medium =
            Medium::new(&shot.frame, &shot.look, &shot.stage(), &Cancellation::default()).unwrap();
        check(&World::new(&medium, &shot.look, &shot.stage(), &Cancellation::default()));
    }
}

#[test]
fn camera_packets_match_their_plain_twin() {
    let (list, packed) = rays();
    let jitters: Vec<_> =
        (0..packed.packets.len() * LANES).map(|ray| (ray % 7) as f32 / 7.0 + 0.01).collect();
    for_each_world(|world| {
        for level in crate::simd::levels() {
            let mut marched = Marched::default();
            dispatch!(level, simd => steps::march(simd, MarchInputs::new(world), &packed.packets, &jitters, &mut marched));
            let found = marched.lit[0]
                .iter()
                .zip(&marched.through)
                .map(|(lit, through)| lit.with_w(*through));
            for (((ray, length), &jitter), found) in list.iter().zip(&jitters).zip(found) {
                let through =
                    plain::march(&world.medium.density, ray, *length, [0.3, jitter], |_| ());
                assert!(
                    (found.w - through).abs() < 1e-4 && (found.x + through - 1.0).abs() < 1e-4,
                    "{found} against {through}"
                );
            }
        }
    });
}

#[test]
fn shadow_packets_match_their_plain_twin() {
    let (list, packed) = rays();
    for_each_world(|world| {
        let pyramid = Pyramid::new(&world.medium.density);
        // Even short steps agree closely. Growing ones agree on average.
        for (steps_per_doubling, worst, on_average) in
            [(f32::INFINITY, 0.003, 0.0005), (12.0, 0.05, 0.002)]
        {
            for level in crate::simd::levels() {
                let (growth, mut through) = (
                    StepGrowth { first_step: 0.05, steps_per_doubling, level_voxels: 8.0 },
                    vec![[0.0; LANES]; packed.packets.len()],
                );
                dispatch!(level, simd => shadow::transmit(simd, &pyramid, &packed.packets, growth, &mut through));
                let exact = list.iter().map(|(ray, length)| {
                    plain::march(&world.medium.density, ray, *length, [0.01, 0.5], |_| ())
                });
                let errors: Vec<_> =
                    exact.zip(through.as_flattened()).map(|(exact, found)| found - exact).collect();
                assert!(errors.iter().all(|error| error.abs() < worst), "{errors:?}");
                assert!((errors.iter().sum::<f32>() / errors.len() as f32).abs() < on_average);
            }
        }
    });
}

fn check_scattering<S: Simd>(simd: S) {
    let mut random = Random::new(Seed::new(4), 0);
    for _ in 0..1000 {
        let (u, v) = (random.point(), random.point());
        let (function, lanes) =
            (HenyeyGreenstein { g: 1.8 * u.x - 0.9 }, |value| Floats::splat(simd, value));
        let cos = function.cos_turn(u.y);
        assert!((scatter::cos_turn(function, lanes(u.y))[1] - cos).abs() < 1e-5);
        assert!((scatter::phase(function, lanes(cos))[2] / function.pdf(cos) - 1.0).abs() < 1e-4);
        let axis = phase::turn(Vec3A::X, 2.0 * v.x - 1.0, v.y);
        // The lanes count the turn from the opposite side.
        let turned =
            scatter::turn(Vectors::splat(simd, axis), lanes(cos), lanes(u.z)).store().get(3);
        assert!(turned.distance(phase::turn(axis, cos, u.z + 0.5)) < 1e-3);

        let (seed, member, number) = (random.seed(), (v.z * 5000.0) as u32, (v.w * 6.0) as u32);
        let [x, y] = random::strata_lanes(simd, [[seed.0; LANES], [member; LANES]], 2, [number, 6]);
        assert_eq!(Vec2::new(x[4], y[4]), Strata::new(seed.with(2), member, 6).point(number).xy());
    }
}

#[test]
fn scattering_and_strata_in_lanes_match_their_plain_twins() {
    for level in crate::simd::levels() {
        dispatch!(level, simd => check_scattering(simd));
    }
}

#[test]
fn halving_keeps_the_amount_of_smoke() {
    let shot = Shot::puff().of(grid(64, puff));
    let medium =
        Medium::new(&shot.frame, &shot.look, &shot.stage(), &Cancellation::default()).unwrap();
    let pyramid = Pyramid::new(&medium.density);
    let amount = |level: usize| {
        let density = pyramid.level(level);
        let entries = density.tree.bricks.iter().filter_map(|&index| density.tree.get(index));
        let voxels = entries.flat_map(|entry| {
            crate::grid::sparse::cube(8).map(move |voxel| density.voxel_of(entry, voxel))
        });
        voxels.map(f64::from).sum::<f64>() * density.voxel_volume()
    };
    assert!(pyramid.levels() > 2);
    assert!((1..pyramid.levels()).all(|level| (amount(level) / amount(0) - 1.0).abs() < 1e-4));
}

#[test]
fn a_cache_that_does_not_fit_is_coarsened_with_a_warning() {
    let shot = Shot::puff().of(grid(64, puff)).sized(128);
    let medium =
        Medium::new(&shot.frame, &shot.look, &shot.stage(), &Cancellation::default()).unwrap();
    let world = World::new(&medium, &shot.look, &shot.stage(), &Cancellation::default());
    let (roomy, tight) = (CacheLayout::new(&world), CacheLayout::within(&world, 3 << 20));
    assert!(roomy.warning().is_none() && tight.warning().unwrap().contains("light cache"));
    assert!(
        tight.lattice.cell > roomy.lattice.cell
            && tight.lattice.tree.bricks.len() * 9 * 9 * 9 * 16 < 3 << 20
    );
}

#[test]
fn glowing_packets_match_their_plain_twin() {
    let (list, packed) = rays();
    let jitters = vec![0.5; packed.packets.len() * LANES];
    let keys = look::Glow { color_grid: Some("tone".into()), range: Some([0.2, 1.5]), ..glow() };
    let mut shot = Shot::puff().with(|look| {
        (look.smoke.extinction, look.settings.step, look.smoke.glow) =
            (Some(4.0), Some(0.05), Some(keys));
    });
    // On other voxels than the smoke's, and reaching out of it.
    let heat = grid(13, |point| 2.0 - 6.0 * point.distance(glam::Vec3::splat(0.25)));
    shot.frame
        .scalars
        .extend([("heat".into(), heat), ("tone".into(), grid(9, |point| point.x + 0.5))]);
    let medium =
        Medium::new(&shot.frame, &shot.look, &shot.stage(), &Cancellation::default()).unwrap();
    let world = World::new(&medium, &shot.look, &shot.stage(), &Cancellation::default());
    let exact = list.iter().map(|(ray, length)| {
        seen::radiance(&world, world.glow.unwrap(), (ray, *length), 0.5, &mut Vec::new())
    });
    let exact: Vec<_> = exact.collect();
    assert!(exact.iter().filter(|it| it.x > 0.1).count() > 15);
    for level in crate::simd::levels() {
        let mut marched = Marched::default();
        dispatch!(level, simd => steps::march(simd, MarchInputs::for_glow(&world, world.glow.unwrap(), 1.0), &packed.packets, &jitters, &mut marched));
        for (found, exact) in marched.glow.iter().zip(&exact) {
            assert!(found.abs_diff_eq(*exact, 0.02 + 0.01 * exact.x), "{found} against {exact}");
        }
    }
}
