//! Shapes against closed forms, and meshes against the spheres and boxes that they model.

mod deforming;

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use glam::Vec3;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::*;

type Triangles = Vec<[Vec3; 3]>;

const CELL: f32 = 0.05;

/// Spread evenly over a cube that reaches `reach` each way.
fn points(count: usize, reach: f32) -> impl Iterator<Item = Vec3> {
    let mut random = Pcg32::seed_from_u64(7);
    (0..count).map(move |_| Vec3::from([(); 3].map(|()| random.random_range(-reach..reach))))
}

fn quilt(rows: usize, columns: usize, at: impl Fn(f32, f32) -> Vec3) -> Triangles {
    let corner =
        |row: usize, column: usize| at(row as f32 / rows as f32, column as f32 / columns as f32);
    let patch = |(r, c)| {
        let [a, b, c, d] = [corner(r, c), corner(r + 1, c), corner(r + 1, c + 1), corner(r, c + 1)];
        [[a, b, c], [a, c, d]]
    };
    (0..rows)
        .flat_map(|row| (0..columns).map(move |column| (row, column)))
        .flat_map(patch)
        .collect()
}

/// Of radius 1.
fn ball() -> Triangles {
    quilt(32, 64, |down, round| {
        let (ring, height) = (down * PI).sin_cos();
        Vec3::new(ring * (round * TAU).cos(), height, ring * (round * TAU).sin())
    })
}

/// Of side 2, with two triangles for each side and the top last.
fn cube() -> Triangles {
    let side = |normal: Vec3| {
        let (across, along) = normal.any_orthonormal_pair();
        quilt(1, 1, |u, v| normal + across * (2.0 * u - 1.0) + along * (2.0 * v - 1.0))
    };
    [Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z, Vec3::NEG_Y, Vec3::Y]
        .into_iter()
        .flat_map(side)
        .collect()
}

fn mesh(triangles: &[[Vec3; 3]], interior: Interior, placement: Placement) -> PlacedShape {
    let mesh = Mesh::new(&Indexed::of_corners(triangles), interior, placement.scale.abs());
    let shape = PlacedShape::mesh(Arc::new(mesh), None).placed(placement);
    shape.prepare(CELL);
    shape
}

fn unmoved(triangles: &[[Vec3; 3]], interior: Interior) -> PlacedShape {
    mesh(triangles, interior, Placement::IDENTITY)
}

fn askew(scale: Vec3) -> Placement {
    Placement::new(Vec3::new(0.03, -0.02, 0.01), Vec3::new(20.0, 35.0, -50.0), scale)
}

/// Within a fifth of a cell near the surface, where it decides what is solid; a cell farther out.
#[track_caller]
fn assert_alike(shape: &PlacedShape, exact: &PlacedShape) {
    for point in points(30_000, 1.3) {
        let (found, expected) = (shape.signed_distance(point), exact.signed_distance(point));
        let tolerance =
            if expected.abs() < CELL { 0.2 * CELL } else { CELL + 0.3 * expected.abs() };
        assert!((found - expected).abs() < tolerance, "at {point}: {found}, not {expected}");
    }
}

#[test]
fn rotation_is_about_x_then_y_then_z_through_the_centre() {
    let placement = Placement::new(Vec3::X, Vec3::new(90.0, 90.0, 0.0), Vec3::splat(2.0));
    let shape = PlacedShape::cuboid(Vec3::Z * 5.0, Vec3::new(1.0, 2.0, 3.0)).placed(placement);
    assert_eq!(shape.center(), Vec3::new(1.0, 0.0, 5.0));
    // X turns +y into +z, and Y turns that into +x.
    let above = shape.to_world().transform_point3(Vec3::new(0.0, 1.0, 5.0));
    assert!(above.abs_diff_eq(Vec3::new(3.0, 0.0, 5.0), 1e-5), "{above}");
    let (min, max) = shape.bounds();
    assert!((max - min).abs_diff_eq(Vec3::new(4.0, 6.0, 2.0), 1e-5));
    assert_eq!((shape.volume(), shape.thickness()), (48.0, 2.0));
}

#[test]
fn a_flattened_sphere_gives_the_distance_to_its_nearest_point() {
    let scale = Vec3::new(1.0, 0.02, 0.5);
    let shape = PlacedShape::sphere(Vec3::ZERO, 1.0).placed(askew(scale));
    let to_world = shape.to_world();
    let on_axis = |own: Vec3| shape.signed_distance(to_world.transform_point3(own));
    assert!((on_axis(Vec3::ZERO) + 0.02).abs() < 1e-5);
    // A step along the normal from any point of a convex surface has that point nearest.
    for (direction, height) in points(500, 1.0).zip([0.001, 0.05, 2.0].into_iter().cycle()) {
        let own = direction.normalize();
        let normal = askew(scale).rotation * (own / scale).normalize();
        let found = shape.signed_distance(to_world.transform_point3(own) + normal * height);
        assert!((found - height).abs() < 1e-4, "{found}, not {height}");
    }
}

#[test]
fn rays_stop_on_the_surface_and_face_it() {
    let placement = askew(Vec3::new(0.9, -0.4, 0.6));
    let solids = [
        PlacedShape::sphere(Vec3::ZERO, 1.0).placed(placement),
        PlacedShape::cuboid(Vec3::ZERO, Vec3::splat(2.0)).placed(placement),
    ];
    let modelled = mesh(&cube(), Interior::Auto, placement);
    for (shape, exact) in
        [(&solids[0], &solids[0]), (&solids[1], &solids[1]), (&modelled, &solids[1])]
    {
        for origin in points(300, 2.0) {
            let direction = (Vec3::splat(0.1) - origin).normalize();
            let hit = shape.hit(origin, direction, 10.0).expect("it aims at a point inside");
            let point = origin + direction * hit.distance;
            assert!(exact.signed_distance(point).abs() < 1e-4);
            assert!(hit.normal.dot(direction) < 0.0);
            let is_outside = exact.signed_distance(origin) > 0.0;
            let outward = if is_outside { hit.normal } else { -hit.normal };
            assert!((exact.signed_distance(point + outward * 0.01) - 0.01).abs() < 1e-4);
            assert_eq!(shape.hit(origin, direction, 0.99 * hit.distance), None);
            assert_eq!(shape.hit(origin, -direction, 10.0).is_none(), is_outside);
        }
    }
}

const ROUNDS: [Round; 4] = [Round::Cylinder, Round::Cone, Round::Capsule, Round::Torus];

/// Of radius 0.5, and 1.6 high but for the torus, which is 0.4.
fn round(form: Round, placement: Placement) -> (PlacedShape, impl Fn(Vec3) -> bool) {
    let height = if form == Round::Torus { 0.4 } else { 1.6 };
    let to_own = placement.about(Vec3::ZERO).inverse();
    let contains = move |world| {
        let own = to_own.transform_point3(world);
        let (across, y) = (own.x.hypot(own.z), own.y);
        match form {
            Round::Cylinder => across < 0.5 && y.abs() < 0.8,
            Round::Cone => y > -0.8 && across < 0.5 * (0.8 - y) / 1.6,
            Round::Capsule => across.hypot((y.abs() - 0.3).max(0.0)) < 0.5,
            Round::Torus => (across - 0.5).hypot(y) < 0.2,
        }
    };
    (PlacedShape::round(form, Vec3::ZERO, 0.5, height).placed(placement), contains)
}

#[test]
fn round_solids_have_the_inside_and_the_volume_of_their_equations() {
    for form in ROUNDS {
        let (shape, contains) = round(form, askew(Vec3::new(1.0, -0.7, 0.6)));
        let mut inside = 0;
        for point in points(200_000, 0.8) {
            let distance = shape.signed_distance(point);
            assert!(distance.abs() < 1e-5 || (distance < 0.0) == contains(point), "{form:?}");
            inside += u32::from(contains(point));
        }
        let counted = inside as f32 / 200_000.0 * 1.6f32.powi(3);
        assert!((shape.volume() / counted - 1.0).abs() < 0.03, "{form:?}: {}", shape.volume());
    }
    let cone = PlacedShape::round(Round::Cone, Vec3::ZERO, 3.0, 4.0);
    for (point, distance) in [([0., 5., 0.], 3.0), ([0., -6., 6.], 5.0), ([4., 5., 0.], 5.0)] {
        assert!((cone.signed_distance(point.into()) - distance).abs() < 1e-5);
    }
}

#[test]
fn a_ray_stops_where_it_first_crosses_a_round_solid() {
    for (form, placement) in ROUNDS
        .into_iter()
        .flat_map(|it| [(it, askew(Vec3::new(1.0, -0.7, 0.6))), (it, Placement::IDENTITY)])
    {
        let ((shape, contains), mut hits) = (round(form, placement), 0);
        let aimed =
            points(300, 1.0).zip(points(600, 0.5).skip(300)).map(|(from, to)| (from, to - from));
        for (origin, way) in aimed.chain(points(100, 1.0).zip(Vec3::AXES.into_iter().cycle())) {
            let at = |distance: f32| origin + way.normalize() * distance;
            let hit = shape.hit(origin, way.normalize(), 4.0);
            let clear = hit.map_or(4.0, |hit| hit.distance - 1e-3);
            assert!(
                (0..400).all(|step| contains(at(clear * step as f32 / 400.0)) == contains(origin))
            );
            let Some(hit) = hit else { continue };
            assert!(shape.signed_distance(at(hit.distance)).abs() < 1e-4, "{form:?}");
            let height = shape.signed_distance(at(hit.distance) + hit.normal * 1e-3);
            assert!((height.abs() - 1e-3).abs() < 3e-4, "{form:?}: {height}");
            hits += 1;
        }
        assert!(hits > 80, "{form:?}: {hits}");
    }
}

#[test]
fn a_shape_between_two_moments_has_moved_and_turned_part_way() {
    let rod = PlacedShape::cuboid(Vec3::ZERO, Vec3::new(2.0, 0.1, 0.1));
    let later = rod.clone().placed(Placement::new(Vec3::Y * 4.0, Vec3::Z * 90.0, Vec3::ONE));
    let tip = rod.between(&later, 0.5).to_world().transform_point3(Vec3::X);
    assert!(tip.abs_diff_eq(Vec3::new(0.5f32.sqrt(), 2.0 + 0.5f32.sqrt(), 0.0), 1e-5));
}

#[test]
fn a_mesh_has_the_distances_and_volume_of_what_it_models() {
    let placement = askew(Vec3::new(1.0, 0.4, -0.7));
    let sphere = PlacedShape::sphere(Vec3::ZERO, 1.0).placed(placement);
    let cuboid = PlacedShape::cuboid(Vec3::ZERO, Vec3::splat(2.0)).placed(placement);
    for (triangles, exact) in [(ball(), sphere), (cube(), cuboid)] {
        let shape = mesh(&triangles, Interior::Auto, placement);
        assert_alike(&shape, &exact);
        assert!((shape.volume() / exact.volume() - 1.0).abs() < 0.02, "{}", shape.volume());
    }
}

#[test]
fn holes_and_flipped_faces_leave_a_body_solid() {
    let mut damaged = ball();
    damaged.retain(|[corner, ..]| corner.x < 0.95 && corner.y > -0.97);
    damaged.iter_mut().step_by(3).for_each(|triangle| triangle.swap(0, 1));
    let shape = unmoved(&damaged, Interior::Auto);
    assert!(points(2000, 0.5).all(|point| shape.signed_distance(point) < 0.0));
    assert!((shape.volume() / (4.0 / 3.0 * PI) - 1.0).abs() < 0.02);

    let exact = PlacedShape::cuboid(Vec3::ZERO, Vec3::splat(2.0));
    assert_alike(&unmoved(&cube()[..11], Interior::Auto), &exact);
}

#[test]
fn a_cup_is_a_sheet_unless_it_is_told_to_be_solid() {
    let in_cup = |interior| unmoved(&cube()[..10], interior).signed_distance(Vec3::ZERO);
    assert!((in_cup(Interior::Auto) - 1.0).abs() < CELL);
    assert!((in_cup(Interior::Solid) + 1.0).abs() < CELL);
    assert!((unmoved(&cube(), Interior::Hollow).signed_distance(Vec3::ZERO) - 1.0).abs() < CELL);
}

#[test]
fn walls_where_objects_overlap_are_inside() {
    let shifted = cube().into_iter().map(|corners| corners.map(|corner| corner + Vec3::splat(0.5)));
    let shape = unmoved(&cube().into_iter().chain(shifted).collect::<Vec<_>>(), Interior::Auto);
    for point in points(5000, 0.8) {
        assert!(shape.signed_distance(point) < -0.5 * CELL, "at {point}");
    }
}

/// This is what keeps smoke from leaking: the solver makes a cell solid within half a cell.
#[test]
fn of_two_cells_either_side_of_a_sheet_one_is_within_half_a_cell() {
    let folded = quilt(6, 1, |u, v| {
        Vec3::new(2.0 * u - 1.0, 0.4 * ((6.0 * u).round() % 2.0), 2.0 * v - 1.0)
    });
    let wavy = quilt(40, 40, |u, v| {
        Vec3::new(2.0 * u - 1.0, 0.2 * (9.0 * u).sin() * (7.0 * v).cos(), 2.0 * v - 1.0)
    });
    let shapes = [
        mesh(&folded, Interior::Auto, askew(Vec3::ONE)),
        mesh(&wavy, Interior::Auto, Placement::IDENTITY),
        mesh(&cube(), Interior::Hollow, askew(Vec3::splat(0.6))),
        mesh(&cube(), Interior::Auto, askew(Vec3::new(1.0, CELL / 8.0, 1.0))),
    ];
    for shape in shapes {
        let mut crossings = 0;
        for (point, axis) in points(150_000, 1.0).zip(Vec3::AXES.into_iter().cycle()) {
            if shape.hit(point, axis, CELL).is_some() {
                let nearer =
                    shape.signed_distance(point).min(shape.signed_distance(point + axis * CELL));
                assert!(nearer <= 0.505 * CELL, "{nearer} at {point}");
                crossings += 1;
            }
        }
        assert!(crossings > 500, "{crossings}");
    }
}

#[test]
fn a_flat_sheet_gives_exact_unsigned_distances() {
    let sheet = unmoved(&cube()[10..], Interior::Auto);
    for point in points(2000, 0.8) {
        let height = point.y / 4.0;
        assert!((sheet.signed_distance(point.with_y(1.0 + height)) - height.abs()).abs() < 0.002);
    }
    assert_eq!((sheet.volume(), sheet.thickness()), (0.0, 0.0));
}

#[test]
fn a_concave_face_is_cut_within_its_outline() {
    let outline = [[0, 0], [3, 0], [3, 3], [2, 3], [2, 1], [1, 1], [1, 3], [0, 3], [0, 2]];
    let mut corners = outline.map(|[x, z]| Vec3::new(x as f32, 5.0, z as f32)).to_vec();
    for _ in 0..corners.len() {
        corners.rotate_left(1);
        let mut polygons = Polygons::among(corners.clone());
        polygons.add(&Vec::from_iter(0..corners.len() as u32));
        let area: f32 =
            polygons.finish().faces.iter().map(|&face| holes::area(&corners, face)).sum();
        assert_eq!(area, 7.0);
    }
}
