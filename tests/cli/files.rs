//! No command takes one file for another, or writes over someone's work.

use std::fs;

use crate::support::{Folder, TINY_PLUME};

/// The path of every file in a subfolder, at any depth.
fn files_under(folder: &Folder, name: &str) -> Vec<String> {
    if folder.path(name).is_file() {
        return vec![name.to_owned()];
    }
    let below = |child: &String| files_under(folder, &format!("{name}/{child}"));
    folder.list(name).iter().flat_map(below).collect()
}

#[test]
fn whatever_stands_at_the_name_of_any_file_that_a_command_writes_is_kept() {
    for line in [
        "run plume.toml --out out --set output.formats=exr,png,gif,html",
        "run plume.toml --out out --no-cache --set output.formats=gif",
        "compare plume.toml --out out --no-cache --frames 1-2",
        "slice plume.toml --out out --field density --frames 2",
        "farm plume.toml --out out --for slurm",
        "farm plume.toml --out out --for openjd",
        "man --out out",
        "render plume.0001.vdb --out out --force --save-scene out/s.toml \
         --set render={width=8,height=8}",
    ] {
        let folder = Folder::with_plume();
        let sparks = "[[particles]]\nname = 'sparks'\npoints = [[0.5, 0.5, 0.5]]";
        folder.write("plume.toml", format!("{TINY_PLUME}{sparks}"));
        folder.run("simulate plume.toml --cache . --frames 1").succeeds();
        folder.run(line).succeeds();
        let mut names = files_under(&folder, "out");
        // Without its manifest a cache disowns its frames, and is refused as another program's.
        names.retain(|name| !name.ends_with(".manifest"));
        assert!(!names.is_empty(), "{line}");
        names.iter().for_each(|name| folder.write(name, name));
        folder.run(line).succeeds().says(".kept");
        for name in names {
            let holds =
                |path: &str| fs::read(folder.path(path)).is_ok_and(|it| it == name.as_bytes());
            assert!(holds(&name) || holds(&format!("{name}.kept")), "`{line}` lost {name}");
        }
    }
}

#[test]
fn a_farm_script_is_kept_only_if_it_was_edited() {
    let folder = Folder::with_plume();
    let kept = || Vec::from_iter(folder.list("farm").into_iter().filter(|it| it.ends_with("kept")));
    for chunk in [1, 2] {
        folder.run(&format!("farm plume.toml --out . --for slurm --chunk {chunk}")).succeeds();
    }
    assert_eq!(kept(), [""; 0]);
    let edited = [folder.read("farm/render.sbatch"), b"# Mine.\n".to_vec()].concat();
    folder.write("farm/render.sbatch", &edited);
    folder.run("farm plume.toml --out . --for slurm").succeeds().says("was edited");
    assert_eq!(kept(), ["render.sbatch.kept"]);
    assert_eq!(folder.read("farm/render.sbatch.kept"), edited);
}

#[test]
fn rendering_a_scenes_cache_as_a_volume_leaves_its_pictures() {
    let folder = Folder::with_plume();
    folder.run("run plume.toml").succeeds();
    let render = "render renders/plume/cache/plume.####.vdb --set render={width=8,height=8}";
    folder.run(render).succeeds();
    assert_eq!(folder.green("renders/plume/volume/plume.0004.png").0, 8);
    for line in ["run plume.toml", render] {
        folder.run(line).succeeds().says("nothing to do");
    }
}

#[test]
fn a_file_that_exists_is_no_frame_pattern() {
    let folder = Folder::new();
    for stem in ["take2", "take#2", "Rock$Fall", "50%done"] {
        folder.write(&format!("{stem}.toml"), TINY_PLUME);
        folder.run(&format!("run {stem}.toml --frames 1")).succeeds();
        assert!(folder.path(format!("renders/{stem}/{stem}.0001.png")).exists(), "{stem}");
    }
    folder.write("cloud #2.vdb", folder.read("renders/take2/cache/take2.0001.vdb"));
    folder.run_with(&["render", "cloud #2.vdb", "--set", "render={width=8,height=8}"]).succeeds();
    assert!(folder.path("renders/cloud #2/cloud #2.0001.png").exists());
}

#[test]
fn a_scene_that_is_saved_from_a_preview_is_the_finals() {
    let folder = Folder::with_plume();
    folder.run("simulate plume.toml --cache . --frames 1").succeeds();
    let render = "render plume.0001.vdb --set render={width=400,height=4,samples=2}";
    folder.run(&format!("{render} --preview --save-scene preview.toml")).succeeds();
    folder.run(&format!("{render} --save-scene final.toml")).succeeds();
    assert!(folder.read("preview.toml") == folder.read("final.toml"));
}
