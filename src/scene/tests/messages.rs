//! What a user reads when a scene is wrong. The wording is part of the product.

use super::*;

/// The text above the carets.
fn underlined(message: &str) -> String {
    let lines: Vec<&str> = message.lines().collect();
    let row = lines.iter().position(|line| line.contains("| ") && line.ends_with('^')).unwrap();
    let marked = lines[row - 1].chars().zip(lines[row].chars()).filter(|(_, mark)| *mark == '^');
    marked.map(|(character, _)| character).collect()
}

#[test]
fn a_misspelt_key_is_shown_with_the_nearest_real_one() {
    let text = "[smoke]\nextinction = 40.0\nanisotrophy = 0.5\n";
    assert_eq!(
        Scene::parse("plume.toml", text).unwrap_err().to_string(),
        "\
error: unknown key `anisotrophy` in [smoke]
 --> plume.toml:3:1
  |
3 | anisotrophy = 0.5
  | ^^^^^^^^^^^
  |
  = help: did you mean `anisotropy`?
  = note: [smoke] takes `extinction`, `albedo`, `anisotropy`, `interpolation`, `smoothing`, `edge_fade` and `glow`"
    );
}

#[test]
fn a_wrong_override_is_shown_as_it_was_typed() {
    assert_eq!(
        refusal("", &["render.samples=8", "solver.interpolation=cubik"]),
        "\
error: `solver.interpolation` must be \"linear\" or \"cubic\", not \"cubik\"
 --> --set:1:22
  |
1 | solver.interpolation=cubik
  |                      ^^^^^
  |
  = help: did you mean `cubic`?"
    );
}

#[test]
fn each_mistake_in_a_file_is_underlined_and_explained() {
    for (more, fault, words) in [
        ("Density = 2", "Density", "capitals matter: did you mean `density`?"),
        ("[Solver]", "Solver", "did you mean `solver`?"),
        ("[[lights.quad]]", "lights", "did you mean `light`?"),
        ("density = -1", "-1", "must be a number from 0 to 1e9, not -1"),
        ("density = nan", "nan", "not nan"),
        ("temperature = 1e999", "1e999", "not inf"),
        ("density = true", "true", "an expression in quotes"),
        ("density = \"$P\"", "\"$P\"", "gives a vector"),
        ("velocity = [0, 1]", "[0, 1]", "three numbers in [ ], not a list of 2"),
        ("velocity = 2", "2", "three numbers"),
        ("color = [1, 1.5, 1]", "1.5", "from 0 to 1"),
        ("scale = [1, 0, 1]", "[1, 0, 1]", "must not be zero"),
        ("start = 2\nend = 1", "1", "before `start`"),
        ("shape.box = { size = 1 }", "{ size = 1 }", "is a second shape"),
        ("density = { keys = [[1, 0], [0.5, 1]] }", "0.5", "keys must rise"),
        ("density = { keys = [[0, 1]], ease = \"smoth\" }", "\"smoth\"", "`smooth`"),
        ("density = { keys = [] }", "[]", "pairs"),
        ("[[emitter]]\ndensity = 1", "[[emitter]]", "[emitter.1] needs `shape`"),
        ("[[emitter]]\nname = 'chimney'", "'chimney'", "is taken"),
        ("[collider]", "[collider]", "write [[collider]]"),
        ("[[ground]]", "[[ground]]", "write [ground]"),
        ("[animation]\nframes = 2.5", "2.5", "a whole number from 1 to 1e6"),
        ("[animation]\npreroll = 1e8", "1e8", "limit of 1000000 frames"),
        ("[solver]\nsteps_per_frame = 'Auto'", "'Auto'", "did you mean `auto`?"),
        ("[solver]\npressure_tolerance = 1e-7", "1e-7", "from 1e-5 to 1"),
        ("[smoke]\nalbedo = 1.1", "1.1", "from 0 to 1"),
        ("[smoke]\nshine = {}", "shine", "unknown key"),
        ("[[light.quad]]\nposition = [0, 2, 0]\nsize = [1, 0]", "0", "above zero"),
        ("[[light.sun]]\ndirection = [0, 0, 0]", "[0, 0, 0]", "must have a direction"),
        ("[light.sky]\nradiance = [1, -2, 1]", "-2", "from 0 to"),
        ("[camera]\nposition = [1, 2, 3]\nlook_at = [1,2,3]", "[1, 2, 3]", "same point"),
        ("[camera]\nfov = 20", "[camera]", "needs `position`"),
        ("[output]\nformats = ['png', 'jpg']", "'jpg'", "\"exr\", \"png\""),
        ("[cache]\ngrids = ['vel']", "['vel']", "must include \"density\""),
        ("[light.sky]\nmodel = 'daylight'", "'daylight'", "first sun"),
        ("[variables]\ntime = 1", "time", "built in"),
    ] {
        let message = refusal(more, &[]);
        assert_says(&message, words);
        assert_eq!(underlined(&message), fault, "{message}");
    }
}

#[test]
fn each_mistake_in_an_override_is_underlined_and_explained() {
    for (setting, fault, words) in [
        ("render.sampels=3", "sampels", "did you mean `samples`?"),
        ("render.samples", "render.samples", "KEY=VALUE"),
        ("render..samples=1", "render..samples=1", "KEY=VALUE"),
        ("emitter.2.density=1", "2", "no item 2 in a list of 1"),
        ("emitter.chimny.density=1", "chimny", "did you mean `chimney`?"),
        ("emitter.density=1", "density", "emitter.0.density"),
        ("emitter.0.density=2*$tme", "$tme", "time"),
        ("domain.max=[1,-1,1]", "[1,-1,1]", "y runs from 0 to -1"),
        ("domain.resolution=0", "0", "from 1 to 100000"),
        ("variables.gust=1", "gust", "no variable `gust`"),
    ] {
        let message = refusal("", &[setting]);
        assert_says(&message, words);
        assert_eq!(underlined(&message), fault, "{message}");
    }
    assert_says(&refusal("", &["emitter.0.velocity=0,1,0"]), "takes brackets: [0,1,0]");
}

#[test]
fn a_mistake_in_an_expression_points_at_its_column_however_it_is_quoted() {
    for typed in [
        r#""2 * nois($P)""#,
        "'2 * nois($P)'",
        r#""\u0032\t* # é \"\n nois($P)""#,
        "\"\"\"\n  a = 2; # é\n  a * \\\n     nois($P)\"\"\"",
        "'''\r\na = 2;\r\n\ta * nois($P)'''",
    ] {
        let message = refusal(&format!("density = {typed}"), &[]);
        assert_eq!(underlined(&message), "nois", "{message}");
        assert_says(&message, "`noise`");
    }
}

#[test]
fn a_value_that_is_one_per_frame_refuses_the_point() {
    for more in ["translate = '$P'", "[smoke]\nalbedo = '$P'"] {
        assert_eq!(underlined(&refusal(more, &[])), "$P");
    }
    assert_eq!(underlined(&refusal("density = '$V[0]'", &[])), "$V");
}

#[test]
fn a_decimal_comma_is_named_wherever_it_stands() {
    for more in [
        "density = 0,5",
        "density = '0,5'",
        "translate = [0,5, 0,2, 0,5]",
        "[animation]\nfps = 23,976",
        "[[collider]]\nshape.sphere = { radius = 0,1 }",
    ] {
        assert_says(&refusal(more, &[]), "decimal comma");
    }
    assert_says(&refusal("", &["animation.fps=23,976"]), "decimal comma");
    assert_says(&plume("translate = [0,1, 0]", &[]).warnings()[0], "decimals take a point");
}

#[test]
fn a_value_that_goes_wrong_later_is_refused_at_once_with_its_time() {
    let message = refusal("[light.sky]\nradiance = '1 - $time'", &[]);
    assert_says(&message, "`light.sky.radiance` must be from 0");
    assert_says(&message, "$frame = 25");
    let message = refusal("density = 'sqrt(2 - $time)'", &[]);
    assert_says(&message, "`emitter.0.density` (plume.toml:8) is not a number");
    assert_says(&message, "$time = 2.04");
}

#[test]
fn what_would_come_out_empty_gets_a_warning() {
    assert_eq!(plume("", &[]).warnings(), [""; 0]);
    let outside = plume("translate = [5, 0, 0]", &[]);
    assert_says(&outside.warnings()[0], "plume.toml:5: emitter `chimney` lies outside the domain");
    let crosses_between_frames = "translate = { frames = [[1, [-9, 0, 0]], [2, [9, 0, 0]]] }";
    assert_eq!(plume(crosses_between_frames, &[]).warnings(), [""; 0]);
    assert_says(&plume("start = 100", &[]).warnings()[0], "off in every frame");
    assert_says(&plume("", &["emitter=[]"]).warnings()[0], "no smoke");
}

#[test]
fn deep_nesting_is_refused() {
    let deep = 100_000;
    assert_says(&refusal(&format!("density = {}", "[".repeat(deep)), &[]), "error: ");
    assert_says(&refusal(&format!("{}a = 1", "a.".repeat(deep)), &[]), "error: ");
    assert_says(&refusal("", &[&format!("{}a=1", "a.".repeat(deep))]), "KEY=VALUE");
}
