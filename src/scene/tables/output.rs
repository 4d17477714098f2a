//! `[output]` and `[cache]`: the files that are written.

use std::path::PathBuf;

use glam::DVec3;

use super::atlas::AtlasKeys;
use crate::channel::Channel;
use crate::format::atlas::Atlas;
use crate::format::vdb::Precision;
use crate::format::{ColorSpace, View, Viewing};
use crate::frame::GridSet;
use crate::scene::look::Layers;
use crate::scene::reader::{
    Choice, Choices, FileName, Flag, Number, Origin, Problem, Range, Rule, Sub, Triple, table,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Exr,
    Png,
    Gif,
    Mp4,
    Html,
    Deep,
    Atlas,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::scene) enum Layer {
    Depth,
    Lights,
    Shadow,
    Motion,
    SixWay,
}

const FORMATS: Choices<Format> = Choices(&[
    ("exr", Format::Exr),
    ("png", Format::Png),
    ("gif", Format::Gif),
    ("mp4", Format::Mp4),
    ("html", Format::Html),
    ("deep", Format::Deep),
    ("atlas", Format::Atlas),
]);

const LAYERS: Choices<Layer> = Choices(&[
    ("depth", Layer::Depth),
    ("lights", Layer::Lights),
    ("shadow", Layer::Shadow),
    ("motion", Layer::Motion),
    ("six_way", Layer::SixWay),
]);

const VIEWS: Choice<View> =
    Choice(&[("srgb", View::Srgb), ("filmic", View::Filmic), ("agx", View::Agx)]);
const COLOR_SPACES: Choice<ColorSpace> =
    Choice(&[("rec709", ColorSpace::Rec709), ("acescg", ColorSpace::AcesCg)]);

table! {
    struct OutputKeys {
        /// The kinds of file to write. A GIF needs two frames or more.
        formats: (Vec<Format>, Origin) = FORMATS.or(r#"["exr", "png", "gif"]"#).located(),
        /// In stops. It leaves the EXR alone.
        exposure: f64 = Number(Range(-40.0, 40.0)).or("0"),
        /// The colour behind the smoke. It leaves the EXR alone.
        background: DVec3 = Triple { range: Range::NOT_NEGATIVE, or_one: true }.or("[0, 0, 0]"),
        /// The sky lights but is not seen, and PNG has straight alpha.
        transparent: bool = Flag.or("false"),
        /// "filmic" and "agx" roll highlights off. It leaves the EXR alone.
        view: View = VIEWS.or(r#""srgb""#),
        /// The share of the light that is spread as a lens's glare. It leaves the EXR alone.
        bloom: f64 = Number(Range::SHARE).or("0"),
        /// The EXR's primaries. Colours in the scene stay Rec. 709.
        color_space: ColorSpace = COLOR_SPACES.or(r#""rec709""#),
        /// What the EXR holds besides RGBA.
        layers: (Vec<Layer>, Origin) = LAYERS.or("[]").located(),
        /// Footage to go behind the PNG and the movies: a picture, or a sequence with ####.
        plate: Option<PathBuf> = FileName.optional(),
        /// The layout of the format "atlas".
        atlas: AtlasKeys = Sub::TABLE,
    }
}

/// Which pictures to write, and how to show their light.
#[derive(Clone, Debug)]
pub(crate) struct Output {
    /// At least one.
    pub formats: Vec<Format>,
    pub viewing: Viewing,
    pub color_space: ColorSpace,
    pub plate: Option<PathBuf>,
    pub atlas: Atlas,
}

impl Output {
    pub(crate) fn wants(&self, format: Format) -> bool {
        self.formats.contains(&format)
    }
}

impl OutputKeys {
    pub fn resolve(&self) -> Result<Output, Problem> {
        let (formats, origin) = &self.formats;
        if formats.is_empty() {
            let problem = origin.problem("is empty, so no picture would be written");
            return Err(problem.help("`plumetrace simulate` runs without rendering"));
        }
        let viewing = Viewing {
            exposure: self.exposure as f32,
            view: self.view,
            bloom: self.bloom as f32,
            background: self.background.as_vec3(),
            transparent: self.transparent && self.plate.is_none(),
            is_shadowed: self.layers().shadow,
        };
        Ok(Output {
            formats: formats.clone(),
            viewing,
            color_space: self.color_space,
            plate: self.plate.clone(),
            atlas: self.atlas.resolve(self.layers()),
        })
    }

    pub fn layers(&self) -> Layers {
        let has = |layer| self.layers.0.contains(&layer);
        Layers {
            depth: has(Layer::Depth),
            lights: has(Layer::Lights),
            shadow: has(Layer::Shadow),
            motion: has(Layer::Motion),
            six_way: has(Layer::SixWay),
            deep: self.formats.0.contains(&Format::Deep),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::scene) enum Grid {
    Density,
    Scalar(Channel),
    Velocity,
    Color,
}

const GRIDS: Choices<Grid> = Choices(&[
    ("density", Grid::Density),
    ("temperature", Grid::Scalar(Channel::Temperature)),
    ("vel", Grid::Velocity),
    ("color", Grid::Color),
    ("fuel", Grid::Scalar(Channel::Fuel)),
    ("flame", Grid::Scalar(Channel::Flame)),
]);

table! {
    struct CacheKeys {
        /// The grids to keep. Coloured smoke always keeps "color", and fire "flame".
        grids: (Vec<Grid>, Origin) = GRIDS.or(r#"["density", "temperature", "vel"]"#).located(),
        /// The renderer sees values rounded to this, cache or no cache.
        precision: Precision =
            Choice(&[("half", Precision::Half), ("float", Precision::Float)]).or(r#""half""#),
    }
}

/// What is kept of a simulated frame.
#[derive(Clone, Debug)]
pub(crate) struct CacheSettings {
    pub grids: GridSet,
    pub precision: Precision,
}

impl CacheKeys {
    pub fn resolve(&self, has_fire: bool) -> Result<CacheSettings, Problem> {
        let (grids, origin) = &self.grids;
        if !grids.contains(&Grid::Density) {
            return Err(
                origin.problem("must include \"density\", which is what the renderer reads")
            );
        }
        let asked = grids.iter().filter_map(|grid| match grid {
            Grid::Scalar(channel) => Some(*channel),
            Grid::Density | Grid::Velocity | Grid::Color => None,
        });
        let scalars = (asked.chain([Channel::Flame]))
            .filter(|channel| has_fire || !Channel::FIRE.contains(channel))
            .map(|channel| channel.name().to_owned());
        Ok(CacheSettings {
            grids: GridSet {
                scalars: scalars.collect(),
                velocity: grids.contains(&Grid::Velocity),
            },
            precision: self.precision,
        })
    }
}
