//! The estimate of memory against the peak, and what happens under a limit.

use std::f32::consts::TAU;

use crate::support::{Folder, Outcome};

const TINY: &str = include_str!("../faults/files/tiny.toml");
const EMITTER: &str = include_str!("../faults/files/memory-emitter.toml");
const TRAIL: &str = include_str!("../faults/files/memory-trail.toml");
const BURST: &str = include_str!("../faults/files/memory-burst.toml");

fn folder_with(scene: &str) -> Folder {
    let folder = Folder::new();
    folder.write("shot.toml", scene);
    folder
}

/// With a ring of `2 * side * side` triangles as a collider.
fn folder_with_ring(side: u32) -> Folder {
    let corner = |around: u32, across: u32| {
        let [u, v] = [around, across].map(|step| TAU * (step % side) as f32 / side as f32);
        let radius = 0.3 + 0.1 * v.cos();
        [0.5 + radius * u.cos(), 0.8 + 0.1 * v.sin(), 0.5 + radius * u.sin()]
    };
    let mut stl = [&[0; 80][..], &(2 * side * side).to_le_bytes()].concat();
    for (i, j) in (0..side * side).map(|index| (index / side, index % side)) {
        for third in [corner(i + 1, j), corner(i, j + 1)] {
            let record = [[0.0; 3], corner(i, j), third, corner(i + 1, j + 1)];
            stl.extend(record.as_flattened().iter().flat_map(|part| part.to_le_bytes()));
            stl.extend([0; 2]);
        }
    }
    let folder = folder_with(&format!("{TINY}[[collider]]\nshape.mesh.file = 'ring.stl'"));
    folder.write("ring.stl", stl);
    folder
}

/// Each thread's stack counts against the limit, so their number is fixed.
fn limited(folder: &Folder, mib: u32, line: &str) -> Outcome {
    folder.shell(&format!("ulimit -d {}; plumetrace {line} --threads 2", mib * 1024))
}

#[track_caller]
fn assert_estimate_is_near_the_peak(folder: &Folder, flags: &str) {
    let figure = |command: &str, key: &str| {
        folder.json(&format!("{command} shot.toml --threads 2 {flags}"))[key].as_f64().unwrap()
    };
    let (estimate, peak) = (figure("check", "memory_mib"), figure("run", "peak_mib"));
    let ratio = estimate / peak;
    assert!(ratio.max(ratio.recip()) < 1.5, "{estimate} MiB were foreseen, and {peak} were used");
}

#[track_caller]
fn assert_refused_beforehand(folder: &Folder, mib: u32, words: &str) {
    for command in ["check", "run"] {
        let outcome = limited(folder, mib, &format!("{command} shot.toml --out refused"));
        outcome.exits(2).says(words).says("iB of memory, but `ulimit -d` allows");
    }
    assert!(!folder.path("refused").exists());
}

#[test]
fn an_emitter_that_fills_the_domain_is_counted() {
    let folder = folder_with(EMITTER);
    assert_refused_beforehand(&folder, 200, "emitters over");
    assert_estimate_is_near_the_peak(&folder, "");
}

#[test]
fn trails_take_memory_by_the_cell_and_not_by_the_particle() {
    let folder = folder_with(TRAIL);
    limited(&folder, 200, "run shot.toml --out limited").succeeds();
    assert_estimate_is_near_the_peak(&folder, "");
}

#[test]
fn a_burst_of_one_frame_in_a_thousand_is_counted() {
    let folder = folder_with(BURST);
    assert_refused_beforehand(&folder, 200, "a scene of 2083333 particles");
    assert_estimate_is_near_the_peak(&folder, "--frames 2-3");
}

#[test]
fn a_lifetime_that_varies_is_not_taken_to_be_endless() {
    let flags = "--set particles.s.rate=1e6 --set particles.s.lifetime=0.1+0.1*hash($id)";
    let estimate =
        folder_with(BURST).json(&format!("check shot.toml {flags}"))["memory_mib"].take();
    // 200,000 are alive at once, of 40 million that are born.
    assert!((30..50).contains(&estimate.as_u64().unwrap()), "{estimate}");
}

#[test]
fn a_meshs_triangles_are_counted_before_it_is_built() {
    let folder = folder_with_ring(400);
    assert_refused_beforehand(&folder, 64, "its 320000 triangles");
    assert_estimate_is_near_the_peak(&folder, "--frames 1");
}

#[test]
fn a_meshs_voxels_are_counted() {
    let folder = folder_with_ring(8);
    let sparks = "[[particles]]\nname = 's'\ncount = 1\nshape.mesh.file = 'ring.stl'";
    folder.write("shot.toml", format!("{TINY}{sparks}\nscale = [1, 4, 1]"));
    assert_refused_beforehand(&folder, 64, "these meshes");
    assert_estimate_is_near_the_peak(&folder, "--frames 1");
}

/// The limit is met in frame 3. With more memory, the same command goes on from within that frame.
#[track_caller]
fn assert_stops_with_a_checkpoint(scene: &str, mib: u32, words: &str) {
    let folder = folder_with(scene);
    let simulate = "simulate shot.toml --frames 3 --set solver.steps_per_frame=4";
    let outcome = limited(&folder, mib, &format!("{simulate} --cache stopped"));
    outcome.exits(1).says("frame 3").says(words).says("iB of memory, but `ulimit -d` allows");
    let resumed = folder.run(&format!("{simulate} --cache stopped"));
    resumed.succeeds().says("resuming from the checkpoint after step");
    folder.run(&format!("{simulate} --cache straight")).succeeds();
    folder.assert_same_files("stopped", "straight");
}

#[test]
fn a_burst_between_two_frames_stops_the_run_with_its_size_and_a_checkpoint() {
    let sparks = "[[particles]]\nname = 's'\nshape.box.size = 0.1\ntranslate = [0.5, 0.5, 0.5]\n\
                  rate = { frames = [[0, 0], [2.75, 7.680001e7], [3, 0]], ease = 'step' }";
    assert_stops_with_a_checkpoint(&format!("{TINY}{sparks}"), 64, "a step with 800000 particles");
}

#[test]
fn an_emitter_that_swells_between_two_frames_stops_the_run_with_a_checkpoint() {
    let size = "size = { frames = [[0, 0.1], [2.4, 3], [2.6, 0.1]], ease = 'step' }";
    let scene = EMITTER.replace("size = [1, 1.5, 1]", size).replace("frames = 2", "frames = 3");
    let scene = scene.replace("resolution = 128", "resolution = 80");
    assert_stops_with_a_checkpoint(&scene, 72, "a step with emitters over");
}

#[test]
fn detail_is_counted() {
    let scene = TINY.replace("resolution = 16", "resolution = 24");
    let folder = folder_with(&format!(
        "detail.scale = 8\ninitial = {{ density = 1, temperature = 1 }}\n{scene}"
    ));
    assert_refused_beforehand(&folder, 64, "voxels of detail");
    assert_estimate_is_near_the_peak(&folder, "--frames 2");
}

#[test]
fn detail_that_outgrows_its_estimate_stops_the_run_with_its_size() {
    let folder = folder_with(&format!("detail.scale = 8\ninitial.density = '$P[1] < 9'\n{TINY}"));
    let simulate = "simulate shot.toml --frames 1 --set domain.resolution=24";
    limited(&folder, 80, simulate).exits(1).says("voxels of detail").says("lower `detail.scale`");
}

#[test]
fn memory_that_no_estimate_foresees_ends_in_a_message_and_not_an_abort() {
    let folder = Folder::new();
    // Small files, each of 32 MiB once it is decoded.
    let mut bytes = Vec::new();
    let mut writer = png::Encoder::new(&mut bytes, 1024, 1024).write_header().unwrap();
    writer.write_image_data(&vec![0; 1024 * 1024]).and_then(|()| writer.finish()).unwrap();
    (1..=4).for_each(|number| folder.write(&format!("{number}.png"), &bytes));
    folder.write("shot.toml", "[[particles]]\nname = 's'\npoints = [[0, 0, 0]]\nsprite = '#.png'");
    limited(&folder, 48, "run shot.toml").exits(1).says("out of memory").says("more bytes");
}
