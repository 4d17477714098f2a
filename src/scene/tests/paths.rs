//! Splines, aims, and what follows a thing by name.

use glam::Vec3;

use super::*;
use crate::scene::look::LightKind;

/// Thrown at (2, 5, 0) m/s, with keys at uneven times.
const THROWN: &str = "translate = { ease = 'spline', keys = [[0, [0, 0, 0]], [0.2, [0.4, 0.8, 0]], \
                      [0.8, [1.6, 0.8, 0]], [1, [2, 0, 0]]] }\n";
const CENTER: Vec3 = Vec3::new(0.5, 0.2, 0.5);

fn thrown(time: f32) -> Vec3 {
    CENTER + Vec3::new(2.0 * time, 5.0 * time * (1.0 - time), 0.0)
}

fn own_axis(scene: &Scene, time: f64, axis: Vec3) -> Vec3 {
    scene.physics_at(time).unwrap().emitters[0].shape.to_world().transform_vector3(axis)
}

#[test]
fn a_spline_through_a_parabolas_keys_is_that_parabola() {
    let scene = plume(THROWN, &[]);
    for time in (0..=24).map(|step| step as f32 / 20.0) {
        let found = scene.physics_at(time.into()).unwrap().emitters[0].shape.center();
        assert!(found.abs_diff_eq(thrown(time.min(1.0)), 1e-5), "{found} at {time}");
    }
}

#[test]
fn a_spline_that_overshoots_stays_in_its_range() {
    let scene = plume("noise = { ease = 'spline', keys = [[0, 0], [1, 1], [2, 1], [3, 0]] }", &[]);
    assert_eq!(scene.physics_at(1.5).unwrap().emitters[0].noise.constant(), Some(Vec3::ONE));
}

#[test]
fn an_aimed_thing_turns_along_its_path_and_stays_so_at_rest() {
    let scene = plume(&format!("{THROWN}aim = 'motion'"), &[]);
    for (time, rising) in
        [(-3.0, 5.0), (0.0, 5.0), (0.3, 2.0), (0.5, 0.0), (1.0, -5.0), (9.0, -5.0)]
    {
        let (found, expected) = (own_axis(&scene, time, Vec3::Y), Vec3::new(2.0, rising, 0.0));
        assert!(found.abs_diff_eq(expected.normalize(), 0.01), "{found} at {time}");
    }
    let upright = plume(&format!("{THROWN}aim = 'heading'"), &[]);
    assert!(own_axis(&upright, 0.1, Vec3::Z).abs_diff_eq(Vec3::X, 1e-5));
    assert!(own_axis(&upright, 0.1, Vec3::Y).abs_diff_eq(Vec3::Y, 1e-5));

    // `rotate` comes first, so it picks the axis that leads.
    let pointed = plume("aim = [0.5, 0.2, 9]\nrotate = [0, 0, 90]", &[]);
    assert!(own_axis(&pointed, 0.0, Vec3::X).abs_diff_eq(Vec3::Z, 1e-5));
    assert_eq!(own_axis(&plume("aim = 'motion'", &[]), 1.0, Vec3::Y), Vec3::Y);
    assert_says(&refusal("aim = 'moton'", &[]), "did you mean `motion`?");
}

#[test]
fn a_camera_and_lights_follow_and_face_a_thing_by_name() {
    let more = "[camera]\nfollow = 'chimney'\nposition = [0, 1, 4]\n\
                [[light.point]]\nfollow = 'chimney'\nposition = [1, 0, 0]\n\
                [[light.spot]]\nlook_at = 'chimney'\nposition = [0, 9, 0]";
    let look = plume(&format!("{THROWN}{more}"), &[]).look(12).unwrap();
    let (camera, is_near) = (look.camera.unwrap(), |a: Vec3, b| a.abs_diff_eq(b, 1e-5));
    assert!(is_near(camera.position, thrown(0.5) + Vec3::new(0.0, 1.0, 4.0)));
    assert!(is_near(camera.look_at, thrown(0.5)));
    let (LightKind::Lamp(point), LightKind::Lamp(spot)) =
        (&look.lights[0].kind, &look.lights[1].kind)
    else {
        panic!()
    };
    assert!(is_near(point.position, thrown(0.5) + Vec3::X));
    assert!(is_near(spot.position, Vec3::Y * 9.0));
    assert!(is_near(spot.spot.as_ref().unwrap().look_at, thrown(0.5)));
}

#[test]
fn a_picture_depends_on_the_thing_that_is_followed() {
    let inputs = |camera: &str, place: &str| {
        plume(&format!("translate = {place}\n[camera]\nposition = [0, 1, 4]\n{camera}"), &[])
            .look_inputs()
    };
    assert_eq!(inputs("", "[0, 0, 0]"), inputs("", "[0, 1, 0]"));
    for camera in ["follow = 'chimney'", "look_at = 'chimney'"] {
        assert_ne!(inputs(camera, "[0, 0, 0]"), inputs(camera, "[0, 1, 0]"));
    }
}

#[test]
fn a_name_that_nothing_has_is_refused_and_an_expression_stays_one() {
    for key in ["follow", "look_at"] {
        let message = refusal(&format!("[camera]\nposition = [0, 1, 4]\n{key} = 'chimny'"), &[]);
        assert_says(&message, "names no emitter or collider");
        assert_says(&message, "did you mean `chimney`?");
    }
    let more =
        "[camera]\nposition = [0, 1, 4]\nlook_at = 'chimney'\n[variables]\nchimney = [1, 2, 3]";
    let scene = plume(more, &[]);
    assert_eq!(scene.look(1).unwrap().camera.unwrap().look_at, Vec3::new(1.0, 2.0, 3.0));
    assert_says(&scene.warnings()[0], "read as an expression");
}
