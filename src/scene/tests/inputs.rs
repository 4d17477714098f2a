//! Which changes to a scene make stored frames stale.

use super::*;

const DRESSED: &str = "density = '$thick'\n[variables]\nthick = 1\nbright = 1\n\
                       [light.sky]\nradiance = '$bright'\n[[collider]]\nshape.box.size = 0.1";

#[test]
fn a_change_stales_only_what_depends_on_it() {
    let before = plume(DRESSED, &[]);
    for (setting, simulation, look) in [
        ("animation.frames=200", false, false),
        ("output.formats=png", false, false),
        ("emitter.0.name=other", false, false),
        ("solver.buoyancy=1.50", false, false),
        ("smoke.albedo=0.9", false, false),
        ("domain.open=['+z', '-z', '+y', '+x', '-x']", false, false),
        ("solver.buoyancy=2", true, false),
        ("variables.thick=2", true, false),
        ("cache.precision=float", true, false),
        ("force.vortex.0={}", true, false),
        ("emitter.0.velocity=0", true, false),
        ("emitter.0.rotate=[0, '$time', 0]", true, false),
        ("variables.bright=2", false, true),
        ("ground={}", false, true),
        ("collider.0.visible=holdout", false, true),
        ("collider.0.albedo={ keys = [[0, 1]], ease = 'step' }", false, true),
        ("render.samples=5", false, true),
        ("collider.0.scale=2", true, true),
        ("animation.fps=30", true, true),
    ] {
        let after = plume(DRESSED, &[setting]);
        let changed = (
            after.simulation_inputs() != before.simulation_inputs(),
            after.look_inputs() != before.look_inputs(),
        );
        assert_eq!(changed, (simulation, look), "{setting}");
    }
}

#[test]
fn an_edition_is_only_its_defaults() {
    let inputs = |settings: &[&str]| plume("", settings).simulation_inputs();
    let second = [
        "solver.advection=reflection",
        "solver.interpolation=linear",
        "solver.conserve=true",
        "solver.vorticity=0",
        "solver.disturbance=auto",
        "detail.scale=3",
    ];
    let first = [
        "solver.advection=semi-lagrangian",
        "solver.interpolation=cubic",
        "solver.conserve=false",
        "solver.vorticity=2",
        "solver.disturbance=0",
        "detail.scale=1",
    ];
    assert_eq!(inputs(&["edition=1"]), inputs(&[]));
    assert_ne!(inputs(&["edition=2"]), inputs(&[]));
    assert_eq!(inputs(&["edition=2"]), inputs(&second));
    assert_eq!(inputs(&[&["edition=2"], &first[..]].concat()), inputs(&[]));
}

#[test]
fn any_two_keyed_values_differ() {
    let inputs = [
        "{ keys = [[0, 1], [1, 2]] }",
        "{ keys = [[0, 1], [1, 3]] }",
        "{ keys = [[0, 1], [2, 2]] }",
        "{ frames = [[0, 1], [1, 2]] }",
        "{ keys = [[0, 1], [1, 2]], ease = 'step' }",
    ]
    .map(|keys| plume(&format!("density = {keys}"), &[]).simulation_inputs());
    assert_eq!(inputs.iter().collect::<std::collections::BTreeSet<_>>().len(), inputs.len());
}

#[test]
fn components_that_are_eased_alike_keep_their_spelling() {
    let keys = "{ keys = [[0, 0], [1, 2]], ease = 'step' }";
    let inputs = plume(&format!("translate = [{keys}, {keys}, 0]"), &[]).simulation_inputs();
    assert_eq!(inputs["emitter.0.translate"], "[keys [[0, 0], [1, 2]], keys [[0, 0], [1, 2]], 0]");
    assert_eq!(inputs["emitter.0.translate.ease"], "step");
}

/// Stored frames carry these words, so a change to them would stale every user's cache.
#[test]
fn inputs_keep_their_spelling_from_release_to_release() {
    let inputs = plume(DRESSED, &[]).simulation_inputs();
    let lines: Vec<_> = inputs.iter().map(|(key, value)| format!("{key} = {value}")).collect();
    assert_eq!(
        lines,
        [
            "collider.0 = given",
            "collider.0.shape.box = given",
            "collider.0.shape.box.size = [0.1, 0.1, 0.1]",
            "domain = given",
            "domain.max = [1, 1.5, 1]",
            "domain.min = [0, 0, 0]",
            "emitter.0 = given",
            "emitter.0.density = \"$thick\" with $thick = [1, 1, 1]",
            "emitter.0.shape.sphere = given",
            "emitter.0.shape.sphere.center = [0.5, 0.2, 0.5]",
            "emitter.0.shape.sphere.radius = 0.1",
        ]
    );
}
