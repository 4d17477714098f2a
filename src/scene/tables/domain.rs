//! `[domain]`: the cells of air, and the box that holds them if there is one.

use glam::{DVec3, IVec3, Vec3};

use crate::grid::block::Block;
use crate::scene::physics::{Domain, Envelope};
use crate::scene::reader::{
    Auto, Choices, Node, Number, Origin, Problem, Range, Rule, Triple, Whole, show, table,
};

/// Memory is the limit that users meet, and the pipeline checks it. This one keeps counts in a `u64`.
const MOST_CELLS_ACROSS: u32 = 100_000;
/// A cell must span some 64 steps of an `f32` position, or points within it cannot be told apart.
pub(in crate::scene) const MOST_CELLS_FROM_ORIGIN: f64 = 131_072.0;
/// Smoke without a box may drift twice as far, and is then lost as through an open side.
const OPEN_AIR_CELLS: i32 = 2 * MOST_CELLS_FROM_ORIGIN as i32;
/// The automatic size of a cell puts this many across the widest emitter.
pub(in crate::scene) const CELLS_ACROSS_EMITTER: f64 = 12.0;
/// In metres, where there is no emitter.
const USUAL_CELL_SIZE: f64 = 0.02;

/// An axis, and 0 for its low side or 1 for its high side.
const SIDES: Choices<(usize, usize)> = Choices(&[
    ("-x", (0, 0)),
    ("+x", (0, 1)),
    ("-y", (1, 0)),
    ("+y", (1, 1)),
    ("-z", (2, 0)),
    ("+z", (2, 1)),
]);

table! {
    struct DomainKeys {
        /// The low corner of a box, in metres. Without one, air exists only around the smoke.
        min: Option<(DVec3, Origin)> = Triple::VECTOR.located().optional(),
        /// The high corner, in metres. It is rounded to whole cells.
        max: Option<(DVec3, Origin)> = Triple::VECTOR.located().optional(),
        /// Cubic cells along a box's longest side.
        resolution: u32 = Whole(1, MOST_CELLS_ACROSS).or("96"),
        /// The sides of a box that air passes through. The others are free-slip walls.
        open: Vec<(usize, usize)> = SIDES.or(r#"["-x", "+x", "+y", "-z", "+z"]"#),
        /// In metres. "auto" goes by `resolution` in a box, and else suits the emitters.
        cell_size: (Option<f64>, Origin) = Auto(Number(Range::POSITIVE)).or(r#""auto""#).located(),
        /// Without a box: a free-slip wall at this height.
        floor: Option<(f64, Origin)> = Number(Range::ANY).located().optional(),
        /// Without a box: cells of clear air beyond what the smoke can reach in a step.
        margin: u32 = Whole(1, 256).or("4"),
        /// Without a box: density, heat, fuel and flame up to this keep no air alive.
        cutoff: f64 = Number(Range::SHARE).or("0.001"),
    }
}

impl DomainKeys {
    /// `table` has the keys as they were given, and `width` is that of the widest emitter.
    pub fn resolve(&self, table: Option<&Node>, width: Option<f32>) -> Result<Domain, Problem> {
        let refuse = |names: &[&str], fault: &str, help: &str| {
            let mut given = table.into_iter().flat_map(Node::members);
            given.find(|key| names.contains(&&*key.name)).map_or(Ok(()), |key| {
                Err(Problem::new(key.name_span.clone(), format!("`{}` {fault}", key.name))
                    .help(help))
            })
        };
        match (&self.min, &self.max) {
            (Some(min), Some(max)) => {
                refuse(
                    &["floor", "margin", "cutoff"],
                    "is for air without a box",
                    "remove it, or `min` and `max`",
                )?;
                if self.cell_size.0.is_some() {
                    refuse(&["resolution"], "and `cell_size` both set the cells", "keep one")?;
                }
                self.of_box(min, max)
            }
            (None, None) => {
                refuse(
                    &["resolution"],
                    "needs a box",
                    "set `cell_size` in its place, or give `min` and `max`",
                )?;
                refuse(
                    &["open"],
                    "needs a box",
                    "set `floor` for a wall below, or give `min` and `max`",
                )?;
                self.without_box(width)
            }
            (Some((_, origin)), None) => {
                Err(origin.problem("needs `max` beside it").note("with neither, there is no box"))
            }
            (None, Some((_, origin))) => {
                Err(origin.problem("needs `min` beside it").note("with neither, there is no box"))
            }
        }
    }

    fn without_box(&self, width: Option<f32>) -> Result<Domain, Problem> {
        let suited = width
            .map(|width| f64::from(width) / CELLS_ACROSS_EMITTER)
            .filter(|size| *size >= Range::POSITIVE.0);
        // Two digits, so that the size that is printed is the size that is used.
        let suited = suited.and_then(|size| format!("{size:.1e}").parse().ok());
        let cell_size = self.cell_size.0.or(suited).unwrap_or(USUAL_CELL_SIZE);
        let mut bounds = Block::of_size(IVec3::ZERO).grown(OPEN_AIR_CELLS);
        let (mut origin, mut open) = (Vec3::ZERO, [[true; 2]; 3]);
        if let Some((height, key)) = &self.floor {
            if height.abs() > cell_size * MOST_CELLS_FROM_ORIGIN {
                return Err(too_far(key, "the floor"));
            }
            (origin.y, bounds.low.y, open[1][0]) = (*height as f32, 0, false);
        }
        let envelope = Some(Envelope { margin: self.margin as i32, cutoff: self.cutoff as f32 });
        Ok(Domain { origin, cell_size: cell_size as f32, bounds, open, envelope })
    }

    fn of_box(
        &self,
        (min, min_origin): &(DVec3, Origin),
        (max, max_origin): &(DVec3, Origin),
    ) -> Result<Domain, Problem> {
        let size = max - min;
        if size.min_element() <= 0.0 {
            let axis = size.min_position();
            let (name, low, high) = (["x", "y", "z"][axis], show(min[axis]), show(max[axis]));
            return Err(max_origin.problem(format!(
                "must be above `min` on every axis, but {name} runs from {low} to {high}"
            )));
        }
        let cell_size = self.cell_size.0.unwrap_or(size.max_element() / f64::from(self.resolution));
        if (size.max_element() / cell_size).round() > f64::from(MOST_CELLS_ACROSS) {
            return Err(self
                .cell_size
                .1
                .problem(format!("puts over {MOST_CELLS_ACROSS} cells across the box")));
        }
        if cell_size < Range::POSITIVE.0 {
            let (given, least) = (show(cell_size), show(Range::POSITIVE.0));
            return Err(max_origin
                .problem(format!("gives cells of {given} m, under the limit of {least} m")));
        }
        if min.abs().max(max.abs()).max_element() > cell_size * MOST_CELLS_FROM_ORIGIN {
            return Err(too_far(min_origin, "the domain"));
        }
        let mut open = [[false; 2]; 3];
        for &(axis, side) in &self.open {
            open[axis][side] = true;
        }
        let cells = size.to_array().map(|side| (side / cell_size).round().max(1.0) as usize);
        Ok(Domain::of_box(min.as_vec3(), cell_size as f32, cells, open))
    }
}

pub(in crate::scene) fn too_far(key: &Origin, thing: &str) -> Problem {
    let fault = format!("puts {thing} over {MOST_CELLS_FROM_ORIGIN} cells from the origin");
    key.problem(fault).help("move the scene nearer to the origin")
}

/// Such a scene needs no `[domain]` to have air. An edition that gives it none refuses it.
pub(in crate::scene) fn has_emitter_alone(root: &Node) -> bool {
    let starts_with_volume = root.get("initial").is_some_and(|it| it.get("volume").is_some());
    let has_emitter = !root.items_of("emitter").is_empty();
    (has_emitter || starts_with_volume) && root.get("volume").is_none()
}
