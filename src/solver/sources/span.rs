//! Values over runs of cells, and the layers of expansion that are made of them.

use glam::IVec3;

use crate::solver::advection::FAINTEST;
use crate::solver::clock::Part;
use crate::solver::mask::Run;

/// One value over a run of cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::solver) struct Span {
    pub run: Run,
    pub value: f32,
}

impl Span {
    /// One for each cell of a row whose value is not too faint to matter.
    pub(in crate::solver) fn of_row(first: IVec3, values: &[f32]) -> impl Iterator<Item = Self> {
        let cells = (first.x..).zip(values).filter(|(_, value)| **value >= FAINTEST);
        cells.map(move |(x, &value)| Self { run: Run { first: first.with_x(x), length: 1 }, value })
    }
}

/// Layers of divergence, in 1/s.
#[derive(Default)]
pub(in crate::solver) struct Expansions {
    /// Those that the flow has now.
    pub fitted: Vec<Vec<Span>>,
    /// Those of a step's first half, which wait for its end.
    waiting: Vec<Vec<Span>>,
}

impl Expansions {
    /// The projection between two halves is reflected, which would double a jump in expansion. So
    /// that one keeps the expansion as it is, and the last one takes on the mean of both halves.
    pub(in crate::solver) fn add(
        &mut self,
        part: Part,
        layers: impl IntoIterator<Item = Vec<Span>>,
    ) {
        for mut layer in layers.into_iter().filter(|layer| !layer.is_empty()) {
            if part != Part::Whole {
                layer.iter_mut().for_each(|span| span.value *= 0.5);
            }
            self.waiting.push(layer);
        }
        if part != Part::FirstHalf {
            self.fitted = std::mem::take(&mut self.waiting);
        }
    }
}
