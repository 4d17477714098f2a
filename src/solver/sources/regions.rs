//! Which parts of the air are sealed off from every open side.

use glam::IVec3;

use super::Span;
use crate::grid::dense::rows;
use crate::solver::mask::{CellMask, Run, runs_where};

#[derive(Clone)]
pub(in crate::solver) struct Regions {
    cells: IVec3,
    /// All the air, in memory order.
    runs: Vec<Run>,
    /// Where each row's runs begin, and where the last row's end.
    row_starts: Vec<usize>,
    /// For each run, its region if that is sealed.
    sealed: Vec<Option<usize>>,
    /// Cells in each sealed region.
    sizes: Vec<usize>,
}

impl Regions {
    pub(super) fn new(solid: &CellMask, open: [[bool; 2]; 3]) -> Self {
        let cells = solid.cells();
        let (mut runs, mut row_starts) = (Vec::new(), vec![0]);
        for (y, z) in rows(cells) {
            let first = IVec3::new(0, y, z);
            if solid.row(y, z).iter().all(|&byte| byte == 0) {
                runs.push(Run { first, length: cells.x });
            } else {
                runs_where(first, 0..cells.x, |cell| !solid.contains(cell), &mut runs);
            }
            row_starts.push(runs.len());
        }
        let mut regions = Self { cells, runs, row_starts, sealed: Vec::new(), sizes: Vec::new() };
        regions.flood(open);
        regions
    }

    fn runs_in_row(&self, row: IVec3) -> std::ops::Range<usize> {
        if row.cmplt(IVec3::ZERO).any() || row.cmpge(self.cells).any() {
            return 0..0;
        }
        let row = (row.z * self.cells.y + row.y) as usize;
        self.row_starts[row]..self.row_starts[row + 1]
    }

    /// Floods from each run not yet reached, through the runs that share a face with it.
    fn flood(&mut self, open: [[bool; 2]; 3]) {
        self.sealed = vec![None; self.runs.len()];
        let mut reached = vec![false; self.runs.len()];
        for seed in 0..self.runs.len() {
            if std::mem::replace(&mut reached[seed], true) {
                continue;
            }
            let mut members = vec![seed];
            let (mut next, mut size, mut is_open) = (0, 0, false);
            while let Some(&member) = members.get(next) {
                next += 1;
                let run = self.runs[member];
                let last = run.first + IVec3::X * (run.length - 1);
                size += run.length as usize;
                is_open |= (0..3).any(|axis| {
                    (open[axis][0] && run.first[axis] == 0)
                        || (open[axis][1] && last[axis] == self.cells[axis] - 1)
                });
                for step in [IVec3::Y, IVec3::NEG_Y, IVec3::Z, IVec3::NEG_Z] {
                    for other in self.runs_in_row(run.first + step) {
                        let xs = self.runs[other].xs();
                        if !reached[other] && xs.start <= last.x && run.first.x < xs.end {
                            reached[other] = true;
                            members.push(other);
                        }
                    }
                }
            }
            if !is_open {
                members.iter().for_each(|&member| self.sealed[member] = Some(self.sizes.len()));
                self.sizes.push(size);
            }
        }
    }

    pub(super) fn sealed_count(&self) -> usize {
        self.sizes.len()
    }

    /// `None` in a solid, outside the domain, and in air that reaches an open side.
    pub(super) fn sealed_region_at(&self, cell: IVec3) -> Option<usize> {
        self.sealed[self.runs_in_row(cell).find(|&run| self.runs[run].xs().contains(&cell.x))?]
    }

    /// Each run of sealed air with its region, and how many cells that has.
    pub(in crate::solver) fn sealed_runs(&self) -> impl Iterator<Item = (Run, usize, usize)> {
        let runs = self.runs.iter().zip(&self.sealed);
        runs.filter_map(|(&run, region)| region.map(|region| (run, region, self.sizes[region])))
    }

    /// Shares each sealed region's total evenly among its cells.
    pub(super) fn spread(&self, totals: &[f64]) -> Vec<Span> {
        let span = |(run, region, size): (Run, usize, usize)| {
            let value = (totals[region] / size as f64) as f32;
            (value != 0.0).then_some(Span { run, value })
        };
        self.sealed_runs().filter_map(span).collect()
    }
}
