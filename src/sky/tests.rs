use super::*;

/// Directions that cover the sphere evenly: a Fibonacci spiral.
fn all_around(count: u32) -> impl Iterator<Item = Vec3A> {
    (0..count).map(move |number| {
        let y = 1.0 - (2 * number + 1) as f32 / count as f32;
        let turn = (f64::from(number) * 0.618_033_988_749_895).fract() as f32;
        let level = Vec2::from_angle(TAU * turn) * (1.0 - y * y).sqrt();
        Vec3A::new(level.x, y, level.y)
    })
}

fn painted(size: UVec2, radiance: impl Fn(Vec3A) -> Vec3) -> SkyMap {
    let places = (0..size.y).flat_map(|y| (0..size.x).map(move |x| UVec2::new(x, y)));
    SkyMap::new(size, places.map(|it| radiance(direction_of(it.as_vec2() + 0.5, size))).collect())
}

fn sun_and_window() -> SkyMap {
    painted(UVec2::new(256, 128), |direction| {
        let sun = f32::from(direction.distance(Vec3A::new(0.6, 0.8, 0.0)) < 0.025);
        let window = f32::from(direction.z > 0.95);
        Vec3::new(0.2, 0.3, 0.6) * (1.0 + direction.y)
            + Vec3::new(900.0, 700.0, 500.0) * sun
            + Vec3::Y * 20.0 * window
    })
}

#[test]
fn the_centre_faces_minus_z_with_plus_x_to_its_right_and_up_on_top() {
    let texels = (0..32).map(|number| Vec3::new((number % 8) as f32, (number / 8) as f32, 0.0));
    let map = SkyMap::new(UVec2::new(8, 4), texels.collect());
    assert!(map.radiance(Vec3A::NEG_Z).abs_diff_eq(Vec3A::new(3.5, 1.5, 0.0), 1e-4));
    assert!(map.radiance(Vec3A::X).abs_diff_eq(Vec3A::new(5.5, 1.5, 0.0), 1e-4));
    assert_eq!([map.radiance(Vec3A::Y).y, map.radiance(Vec3A::NEG_Y).y], [0.0, 3.0]);
}

#[test]
fn the_dome_and_the_highlights_sum_to_the_sky() {
    const POINTS: u32 = 400_000;
    let map = sun_and_window();
    let tilted = |direction: Vec3A| 1.0 + 0.9 * direction.dot(Vec3A::new(0.6, 0.0, 0.8));
    let integral = |radiance: &dyn Fn(Vec3A) -> Vec3A| {
        let terms = all_around(POINTS).map(|it| (radiance(it) * tilted(it)).as_dvec3());
        terms.sum::<glam::DVec3>().as_vec3a() * (4.0 * PI / POINTS as f32)
    };
    let drawn = |highlight: &Highlight| {
        let points = (0..4096).map(|it| Vec2::new(it as f32 / 4096.0, (it as f32 * 0.618).fract()));
        let terms = points.map(|u| highlight.sample(&map, u)).map(|(to, tint)| tint * tilted(to));
        terms.sum::<Vec3A>() * (highlight.power() / 4096.0)
    };
    let (whole, bright) = (integral(&|it| map.radiance(it)), map.highlights.iter().map(drawn));
    let bright: Vec3A = bright.sum();
    for dome in [integral(&|it| map.dome(it)), integral(&|it| map.coarse_dome(it))] {
        assert!(
            ((dome + bright) / whole).abs_diff_eq(Vec3A::ONE, 0.005),
            "{dome} {bright} {whole}"
        );
    }
}

#[test]
fn a_sun_is_kept_apart_from_wider_highlights() {
    let sizes: Vec<_> = sun_and_window().highlights.iter().map(|it| it.angular_size).collect();
    assert!(sizes.len() == 2 && sizes[0] < 0.09 && sizes[1] > 0.5, "{sizes:?}");
    assert!(painted(UVec2::new(4, 2), |_| Vec3::ONE).highlights.is_empty());
    assert!(painted(UVec2::ONE, |_| Vec3::ZERO).highlights.is_empty());
}

#[test]
fn daylight_is_blue_above_brighter_near_the_sun_and_dark_at_night() {
    let sun = Vec3A::new(0.6, 0.8, 0.0);
    let noon = SkyMap::daylight(sun);
    let zenith = noon.radiance(Vec3A::Y);
    assert!(zenith.z > zenith.y && zenith.y > zenith.x, "{zenith}");
    assert!(noon.radiance(sun).y > 3.0 * noon.radiance(sun * Vec3A::new(-1.0, 1.0, 1.0)).y);
    // On a clear day, the sky gives level ground a tenth to two fifths of what the sun does.
    let lit = all_around(10_000).map(|it| noon.radiance(it).y * it.y.max(0.0));
    let share = lit.sum::<f32>() * 4.0 * PI / 10_000.0 / sun.y;
    assert!((0.1..0.4).contains(&share), "{share}");

    let glow = SkyMap::daylight(Vec3A::X).radiance(Vec3A::new(1.0, 0.03, 0.0).normalize());
    assert!(glow.x > glow.z, "{glow}");
    for toward_sun in [Vec3A::NEG_Y, Vec3A::new(0.95, -0.3, 0.0)] {
        let night = SkyMap::daylight(toward_sun);
        assert!(all_around(500).all(|it| (0.0..1e-5).contains(&brightness(night.radiance(it)))));
    }
}
