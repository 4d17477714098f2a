//! The `"agx"` view and ACEScg, against OpenColorIO.

use std::process::Command;

use crate::support::{Folder, Outcome, outside};

/// A wide view of nothing but the sky.
const SCENE: &str = r#"
animation.frames = 1
domain = { min = [0, 0, 5], max = [1, 1, 6], resolution = 4 }
camera = { position = [0, 0, 0], look_at = [0, 0, -1], fov = 120 }
light.sky.image = "chart.exr"
render = { width = 128, height = 128 }
output.view = "agx"
"#;

#[test]
fn agx_and_acescg_are_those_of_opencolorio() {
    let Some(python) = outside("PLUMETRACE_PYTHON") else { return };
    let folder = Folder::new();
    folder.write("chart.toml", SCENE);
    // Fourteen stops from top to bottom, and from left to right greys, pale and pure colours.
    folder.write_sky("chart.exr", 256, |x, y| {
        let part = |axis: u32| [1.0, 0.4, 0.0][(x / 3 / 3_u32.pow(axis) % 3) as usize];
        [0, 1, 2].map(|axis| part(axis) * 0.18 * ((62.0 - y as f32) / 6.0).exp2())
    });
    folder.run("run chart.toml --out usual").succeeds();
    folder.run("run chart.toml --out aces --set output.color_space=acescg").succeeds();

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/compare_colors.py");
    let files = ["usual/chart.0001.exr", "aces/chart.0001.exr", "usual/chart.0001.png"];
    let output = Command::new(python).arg(script).args(files.map(|it| folder.path(it))).output();
    let errors = Outcome::from(output.unwrap()).succeeds().json();
    // The worst is the empty channel of a pure colour, where the sRGB curve is steepest.
    for (name, most) in
        [("acescg", 0.002), ("chromaticities", 0.002), ("agx_mean", 1.0), ("agx_worst", 30.0)]
    {
        assert!(errors[name].as_f64().unwrap() < most, "{errors}");
    }
}
