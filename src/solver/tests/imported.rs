//! Colliders and sources that come from files: clips, sequences, level sets and fog.

use std::f32::consts::{PI, TAU};
use std::fmt::Write;
use std::fs;

use glam::{DAffine3, DVec3};
use tempfile::TempDir;

use super::*;
use crate::format::gltf::tests::Builder;
use crate::format::vdb::{self, Precision};
use crate::frame::Frame;
use crate::grid::resample::place_in_brick;
use crate::grid::sparse::{Brick, SparseGrid, cuboid};
use crate::shape::Indexed;

const CELL: f32 = 1.0 / 32.0;
const BOX: &str = "domain = { min = [0, 0, 0], max = [1, 1, 1], resolution = 32 }\n";

struct Files(TempDir);

impl Files {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    /// For frames 0 to `last`, given each frame's number.
    fn objs(&self, name: &str, last: u32, mesh: impl Fn(u32) -> Indexed) {
        for frame in 0..=last {
            let (Indexed { vertices, faces, .. }, mut text) = (mesh(frame), String::new());
            vertices.iter().for_each(|it| writeln!(text, "v {} {} {}", it.x, it.y, it.z).unwrap());
            faces
                .iter()
                .for_each(|[a, b, c]| writeln!(text, "f {} {} {}", a + 1, b + 1, c + 1).unwrap());
            self.write(&format!("{name}.{frame:04}.obj"), text);
        }
    }

    fn trial(&self, text: &str) -> Trial {
        Trial::of(
            Scene::parse_at(&self.0.path().join("a.toml"), text, &[])
                .unwrap_or_else(|it| panic!("{it}")),
        )
    }
}

fn quilt(rows: u32, columns: u32, at: impl Fn(f32, f32) -> Vec3) -> Indexed {
    let corners = (0..=rows).flat_map(|row| (0..=columns).map(move |column| (row, column)));
    let vertices = corners
        .clone()
        .map(|(row, column)| at(row as f32 / rows as f32, column as f32 / columns as f32));
    let firsts = corners
        .filter(|it| it.0 < rows && it.1 < columns)
        .map(|(row, column)| row * (columns + 1) + column);
    let faces =
        firsts.flat_map(|a| [[a, a + 1, a + columns + 2], [a, a + columns + 2, a + columns + 1]]);
    Indexed::of_triangles(vertices.collect(), faces.collect())
}

fn ball(center: Vec3, radius: f32, rows: u32) -> Indexed {
    quilt(rows, 2 * rows, |down, round| {
        let (ring, height) = (down * PI).sin_cos();
        center + radius * Vec3::new(ring * (round * TAU).cos(), height, ring * (round * TAU).sin())
    })
}

/// Over the unit box.
fn grid<T: Copy + Default>(across: i32, value: impl Fn(Vec3) -> T) -> SparseGrid<T> {
    let to_world = DAffine3::from_scale(DVec3::splat(1.0 / f64::from(across)))
        * DAffine3::from_translation(DVec3::splat(0.5));
    let brick = |at: IVec3| {
        let place = |offset| {
            to_world.transform_point3((at * 8 + place_in_brick(offset)).as_dvec3()).as_vec3()
        };
        Brick {
            origin: at * 8,
            values: Box::new(std::array::from_fn(|offset| value(place(offset)))),
        }
    };
    SparseGrid::new(to_world, cuboid(IVec3::splat(across / 8)).map(brick).collect(), Vec::new())
}

fn level_set(center: Vec3, radius: f32) -> Vec<u8> {
    vdb::encode_level_set(grid(40, |at| at.distance(center) - radius))
}

fn centroid(cells: &[(Vec3, f32)]) -> Vec3 {
    cells.iter().map(|(at, value)| at * value).sum::<Vec3>()
        / cells.iter().map(|it| it.1).sum::<f32>()
}

#[test]
fn a_sphere_gives_the_same_flow_in_every_form_at_rest_and_moving() {
    const FRAMES: u32 = 10;
    for speed in [0.0, 0.9] {
        let (files, start, radius) = (Files::new(), Vec3::new(0.313, 0.504, 0.509), 0.17);
        let center = |frame: u32| start + Vec3::X * speed * frame as f32 / 24.0;
        files.objs("same", FRAMES, |frame| ball(center(frame), radius, 24));
        files.objs("remeshed", FRAMES, |frame| ball(center(frame), radius, 20 + frame));
        (0..=FRAMES)
            .for_each(|it| files.write(&format!("set.{it:04}.vdb"), level_set(center(it), radius)));
        let mut gltf = Builder::new();
        let node = gltf.object("ball", &ball(start, radius, 24));
        gltf.clip(
            "fly",
            (node, "translation"),
            "LINEAR",
            &[0.0, 1.0],
            &[0.0, 0.0, 0.0, speed, 0.0, 0.0],
        );
        files.write("ball.glb", gltf.glb());

        let run = |collider: &str| {
            let text = format!(
                "{BOX}animation.frames = {FRAMES}\nsolver = {{ vorticity = 0, buoyancy = 0, steps_per_frame = 1 }}
                initial = {{ velocity = [0, 0.6, 0], density = 'length($P - [0.4, 0.2, 0.5]) < 0.12' }}
                collider = [{{ {collider} }}]"
            );
            let mut trial = files
                .trial(&text.replace("resolution = 32", "resolution = 32, open = ['-y', '+y']"))
                .after(FRAMES);
            (trial.solid(), trial.velocity(), trial.density())
        };
        let carried = format!("translate = '[{speed} * $time, 0, 0]'");
        let (solid, flow, smoke) =
            run(&format!("shape.sphere = {{ center = {start}, radius = {radius} }}, {carried}"));
        let stirred: f32 = flow.iter().map(|(_, it)| (it - Vec3::Y * 0.6).length_squared()).sum();
        for collider in [
            "shape.mesh.file = 'ball.glb'",
            "shape.mesh.file = 'same.####.obj'",
            "shape.mesh.file = 'remeshed.####.obj'",
            "shape.volume.file = 'set.####.vdb'",
            &format!("shape.volume.file = 'set.0000.vdb', {carried}"),
        ] {
            let (own_solid, own_flow, own_smoke) = run(collider);
            for ((at, _), _) in
                flow.iter().zip(solid.iter().zip(&own_solid)).filter(|(_, (a, b))| a != b)
            {
                assert!(
                    (at.distance(center(FRAMES)) - radius - 0.5 * CELL).abs() < 0.15 * CELL,
                    "{collider}"
                );
            }
            let error: f32 =
                flow.iter().zip(&own_flow).map(|(a, b)| a.1.distance_squared(b.1)).sum();
            let (error, apart) =
                ((error / stirred).sqrt(), centroid(&smoke).distance(centroid(&own_smoke)) / CELL);
            eprintln!("{collider} at {speed} m/s: flow off by {error}, smoke by {apart} cells");
            assert!(error < 0.15 && apart < 0.2, "{collider}");
        }
    }
}

#[test]
fn a_swelling_ball_pushes_out_the_air_that_it_displaces() {
    let (files, radius) = (Files::new(), |frame: u32| 0.12 + 0.01 * frame as f32);
    files.objs("ball", 4, |frame| ball(Vec3::splat(0.5), radius(frame), 24));
    let open = BOX.replace(" }", ", open = ['-x', '+x', '-y', '+y', '-z', '+z'] }");
    let mut trial = files
        .trial(&format!(
            "{open}animation.frames = 4\ncollider = [{{ shape.mesh.file = 'ball.####.obj' }}]"
        ))
        .after(3);
    let around = trial
        .velocity()
        .into_iter()
        .map(|(at, flow)| (at - 0.5, flow))
        .filter(|it| (0.25..0.3).contains(&it.0.length()));
    let fluxes = Vec::from_iter(around.map(|(at, flow)| flow.dot(at) * at.length()));
    // r²u is the same at every distance. The wall lies between the surface and half a cell out.
    let [least, most] = [0.0, 0.5].map(|cells| (radius(3) + cells * CELL).powi(2) * 0.01 * 24.0);
    let flux = fluxes.iter().sum::<f32>() / fluxes.len() as f32;
    assert!((least..most).contains(&flux), "{flux} is not from {least} to {most}");
}

#[test]
fn a_turning_pose_moves_along_its_surface_and_does_not_swell() {
    let (files, mut gltf, (sine, cosine)) = (Files::new(), Builder::new(), 1.5f32.sin_cos());
    let node = gltf.object("ball", &ball(Vec3::ZERO, 0.3, 48));
    gltf.clip(
        "spin",
        (node, "rotation"),
        "LINEAR",
        &[0.0, 0.4],
        &[0.0, 0.0, 0.0, 1.0, 0.0, sine, 0.0, cosine],
    );
    files.write("ball.glb", gltf.glb());
    let collider = "collider = [{ shape.mesh.file = 'ball.glb', translate = [0.5, 0.5, 0.5] }]";
    let trial = files.trial(&format!("{BOX}solver.steps_per_frame = 1\n{collider}")).after(1);
    let obstacles = trial.simulation.obstacles();
    let surface = obstacles.bodies[0]
        .moving_runs()
        .map(|(run, velocity)| ((run.first.as_vec3() + 0.5) * CELL - 0.5, velocity));
    let surface = Vec::from_iter(surface.filter(|(at, _)| at.length() > 0.3));
    assert!(surface.len() > 400);
    for (at, velocity) in surface {
        // The chord of this step points outward by 0.35 m/s.
        assert!(
            velocity.abs_diff_eq(7.5 * Vec3::Y.cross(0.3 * at.normalize()), 0.02),
            "{velocity} at {at}"
        );
    }
}

#[test]
fn a_fast_waving_sheet_lets_no_smoke_through() {
    let files = Files::new();
    let across = |frame: u32, y: f32, z: f32| {
        0.5 + 0.3 * (2.0 * frame as f32 + 4.0 * y).sin() * (3.0 * z).cos()
    };
    for (name, remeshed, solver) in
        [("same", 0, "{}"), ("same", 0, "{ steps_per_frame = 1 }"), ("remeshed", 1, "{}")]
    {
        files.objs(name, 5, |frame| {
            // When the faces change, a free edge may draw in by as much as the sheet moves.
            quilt(52 + remeshed * frame, 52, |u, v| {
                let (y, z) = (2.4 * u - 0.7, 2.4 * v - 0.7);
                Vec3::new(across(frame, y, z), y, z)
            })
        });
        let mut trial = files.trial(&format!(
            "{BOX}animation.frames = 5\nsolver = {solver}\ncollider = [{{ shape.mesh.file = '{name}.####.obj' }}]
            initial.density = '$P[0] < 0.5 + 0.3 * sin(4 * $P[1]) * cos(3 * $P[2])'"
        ));
        for frame in 1..=5 {
            trial.simulation.advance().unwrap();
            assert_eq!(
                trial.smoke_where(|at| at.x > across(frame, at.y, at.z)),
                0.0,
                "{name} {solver} in {frame}"
            );
            assert!(trial.smoke_where(|_| true) > 2000.0);
        }
    }
}

#[test]
fn a_fast_deforming_emitter_leaves_an_even_trail() {
    let files = Files::new();
    files.objs("ball", 1, |frame| ball(Vec3::new(0.1 + 0.8 * frame as f32, 0.5, 0.5), 0.07, 12));
    let emitter = "shape.mesh.file = 'ball.####.obj', temperature = 0";
    let mut trial = files
        .trial(&format!(
            "{BOX}animation.frames = 1\nsolver.steps_per_frame = 1\nemitter = [{{ {emitter} }}]"
        ))
        .after(1);
    for slice in 6..28 {
        let smoke = trial.smoke_where(|at| (at.x / CELL) as i32 == slice) * CELL * CELL;
        assert_within(0.1, smoke.into(), (PI * 0.07 * 0.07).into());
    }
}

#[test]
fn air_and_particles_inherit_a_share_of_their_sources_motion() {
    let files = Files::new();
    files.objs("ball", 1, |frame| ball(Vec3::new(0.4 + 0.1 * frame as f32, 0.5, 0.5), 0.15, 12));
    for shape in [
        "shape.mesh.file = 'ball.####.obj'",
        "shape.sphere = { center = '[0.4 + 2.4 * $time, 0.5, 0.5]', radius = 0.15 }",
    ] {
        let mut trial = files.trial(&format!(
            "{BOX}animation.frames = 1\nsolver = {{ incompressible = false, buoyancy = 0, vorticity = 0, steps_per_frame = 1 }}
            emitter = [{{ {shape}, inherit = 0.5, velocity = [0, 0, 1] }}]
            particles = [{{ name = 'p', {shape}, inherit = 0.25, rate = 4800, motion = 'inertial', gravity = 0 }}]"
        )).after(1);
        for (_, flow) in
            trial.velocity().into_iter().filter(|(at, _)| at.distance(Vec3::splat(0.5)) < 0.09)
        {
            assert!(flow.abs_diff_eq(Vec3::new(1.2, 0.0, 1.0), 1e-3), "{shape}: {flow}");
        }
        let particles = trial.simulation.whole_frame().unwrap().particles.remove(0);
        assert!(particles.len() >= 199);
        for particle in particles.iter() {
            assert!(
                particle.velocity.abs_diff_eq(Vec3::X * 0.6, 1e-3),
                "{shape}: {}",
                particle.velocity
            );
            let center = Vec3::splat(0.5) - Vec3::X * 2.4 * particle.age;
            assert!(
                (particle.position - particle.velocity * particle.age).distance(center) < 0.151
            );
        }
    }
}

#[test]
fn a_particle_bounces_off_the_part_of_a_pose_that_hits_it() {
    let files = Files::new();
    // A flap that swings up about its edge, at 2.4 m/s where the particle waits.
    files.objs("flap", 2, |frame| quilt(2, 2, |u, v| Vec3::new(u, 0.2 * u * frame as f32, v)));
    let mut trial = files.trial(
        "animation.frames = 1\ncollider = [{ shape.mesh.file = 'flap.####.obj' }]
        particles = [{ name = 'p', points = [[0.5, 0.05, 0.3]], motion = 'inertial', gravity = 0, bounce = 1, friction = 0 }]",
    ).after(1);
    let (particle, normal) = (
        trial.simulation.whole_frame().unwrap().particles[0][0],
        Vec3::new(-0.2, 1.0, 0.0).normalize(),
    );
    assert!(
        particle.velocity.abs_diff_eq(2.0 * 2.4 * normal.y * normal, 1e-3),
        "{}",
        particle.velocity
    );
    assert!(particle.position.dot(normal) > 0.0);
}

fn write_fog(files: &Files, name: &str, amount: f32) {
    let puff = |at: Vec3| (1.0 - at.distance_squared(Vec3::splat(0.5)) / 0.09).max(0.0);
    let frame = Frame {
        scalars: [("temperature".to_owned(), grid(64, |at| -2.0 * puff(at)))].into(),
        velocity: Some(grid(64, |at| Vec3::X * (at.y - 0.4) * f32::from(puff(at) > 0.0))),
        ..Frame::of(grid(64, |at| amount * puff(at)))
    };
    files.write(name, vdb::encode(&frame, Precision::Float, ""));
}

#[test]
fn fog_gives_its_own_values_turned_and_scaled() {
    let files = Files::new();
    write_fog(&files, "fog.0001.vdb", 3.0);
    write_fog(&files, "fog.0002.vdb", 5.0);
    let turned = "rotate = [0, 90, 0], translate = [0, 0, 1]";
    for (source, amount, cold) in [
        (
            format!("emitter = [{{ shape.volume.file = 'fog.0001.vdb', {turned}, density = 2 }}]"),
            6.0,
            -2.0,
        ),
        (
            format!(
                "emitter = [{{ shape.volume = {{ file = 'fog.####.vdb', frame_offset = -1 }}, {turned} }}]"
            ),
            5.0,
            -2.0,
        ),
        (
            format!(
                "initial.volume = {{ file = 'fog.0001.vdb', {turned}, temperature_scale = 0.5 }}"
            ),
            3.0,
            -1.0,
        ),
    ] {
        let solver =
            "solver = { incompressible = false, buoyancy = 0, vorticity = 0, steps_per_frame = 1 }";
        let frames = u32::from(source.starts_with("emitter"));
        let mut trial = files.trial(&format!("{BOX}{solver}\n{source}")).after(frames);
        let heat = trial.values(Quantity::Scalar(Channel::Temperature));
        for (((at, density), heat), (_, flow)) in
            trial.density().into_iter().zip(heat).zip(trial.velocity())
        {
            let puff = 1.0 - at.distance_squared(Vec3::splat(0.5)) / 0.09;
            if puff > 0.4 {
                assert!(
                    (density / amount - puff).abs() < 0.005 && (heat / cold - puff).abs() < 0.005,
                    "{source}"
                );
                assert!(
                    flow.abs_diff_eq(Vec3::NEG_Z * (at.y - 0.4), 1e-3),
                    "{source}: {flow} at {at}"
                );
            }
        }
        // The integral of the puff is 8πr³/15.
        assert_within(0.005, trial.measures().smoke_m3, (amount * 8.0 * PI * 0.027 / 15.0).into());
    }
}

#[test]
fn one_simulation_seeds_another_with_or_without_a_box() {
    let (files, source) = (
        Files::new(),
        "emitter = [{ shape.sphere = { center = [0.5, 0.2, 0.5], radius = 0.1 }, end = 0.5 }]",
    );
    for air in [
        format!("{BOX}solver.vorticity = 0"),
        "edition = 2\ndomain.cell_size = 0.03125\nsolver.disturbance = 0".into(),
    ] {
        let mut first = files.trial(&format!("{air}\n{source}")).after(14);
        files.write(
            "seed.vdb",
            vdb::encode(&first.simulation.whole_frame().unwrap(), Precision::Half, ""),
        );
        let (mut second, seeded) =
            (files.trial(&format!("{air}\ninitial.volume.file = 'seed.vdb'")), first.measures());
        assert_within(0.02, second.measures().smoke_m3, seeded.smoke_m3);
        let start = centroid(&first.density());
        let [went_on, was_seeded] =
            [first, second].map(|trial| centroid(&trial.after(8).density()));
        assert!(
            went_on.distance(start) > 3.0 * CELL && went_on.distance(was_seeded) < 0.5 * CELL,
            "{went_on} {was_seeded}"
        );
    }
}

#[test]
fn deforming_things_give_the_same_bits_on_any_threads_and_after_resuming() {
    let files = Files::new();
    files
        .objs("ball", 3, |frame| ball(Vec3::X * 0.11 * (frame * frame) as f32, 0.1, 8 + frame / 2));
    write_fog(&files, "fog.0001.vdb", 3.0);
    write_fog(&files, "fog.0002.vdb", 5.0);
    let text = "edition = 2\ndomain.cell_size = 0.06\ndetail.scale = 2\nanimation.frames = 3
        collider = [{ shape.mesh.file = 'ball.####.obj', translate = [0, 0.3, 0.3] }]
        emitter = [{ shape.mesh.file = 'ball.####.obj', inherit = 0.5 }, { shape.volume.file = 'fog.####.vdb' }]
        particles = [{ name = 'p', shape.mesh.file = 'ball.####.obj', rate = 500, motion = 'inertial', velocity = [0, 5, 5] }]";
    let run = |threads: usize, resumes: bool| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let mut simulation = files.trial(text).simulation;
            while simulation.frames_done() < 3 {
                simulation.step().unwrap();
                if resumes {
                    let scene = Scene::parse_at(&files.0.path().join("a.toml"), text, &[]).unwrap();
                    simulation =
                        Simulation::resume(&scene, BackendKind::Cpu, simulation.state().unwrap())
                            .unwrap();
                }
            }
            let fields = simulation.state().unwrap().fields.into_iter();
            Vec::from_iter(
                fields.map(|(name, values)| {
                    (name, Vec::from_iter(values.iter().map(|it| it.to_bits())))
                }),
            )
        })
    };
    let plain = run(1, false);
    assert!(run(5, false) == plain && run(2, true) == plain);
}
