//! Which parts of the air are sealed off from every open side.
//!
//! Each patch finds its own connected parts. Those that meet across a patch's side are then joined.

use glam::IVec3;

use super::span::Span;
use crate::grid::arena::PatchBox;
use crate::grid::block::{Block, Place, SIDES, outward};
use crate::grid::patches::{PATCH_SAMPLES, patch_offset};
use crate::grid::tiling::Tiling;
use crate::solver::mask::{CellMask, Run, runs_of};
use crate::tasks;

#[derive(Clone)]
pub(in crate::solver) struct Regions {
    /// The patches with sealed air, in order: its runs in memory order, each with its region.
    sealed: Vec<(Place, Vec<(Run, usize)>)>,
    /// Cells in each sealed region.
    sizes: Vec<usize>,
}

/// The connected parts of one patch's air.
struct Parts {
    /// For each cell, 0 if it is solid and else its part plus 1. Absent if none is solid.
    labels: Option<Box<[u16; PATCH_SAMPLES]>>,
    sizes: Vec<usize>,
}

impl Parts {
    fn new(cells: Block, solid: &CellMask) -> Self {
        if !solid.touches(cells) {
            return Self { labels: None, sizes: vec![cells.count() as usize] };
        }
        const UNSEEN: u16 = u16::MAX;
        let (mut labels, mut sizes) = (Box::new([0; PATCH_SAMPLES]), Vec::new());
        let air = air_runs(cells, solid);
        air.iter()
            .for_each(|run| labels[patch_offset(run.first)..][..run.length as usize].fill(UNSEEN));
        for seed in air {
            let (mut frontier, mut size) = (vec![seed.first], 0);
            while let Some(cell) = frontier.pop() {
                if cells.contains(cell) && labels[patch_offset(cell)] == UNSEEN {
                    labels[patch_offset(cell)] = sizes.len() as u16 + 1;
                    size += 1;
                    frontier.extend(SIDES.map(|(axis, side)| cell + outward(axis, side)));
                }
            }
            sizes.extend((size > 0).then_some(size));
        }
        Self { labels: Some(labels), sizes }
    }

    fn at(&self, cell: IVec3) -> Option<usize> {
        self.labels
            .as_ref()
            .map_or(Some(0), |it| usize::from(it[patch_offset(cell)]).checked_sub(1))
    }
}

fn air_runs(cells: Block, solid: &CellMask) -> Vec<Run> {
    let place = Place::of_sample(cells.low);
    runs_of(place, &solid.complement(place, cells))
}

impl Regions {
    pub(super) fn new(tiling: &Tiling, solid: &CellMask) -> Self {
        if solid.bounds().is_none() && tiling.open.as_flattened().contains(&true) {
            return Self { sealed: Vec::new(), sizes: Vec::new() };
        }
        let parts = tasks::map(&tiling.places, |&place| Parts::new(tiling.cells(place), solid));
        // Parts are numbered from 1, patch by patch. Number 0 is the air outside.
        let mut firsts = vec![1];
        parts.iter().for_each(|it| firsts.push(firsts[firsts.len() - 1] + it.sizes.len()));
        let numbers = Vec::from_iter(0..parts.len());
        let links = tasks::map(&numbers, |&number| links(tiling, (&parts, &firsts), number));

        // Each part points to a lower one of its region, or to itself.
        let mut roots = Vec::from_iter(0..firsts[parts.len()]);
        for link in links.into_iter().flatten() {
            let [one, other] = link.map(|mut part| {
                while roots[part] != part {
                    roots[part] = roots[roots[part]];
                    part = roots[part];
                }
                part
            });
            roots[one.max(other)] = one.min(other);
        }
        let (mut regions, mut sizes) = (vec![None], Vec::new());
        for (part, size) in (1..).zip(parts.iter().flat_map(|it| &it.sizes)) {
            if roots[part] == part {
                sizes.push(0);
            }
            regions.push(if roots[part] == part {
                Some(sizes.len() - 1)
            } else {
                regions[roots[part]]
            });
            regions[part].inspect(|&region| sizes[region] += size);
        }

        let of_patch = |&number: &usize| {
            let (place, own) =
                (tiling.places[number], &regions[firsts[number]..firsts[number + 1]]);
            own.iter().any(Option::is_some).then(|| {
                let runs = air_runs(tiling.cells(place), solid).into_iter();
                (
                    place,
                    runs.filter_map(|run| Some((run, own[parts[number].at(run.first)?]?)))
                        .collect(),
                )
            })
        };
        Self { sealed: tasks::map(&numbers, of_patch).into_iter().flatten().collect(), sizes }
    }

    pub(super) fn sealed_count(&self) -> usize {
        self.sizes.len()
    }

    fn runs_in(&self, place: Place) -> &[(Run, usize)] {
        let found = self.sealed.binary_search_by_key(&place, |it| it.0);
        found.map_or(&[], |index| &self.sealed[index].1)
    }

    /// `None` in a solid, outside the domain, and in air that reaches an open side.
    pub(super) fn sealed_region_at(&self, cell: IVec3) -> Option<usize> {
        let runs = self.runs_in(Place::of_sample(cell));
        let after = runs.partition_point(|(run, _)| patch_offset(run.first) <= patch_offset(cell));
        let (run, region) = runs[..after].last()?;
        (run.first.with_x(cell.x) == cell && run.xs().contains(&cell.x)).then_some(*region)
    }

    /// Each run of sealed air with its region, and how many cells that has.
    pub(in crate::solver) fn sealed_runs(&self) -> impl Iterator<Item = (Run, usize, usize)> {
        let runs = self.sealed.iter().flat_map(|(_, runs)| runs);
        runs.map(|&(run, region)| (run, region, self.sizes[region]))
    }

    /// Shares each sealed region's total evenly among its cells.
    pub(super) fn spread(&self, totals: &[f64]) -> Vec<Span> {
        let span = |(run, region, size): (Run, usize, usize)| {
            let value = (totals[region] / size as f64) as f32;
            (value != 0.0).then_some(Span { run, value })
        };
        let is_needed = totals.iter().any(|&total| total != 0.0);
        self.sealed_runs().take_while(|_| is_needed).filter_map(span).collect()
    }

    /// Subtracts from a grid, which has the tiling's patches, its mean over each sealed region.
    pub(in crate::solver) fn remove_means(&self, tiling: &Tiling, grid: &mut [PatchBox]) {
        if self.sealed.is_empty() {
            return;
        }
        let sums = tasks::light(grid, &|number, patch| {
            let same = self.runs_in(tiling.places[number]).chunk_by(|one, next| one.1 == next.1);
            let sum = |(run, _): &(Run, _)| -> f64 {
                patch.row(run.first, run.length).iter().copied().map(f64::from).sum()
            };
            Vec::from_iter(same.map(|runs| (runs[0].1, runs.iter().map(sum).sum::<f64>())))
        });
        let mut means = vec![0.0; self.sizes.len()];
        for (region, sum) in sums.into_iter().flatten() {
            means[region] += sum / self.sizes[region] as f64;
        }
        tasks::light(grid, &|number, patch| {
            for &(run, region) in self.runs_in(tiling.places[number]) {
                let mean = means[region] as f32;
                patch.row_mut(run.first, run.length).iter_mut().for_each(|value| *value -= mean);
            }
        });
    }
}

/// The pairs of parts that meet at a patch's high sides, or at an open one.
fn links(tiling: &Tiling, (parts, firsts): (&[Parts], &[usize]), number: usize) -> Vec<[usize; 2]> {
    let (place, mut links) = (tiling.places[number], Vec::new());
    let (cells, part) =
        (tiling.cells(place), |of: usize, cell| Some(firsts[of] + parts[of].at(cell)?));
    for (axis, side) in SIDES {
        let next = tiling.number(place.beside(axis, side));
        if !(tiling.is_open(place, axis, side) || side == 1 && next.is_some()) {
            continue;
        }
        let is_even = [Some(number), next].iter().flatten().all(|&it| parts[it].labels.is_none());
        let layer = cells.layer(axis, [cells.low, cells.high - 1][side][axis]);
        for cell in layer.indices().take(if is_even { 1 } else { usize::MAX }) {
            let other = next.map_or(Some(0), |next| part(next, cell + outward(axis, side)));
            let link = part(number, cell).zip(other).map(<[_; 2]>::from);
            links.extend(link.filter(|link| links.last() != Some(link)));
        }
    }
    links
}
