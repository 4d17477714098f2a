//! `slice`, on fields whose values are known.

use serde_json::Value;

use crate::support::Folder;

const BOX: &str =
    "[animation]\nframes = 2\n[domain]\nmin = [0, 0, 0]\nmax = [1, 1, 1]\nresolution = 16\n";

fn scene(more: &str) -> Folder {
    let folder = Folder::new();
    folder.write("a.toml", format!("{BOX}{more}"));
    folder
}

fn range(slice: &Value) -> [f64; 2] {
    [0, 1].map(|end| slice["range"][end].as_f64().unwrap())
}

/// The colour at shares of the way across and down a square cut.
fn color_at(folder: &Folder, file: &Value, [across, down]: [f64; 2]) -> [u8; 3] {
    let bytes = std::io::Cursor::new(folder.read(file.as_str().unwrap()));
    let mut reader = png::Decoder::new(bytes).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut pixels).unwrap().width as usize;
    let index = (52 + (640.0 * down) as usize) * width + 84 + (640.0 * across) as usize;
    pixels.as_chunks().0[index]
}

#[test]
fn cuts_are_spread_evenly_and_need_no_simulation_for_a_force() {
    let folder = scene("[[force.field]]\nexpression = '[0, $P[2] * $frame, 0]'");
    let outcome = folder.run("slice a.toml --field force --axis z --slices 3 --json").succeeds();
    assert!(!outcome.stderr.contains("simulated"));
    let json = outcome.json();
    assert_eq!(folder.list("renders/a")[..2], ["a.force.z1.0001.png", "a.force.z1.0002.png"]);
    assert_eq!(json["files"].as_array().unwrap().len(), 6);
    for (index, slice) in json["slices"].as_array().unwrap().iter().enumerate() {
        let (z, frame) = ((4.0 * (index % 3 + 1) as f64 + 0.5) / 16.0, (index / 3 + 1) as f64);
        assert_eq!((slice["position_m"].as_f64(), slice["unit"].as_str()), (Some(z), Some("m/s²")));
        assert!(range(slice).iter().all(|end| (end - z * frame).abs() < 1e-5), "{slice}");
    }
}

#[test]
fn a_picture_shows_a_collider_its_outline_and_its_shadow() {
    let folder = scene(
        "[[force.field]]\nexpression = [2, 0, 0]\nshadow.collider = { distance = 1, effect = 1 }\n\
         [[collider]]\nshape.box = { center = [0.5, 0.25, 0.5], size = [0.25, 0.5, 2] }",
    );
    let json = folder.json("slice a.toml --field force --at 0.5 --frames 1");
    assert_eq!(range(&json["slices"][0]), [0.0, 2.0]);
    let at = |place| color_at(&folder, &json["files"][0], place);
    let (full, none) = ([250, 226, 70], [16, 12, 48]);
    // These places lie between the arrows.
    assert_eq!([[0.125, 0.75], [0.875, 0.25], [0.875, 0.75]].map(at), [full, full, none]);
    assert_eq!([[0.5, 0.75], [0.375, 0.75]].map(at), [[110, 110, 116], [255, 90, 200]]);
    let on_an_arrow = at([2.5 / 24.0, 2.5 / 24.0]);
    assert!(on_an_arrow[2] > 120, "{on_an_arrow:?}");
}

#[test]
fn a_designed_rotation_has_its_known_vorticity_and_no_divergence() {
    let folder = scene(
        "[solver]\nvelocity = '3 * [0.5 - $P[1], $P[0] - 0.5, 0]'\n\
         [initial]\ndensity = 0.25\ntemperature = -2",
    );
    let found = |field: &str| {
        let line = format!(
            "slice a.toml --field {field} --frames 2 --slices 1 --set domain.open=-x,+x,-y,+y"
        );
        range(&folder.json(&line)["slices"][0])
    };
    assert!((found("vorticity")[1] - 6.0).abs() < 1e-3);
    assert!(found("divergence").iter().all(|end| end.abs() < 1e-3));
    assert!((found("velocity")[1] - 3.0 * 7.5 / 16.0 * 2f64.sqrt()).abs() < 1e-3);
    assert_eq!((found("density")[1], found("temperature")[0]), (0.25, -2.0));
}

#[test]
fn pressure_holds_up_a_uniform_force_in_a_closed_box() {
    let folder = scene("open = []\n[[force.field]]\nexpression = [0, -8, 0]");
    let [least, most] =
        range(&folder.json("slice a.toml --field pressure --axis x --frames 1")["slices"][0]);
    assert!((most - least - 8.0 * 15.0 / 16.0).abs() < 0.01, "{least} to {most}");
}

#[test]
fn a_wrong_request_is_refused_and_a_thin_domain_has_fewer_cuts() {
    let folder = scene("");
    folder.run("slice a.toml --field speed").exits(2).says("velocity");
    folder.run("slice a.toml --field force --slices 0").exits(2);
    folder.run("slice a.toml --field force --at 1.5").exits(2).says("z runs from 0 to 1");
    folder.run("slice a.toml --field force --range 2,1").exits(2).says("two numbers that rise");
    assert_eq!(folder.list("renders"), [""; 0]);
    let thin =
        folder.json("slice a.toml --field density --axis y --frames 1 --set domain.max.1=0.01");
    assert_eq!(thin["files"].as_array().unwrap().len(), 1);
}
