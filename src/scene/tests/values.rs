//! What the solver and the renderer receive.

use glam::Vec3;

use super::*;
use crate::expr::Point;
use crate::scene::look::{Finish, LightKind};
use crate::scene::physics::{Emitter, ForceKind};

fn emitter(scene: &Scene, time: f64) -> Emitter {
    scene.physics_at(time).unwrap().emitters.remove(0)
}

fn density(scene: &Scene, time: f64) -> f32 {
    emitter(scene, time).scalars[&crate::channel::Channel::Density][0].constant().unwrap().x
}

#[test]
fn a_domain_and_an_emitter_are_a_whole_scene() {
    let scene = plume("", &[]);
    let domain = scene.domain().unwrap();
    assert_eq!(
        (domain.cells(), domain.open),
        ([64, 96, 64], [[true; 2], [false, true], [true; 2]])
    );
    assert_eq!(scene.frames(), (1..=72).collect::<Vec<_>>());
    assert_eq!(
        (scene.physics_at(0.0).unwrap().rates.buoyancy, scene.solver().steps_per_frame),
        (1.5, None)
    );
    let look = scene.look(1).unwrap();
    assert_eq!((look.camera, look.lights.len(), look.smoke.extinction), (None, 0, None));
    assert_eq!((look.settings.max_bounces, density(&scene, 0.0)), (1, 1.0));
    assert!(!scene.is_colored() && plume("color = [1, 0, 0]", &[]).is_colored());
    assert_eq!(plume("", &["render.integrator=path"]).look(1).unwrap().settings.max_bounces, 64);
}

#[test]
fn the_domain_rounds_to_whole_cells_and_keeps_one_at_least() {
    let scene = plume("", &["domain.max=[1, 0.26, 0.001]", "domain.resolution=10"]);
    assert_eq!(scene.domain().unwrap().cells(), [10, 3, 1]);
    let far = ["domain.min=[1e7, 0, 0]", "domain.max=[10000001, 1, 1]"];
    assert_says(&refusal("", &far), "cells from the origin");
}

#[test]
fn overrides_reach_items_by_place_or_name_and_the_last_wins() {
    assert_eq!(density(&plume("", &["emitter.0.density=2"]), 0.0), 2.0);
    assert_eq!(
        density(&plume("", &["emitter.0.density=2", "emitter.chimney.density = .5"]), 0.0),
        0.5
    );
    assert_eq!(density(&plume("", &["emitter.0.name=a.b", "emitter.a.b.density=3"]), 0.0), 3.0);
    let moved = plume("", &["emitter.0.shape.sphere.center.1=0.75"]);
    assert_eq!(emitter(&moved, 0.0).shape.center(), Vec3::new(0.5, 0.75, 0.5));
    let added = plume("", &["light.sun.0.direction=[0,-1,0]", "output.formats=[png,exr]"]);
    assert_eq!(added.look(1).unwrap().lights[0].name, "sun0");
    assert_eq!(added.output().formats, [crate::scene::Format::Exr, crate::scene::Format::Png]);
}

#[test]
fn keys_ease_between_their_values_and_hold_beyond_them() {
    for (ease, at_a_quarter) in [("linear", 3.0), ("smooth", 2.625), ("step", 2.0)] {
        let scene =
            plume(&format!("density = {{ keys = [[1, 2], [3, 6]], ease = '{ease}' }}"), &[]);
        let values = [0.0, 1.0, 1.5, 3.0, 9.0].map(|time| density(&scene, time));
        assert_eq!(values, [2.0, 2.0, at_a_quarter, 6.0, 6.0], "{ease}");
    }
}

#[test]
fn time_and_frame_follow_the_animation() {
    let timing = ["animation.first_frame=1001", "animation.fps=30", "animation.time_scale=0.5"];
    let time = plume("", &timing).animation().time_of(1030);
    assert_eq!(time, 0.5);
    assert_eq!(density(&plume("density = '$frame + $time'", &timing), time), 1030.5);
    let stepped = plume("density = { frames = [[1001, 0], [1030, 4]], ease = 'step' }", &timing);
    assert_eq!([time - 0.001, time].map(|time| density(&stepped, time)), [0.0, 4.0]);
}

#[test]
fn variables_reach_expressions_and_yield_to_overrides() {
    let more =
        "density = '$gust * $way[1]'\nstart = '$gust'\n[variables]\ngust = 2\nway = [0, 3, 0]";
    assert_eq!(density(&plume(more, &[]), 0.0), 6.0);
    let scene = plume(more, &["variables.gust=0.5"]);
    assert_eq!((density(&scene, 0.0), emitter(&scene, 0.0).start), (1.5, 0.5));
}

#[test]
fn each_component_of_a_vector_may_be_mapped_by_itself() {
    let more =
        "translate = [0, '$time / 4', { keys = [[0, 0], [4, 1]] }]\nvelocity = ['$P[1]', 2, 0]";
    let emitter = emitter(&plume(more, &[]), 1.0);
    assert_eq!(emitter.shape.center(), Vec3::new(0.5, 0.45, 0.75));
    assert_eq!(
        emitter.velocity.unwrap().at(&Point::at(Vec3::Y * 7.0)),
        Ok(Vec3::new(7.0, 2.0, 0.0))
    );
}

#[test]
fn a_field_is_held_in_range_but_its_faults_still_show() {
    let field = emitter(&plume("noise = '1 / $P[0]'", &[]), 1.0).noise;
    let at = |x: f32| field.at(&Point::at(Vec3::X * x)).map(|value| value.x);
    assert_eq!([-1.0, 4.0, 0.5].map(at), [Ok(0.0), Ok(0.25), Ok(1.0)]);
    let fault = at(0.0).unwrap_err().to_string();
    assert_says(
        &fault,
        "`emitter.0.noise` (plume.toml:8) is infinite at $P = [0, 0, 0] when $time = 1",
    );
    assert!(try_plume("density = 'voronoi($P * 4)'", &[]).is_ok());
}

#[test]
fn a_size_may_grow_from_nothing() {
    let scene = plume("", &["emitter.0.shape.sphere.radius={ keys = [[1, 0], [2, 0.5]] }"]);
    assert_eq!([0.0, 2.0].map(|time| emitter(&scene, time).shape.thickness()), [2e-6, 1.0]);
}

#[test]
fn a_force_has_its_own_space_targets_and_shadows() {
    let more = "[[force.wind]]\nvelocity = [1, 0, 0]\ntranslate = [0, 2, 0]\nrotate = [0, 90, 0]\n\
                applies_to = { air = 0.25 }\nshadow.smoke = { distance = '$time' }\n[[force.vortex]]";
    let [wind, vortex] = &plume(more, &[]).physics_at(0.5).unwrap().forces[..] else { panic!() };
    assert!(wind.to_world.transform_point3(Vec3::X).abs_diff_eq(Vec3::new(0.0, 2.0, -1.0), 1e-6));
    assert_eq!([wind, vortex].map(|force| force.on_air.constant().unwrap().x), [0.25, 1.0]);
    assert_eq!(wind.smoke_shadow.as_ref().unwrap().distance.constant(), Some(Vec3::splat(0.5)));
    assert!(wind.collider_shadow.is_none() && matches!(vortex.kind, ForceKind::Vortex { .. }));
}

#[test]
fn only_visible_colliders_reach_the_renderer() {
    let more = ["none", "holdout"]
        .map(|how| format!("[[collider]]\nshape.box.size = 1\nvisible = '{how}'\n"));
    let scene = plume(&more.concat(), &[]);
    assert_eq!(scene.physics_at(0.0).unwrap().colliders.len(), 2);
    let solids = scene.look(1).unwrap().solids;
    assert_eq!(
        solids.iter().map(|solid| solid.finish.clone()).collect::<Vec<_>>(),
        [Finish::Holdout]
    );
}

#[test]
fn a_focal_length_spans_the_sensor_across_the_pictures_width() {
    let more =
        "[camera]\nposition = [0, 0, 3]\nfocal_length = 9\n[render]\nwidth = 200\nheight = 100";
    let camera = plume(more, &[]).look(1).unwrap().camera.unwrap();
    assert_eq!((camera.fov_degrees, camera.look_at), (90.0, Vec3::new(0.5, 0.75, 0.5)));
}

#[test]
fn a_light_follows_the_frame() {
    let scene = plume("[[light.quad]]\nposition = [0, 3, 0]\nsize = [2, '$frame']", &[]);
    let LightKind::Quad(quad) = scene.look(5).unwrap().lights[0].kind else { panic!() };
    assert_eq!(quad.size, [2.0, 5.0]);
}
