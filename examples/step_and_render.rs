//! Steps a scene, follows the top of its smoke, and draws the last frame in the terminal.
//!
//! ```text
//! cargo run --release --example step_and_render [SCENE]
//! ```

use plumetrace::{Error, Image, Scene, Simulation};

const PLUME: &str = r#"
[animation]
frames = 48

[domain]
min = [0, 0, 0]
max = [1, 1.5, 1]
resolution = 48

[[emitter]]
shape.sphere = { center = [0.5, 0.2, 0.5], radius = 0.1 }
noise = 0.5

[render]
width = 160
height = 240
"#;

fn main() -> Result<(), Error> {
    let scene = match std::env::args_os().nth(1) {
        Some(path) => Scene::load(path)?,
        None => Scene::parse("plume", PLUME)?,
    };
    let mut simulation = Simulation::new(&scene)?;
    for _ in 0..scene.frame_count() {
        simulation.step()?;
        let frame = simulation.frame()?;
        let density = frame.density();
        let smoky = density.cells().filter(|(_, [amount])| *amount > 0.05);
        if let Some(top) = smoky.map(|(index, _)| density.position(index)[1]).reduce(f64::max) {
            println!("frame {} at {:.2} s: smoke up to {top:.2} m", frame.number(), frame.time());
        }
    }
    draw(&scene.render(&simulation.frame()?)?);
    Ok(())
}

/// A character is about twice as tall as it is wide.
fn draw(image: &Image) {
    const SHADES: &[u8] = b" .:-=+*#%@";
    let shade = |&[_, green, _, _]: &[f32; 4]| {
        char::from(SHADES[(green.min(1.0).sqrt() * (SHADES.len() - 1) as f32).round() as usize])
    };
    let stride = image.width().div_ceil(60);
    for row in image.pixels().chunks(image.width()).step_by(2 * stride) {
        println!("{}", row.iter().step_by(stride).map(shade).collect::<String>());
    }
}
