//! `[domain]`: the box of air and its cells.

use glam::DVec3;

use crate::scene::physics::Domain;
use crate::scene::reader::{Choices, Origin, Problem, Range, Rule, Triple, Whole, show, table};

/// Memory is the limit that users meet, and the pipeline checks it. This one keeps counts in a `u64`.
const MOST_CELLS_ACROSS: u32 = 100_000;
/// A cell must span some 64 steps of an `f32` position, or points within it cannot be told apart.
const MOST_CELLS_FROM_ORIGIN: f64 = 131_072.0;

const CORNER: Triple = Triple { range: Range::ANY, or_one: false };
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
        /// The low corner, in metres.
        min: (DVec3, Origin) = CORNER.located(),
        /// The high corner, in metres. It is rounded to whole cells.
        max: (DVec3, Origin) = CORNER.located(),
        /// Cubic cells along the longest side.
        resolution: u32 = Whole(1, MOST_CELLS_ACROSS).or("96"),
        /// The sides that air passes through. The others are free-slip walls.
        open: Vec<(usize, usize)> = SIDES.or(r#"["-x", "+x", "+y", "-z", "+z"]"#),
    }
}

impl DomainKeys {
    pub fn resolve(&self) -> Result<Domain, Problem> {
        let ((min, min_origin), (max, max_origin)) = (&self.min, &self.max);
        let size = max - min;
        if size.min_element() <= 0.0 {
            let axis = size.min_position();
            let (name, low, high) = (["x", "y", "z"][axis], show(min[axis]), show(max[axis]));
            return Err(max_origin.problem(format!(
                "must be above `min` on every axis, but {name} runs from {low} to {high}"
            )));
        }
        let cell_size = size.max_element() / f64::from(self.resolution);
        if cell_size < Range::POSITIVE.0 {
            let (given, least) = (show(cell_size), show(Range::POSITIVE.0));
            return Err(max_origin
                .problem(format!("gives cells of {given} m, under the limit of {least} m")));
        }
        if min.abs().max(max.abs()).max_element() > cell_size * MOST_CELLS_FROM_ORIGIN {
            let too_far =
                format!("puts the domain over {MOST_CELLS_FROM_ORIGIN} cells from the origin");
            return Err(min_origin.problem(too_far).help("move the scene nearer to the origin"));
        }
        let mut open = [[false; 2]; 3];
        for &(axis, side) in &self.open {
            open[axis][side] = true;
        }
        let cells = size.to_array().map(|side| (side / cell_size).round().max(1.0) as usize);
        Ok(Domain { min: min.as_vec3(), cell_size: cell_size as f32, cells, open })
    }
}
