//! An atlas's files: its sheets, the JSON that describes them, and a page that plays them.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use glam::{Vec2, Vec4};
use serde_json::{Value, json};

use super::player::title;
use super::{MovieFrames, PLAYBACK_KEYS_SCRIPT, stride};
use crate::cache::{Fingerprint, stamp, store};
use crate::format::atlas::{self, GLOW_STEPS, Scales, Tile};
use crate::format::{FormatError, Picture, exr, png};
use crate::memory;
use crate::pipeline::journal::Written;
use crate::pipeline::stills::is_current_png;
use crate::pipeline::{Failure, Shot};
use crate::scene::Format;
use crate::tasks;

/// In pixels. Graphics cards take no larger texture.
const LONGEST_SIDE: usize = 16_384;
/// The tiles, the sheets, and the files and the page that are made of them.
const BYTES_PER_PIXEL: u64 = 64;
const PAGE: &str = include_str!("atlas.html");

const COLOR: &str = "png";
const MAPS: [&str; 2] = ["positive.png", "negative.png"];
const MOTION: &str = "motion.png";

/// Finds out before any work that a shot's atlas can be made.
pub(in crate::pipeline) fn check(
    shot: &Shot,
    frames: usize,
    tile: [u32; 2],
) -> Result<(), Failure> {
    let [columns, rows] = shot.scene.output().atlas.grid(frames);
    if columns * rows < frames {
        return Err(Failure::Usage(format!(
            "`output.atlas` has {columns}×{rows} = {} tiles, which is too few for {frames} frames\n  \
             = help: raise `columns` or `rows`, leave them out, or make fewer frames",
            columns * rows
        )));
    }
    let [width, height] = [columns * tile[0] as usize, rows * tile[1] as usize];
    if width.max(height) > LONGEST_SIDE {
        return Err(Failure::Usage(format!(
            "the atlas would have {width}×{height} pixels, and a texture has at most {LONGEST_SIDE} on a side\n  \
             = help: each of its {columns}×{rows} tiles has `render.width` × `render.height`; lower those"
        )));
    }
    let purpose = format!("an atlas of {width}×{height} pixels");
    memory::require(BYTES_PER_PIXEL * (width * height) as u64, &purpose, "make its tiles smaller")
        .map_err(Failure::usage)
}

/// Writes all of its files, unless all were made from these `frames`.
pub(super) fn build(
    movie: &MovieFrames,
    frames: Fingerprint,
    force: bool,
) -> Result<Written, Failure> {
    let (started, settings) = (Instant::now(), &movie.shot.scene.output().atlas);
    let inputs = frames.and(format_args!("{settings:?}")).and(PAGE).and(PLAYBACK_KEYS_SCRIPT);
    if !force && is_current(movie, inputs)? {
        return Ok(Written::default());
    }
    let (sheets, stamp) = (Sheets::new(movie)?, stamp::blank(inputs));
    let mut written =
        Written { warnings: Vec::from_iter(sheets.warning.clone()), ..Written::default() };
    let mut write = |ending: &str, bytes: Result<Vec<u8>, FormatError>| {
        let path = path(movie, ending);
        let mut bytes = bytes.map_err(|cause| Failure::file("write", &path, cause))?;
        let warning = if ending.ends_with("png") {
            store::write(&path, &[&bytes])?
        } else {
            stamp::seal(&mut bytes, &[]);
            store::write_document(&path, &bytes)?
        };
        written.warnings.extend(warning);
        written.files.push(path);
        Failure::if_cancelled(movie.cancellation)
    };
    write(COLOR, png::encode_picture(&sheets.color, true, &stamp))?;
    for (ending, map) in MAPS.into_iter().zip(&sheets.maps) {
        write(ending, png::encode_picture(map, true, &stamp))?;
    }
    if let Some((_, motion)) = &sheets.motion {
        write(
            MOTION,
            png::encode_pairs([sheets.color.width, sheets.color.height], motion, &stamp),
        )?;
    }
    let description = sheets.description(movie, &stamp);
    write("json", Ok(format!("{description:#}\n").into_bytes()))?;
    write("html", sheets.page(movie, description, &stamp))?;
    Ok(Written { picture_seconds: started.elapsed().as_secs_f64(), ..written })
}

fn name(movie: &MovieFrames, ending: &str) -> String {
    format!("{}.atlas.{ending}", movie.shot.stem)
}

fn path(movie: &MovieFrames, ending: &str) -> PathBuf {
    movie.shot.out.join(name(movie, ending))
}

fn is_current(movie: &MovieFrames, inputs: Fingerprint) -> Result<bool, Failure> {
    let settings = &movie.shot.scene.output().atlas;
    let maps = MAPS.into_iter().filter(|_| settings.maps.is_some());
    let mut are_all = true;
    for ending in ["json", "html"] {
        are_all = are_all && stamp::examine(&path(movie, ending), inputs)?.is_current();
    }
    for ending in maps.chain([COLOR]).chain(settings.motion.map(|_| MOTION)) {
        are_all = are_all && is_current_png(&path(movie, ending), inputs)?;
    }
    Ok(are_all)
}

struct Sheets {
    /// Columns and rows, and a tile's pixels.
    layout: ([usize; 2], [usize; 2]),
    scales: Scales,
    color: Picture,
    /// Both or neither.
    maps: Vec<Picture>,
    /// With the pixels that its largest code stands for.
    motion: Option<(f32, Vec<[u16; 2]>)>,
    /// From dark to bright, each of brightness 1.
    glow_colors: Vec<[f32; 3]>,
    warning: Option<String>,
}

impl Sheets {
    /// The frames are read twice, since their codes depend on the scales of all.
    fn new(movie: &MovieFrames) -> Result<Self, Failure> {
        let settings = &movie.shot.scene.output().atlas;
        let image = |place| {
            let still = movie.still(place, Format::Exr)?;
            exr::decode(&still.read()?).map_err(|cause| Failure::file("read", &still.path, cause))
        };
        let mut scales = Scales::LEAST;
        for own in tasks::map(0..movie.frames.len(), |place| image(place).map(|it| Scales::of(&it)))
        {
            scales = scales.max(own?);
        }
        let tile = |place| Ok(settings.tile(&image(place)?, &movie.viewing, scales));
        let tiles = tasks::map(0..movie.frames.len(), tile)
            .into_iter()
            .collect::<Result<Vec<Tile>, Failure>>()?;

        let layout @ (grid, size) =
            (settings.grid(tiles.len()), [tiles[0].color.width, tiles[0].color.height]);
        let picture = |part: &dyn Fn(&Tile) -> &[[u8; 4]]| Picture {
            width: grid[0] * size[0],
            height: grid[1] * size[1],
            pixels: atlas::sheet(tiles.iter().map(part), layout, [0; 4]),
        };
        let maps =
            (0..2).filter(|_| settings.maps.is_some()).map(|nth| picture(&|tile| &tile.maps[nth]));
        let motion = settings.motion.map(|signs| {
            let (scale, codes) = atlas::motion_codes(&ways(movie, &tiles), signs);
            (scale, atlas::sheet(codes.iter().map(Vec::as_slice), layout, [atlas::STILL; 2]))
        });
        let glows =
            (0..GLOW_STEPS).map(|step| tiles.iter().map(|tile| tile.glow[step]).sum::<Vec4>());
        let glow_colors = glows.scan([1.0; 3], |last, sum| {
            *last = if sum.w > 0.0 { (sum.truncate() / sum.w).into() } else { *last };
            Some(*last)
        });
        Ok(Self {
            layout,
            scales,
            color: picture(&|tile| &tile.color.pixels),
            maps: maps.collect(),
            motion,
            glow_colors: glow_colors.collect(),
            warning: border_warning(movie, &tiles),
        })
    }

    fn description(&self, movie: &MovieFrames, stamp: &str) -> Value {
        let (settings, ([columns, rows], tile)) = (&movie.shot.scene.output().atlas, self.layout);
        let mut description = json!({
            "stamp": stamp,
            "columns": columns,
            "rows": rows,
            "frames": movie.frames.len(),
            "fps": movie.fps,
            "tile": tile,
            "color": {
                "file": name(movie, COLOR),
                "view": movie.viewing.view,
                "transfer": "srgb",
                "premultiplied": false,
            },
        });
        if let Some(channels) = &settings.maps {
            description["six_way"] = json!({
                "files": MAPS.map(|ending| name(movie, ending)),
                "channels": channels,
                "transfer": { "rgb": "srgb", "alpha": "linear" },
                "premultiplied": false,
                "scale": self.scales.light,
                "glow_scale": self.scales.glow,
                "glow_colors": self.glow_colors,
            });
        }
        if let Some((signs, &(scale, _))) = settings.motion.zip(self.motion.as_ref()) {
            description["motion"] = json!({
                "file": name(movie, MOTION),
                "transfer": "linear",
                "green": if signs.y < 0.0 { "up" } else { "down" },
                "scale": scale,
                "scale_in_tiles": tile.map(|side| scale / side as f32),
            });
        }
        description
    }

    /// A canvas loses the colours under an alpha of 0, so the page holds each sheet's alpha apart.
    fn page(
        &self,
        movie: &MovieFrames,
        mut description: Value,
        stamp: &str,
    ) -> Result<Vec<u8>, FormatError> {
        let (width, height) = (self.color.width, self.color.height);
        let sheets = Vec::from_iter([&self.color].into_iter().chain(&self.maps));
        let alpha =
            |at: usize| [0, 1, 2, 3].map(|nth| sheets.get(nth).map_or(0, |it| it.pixels[at][3]));
        let alphas = Picture { width, height, pixels: (0..width * height).map(alpha).collect() };
        let mut files = vec![png::encode_picture(&alphas, false, "")?];
        for sheet in sheets {
            files.push(png::encode_picture(sheet, false, "")?);
        }
        if let Some((_, motion)) = &self.motion {
            let pixels =
                motion.iter().map(|pair| [(pair[0] >> 8) as u8, (pair[1] >> 8) as u8, 0, 0]);
            files.push(png::encode_picture(
                &Picture { width, height, pixels: pixels.collect() },
                false,
                "",
            )?);
        }
        let images = files.iter().map(|file| {
            format!(
                "<img alt=\"\" src=\"data:image/png;base64,{}\">\n",
                BASE64_STANDARD.encode(file)
            )
        });
        description["stamp"] = Value::Null;
        description["numbers"] = movie.frames.into();
        let (head, body) = PAGE.split_once("{description}").expect("the page has a place for it");
        let (middle, tail) = body.split_once("{sheets}").expect("the page has a place for them");
        // The user's text goes in last, so that nothing in it is taken for a placeholder.
        let parts = [
            head.replace("{stamp}", stamp).replace("{title}", &title(movie)),
            description.to_string().replace('<', "\\u003c"),
            middle.to_owned(),
            images.collect(),
            tail.replace("{playback_keys}", PLAYBACK_KEYS_SCRIPT),
        ];
        Ok(parts.concat().into_bytes())
    }
}

/// From each tile to the next. That of a loop's last is its first.
fn ways(movie: &MovieFrames, tiles: &[Tile]) -> Vec<Vec<Vec2>> {
    let (frames, stride) = (movie.frames, stride(movie.frames));
    let lap = movie.shot.scene.lap().unwrap_or(0);
    let of_tile = |(place, tile): (usize, &Tile)| {
        let next = (place + 1) % tiles.len();
        let gap = i64::from(frames[next]) - i64::from(frames[place])
            + i64::from(lap) * i64::from(next == 0);
        tile.motion_over(stride, (gap == i64::from(stride)).then_some(&tiles[next]))
    };
    tasks::map(tiles.iter().enumerate(), of_tile)
}

fn border_warning(movie: &MovieFrames, tiles: &[Tile]) -> Option<String> {
    let touching =
        movie.frames.iter().zip(tiles).filter(|(_, tile)| tile.touched_sides().next().is_some());
    let sides = BTreeSet::from_iter(touching.clone().flat_map(|(_, tile)| tile.touched_sides()));
    let (first, count) = (touching.clone().next()?.0, touching.count());
    Some(format!(
        "smoke touches the border of {count} of the atlas's tiles ({}), first in frame {first}, and will show \
         a straight edge; widen the view, or raise `solver.dissipation`",
        Vec::from_iter(sides).join(", ")
    ))
}
