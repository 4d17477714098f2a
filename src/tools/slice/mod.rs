//! `slice`: pictures of cuts through a quantity that a render does not show.

mod cut;
mod figure;
mod ramp;

use std::path::PathBuf;

use crate::cache::{Fingerprint, stamp, store};
use crate::channel::Channel;
use crate::format::png;
use crate::grid::block::Block;
use crate::pipeline::{Failure, Job, Needs, Observer, Work};
use crate::scene::physics::Domain;
use crate::solver::{BackendKind, Inspection, Quantity, Simulation};
use cut::Cut;
use figure::Figure;
use ramp::Ramp;

/// What an inspection holds beside the solver: a vector, and for the forces an initial state.
const INSPECTION_BYTES_PER_CELL: u64 = 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Subject {
    Force,
    Velocity,
    Density,
    Temperature,
    Fuel,
    Flame,
    Pressure,
    Divergence,
    Vorticity,
}

impl Subject {
    /// Its name, its unit, and what to ask the solver for, if it is not the forces.
    fn details(self) -> (&'static str, &'static str, Option<Quantity>) {
        match self {
            Self::Force => ("force", "m/s²", None),
            Self::Velocity => ("velocity", "m/s", Some(Quantity::Velocity)),
            Self::Density => ("density", "unitless", Some(Quantity::Scalar(Channel::Density))),
            Self::Temperature => {
                ("temperature", "unitless", Some(Quantity::Scalar(Channel::Temperature)))
            }
            Self::Fuel => ("fuel", "unitless", Some(Quantity::Scalar(Channel::Fuel))),
            Self::Flame => ("flame", "unitless", Some(Quantity::Scalar(Channel::Flame))),
            Self::Pressure => ("pressure", "m²/s²", Some(Quantity::Pressure)),
            Self::Divergence => ("divergence", "1/s", Some(Quantity::Divergence)),
            Self::Vorticity => ("vorticity", "1/s", Some(Quantity::Vorticity)),
        }
    }
}

/// Which cuts to picture.
pub(crate) struct Cuts {
    pub subject: Subject,
    /// The one that the cuts lie across.
    pub axis: usize,
    pub places: Places,
    /// The ends of the colour bar. Without them it fits each frame.
    pub range: Option<[f32; 2]>,
    pub folder: PathBuf,
}

pub(crate) enum Places {
    /// So many, evenly spread.
    Spread(usize),
    /// In metres along the axis.
    At(Vec<f32>),
}

/// One picture, and what it shows.
#[derive(serde::Serialize)]
pub(crate) struct Sliced {
    pub file: String,
    pub frame: i32,
    /// Of the cells' centres.
    pub position_m: f32,
    /// Over the cut's air cells; of the length, for a vector.
    pub range: [f32; 2],
    pub unit: &'static str,
}

/// Writes each cut of each of the job's frames.
pub(crate) fn slice(
    job: &Job,
    cuts: &Cuts,
    observer: &mut dyn Observer,
) -> Result<Vec<Sliced>, Failure> {
    let scene = &job.scene;
    let domain = scene.domain().ok_or(Failure::usage("`slice` needs a scene with a [domain]"))?;
    if domain.is_box() {
        cuts.layers(domain)?;
    }
    let needs = Needs::of(&Job { work: Work::Simulate, cache: None, ..job.clone() })?;
    needs.with_more_for_each_cell(INSPECTION_BYTES_PER_CELL).require_memory()?;

    let (quantity, first) = (cuts.subject.details().2, scene.animation().first_frame);
    let backend = if quantity.is_some() { job.backend } else { BackendKind::Cpu };
    let mut simulation = Simulation::new(scene, backend).map_err(Failure::work)?;
    let mut written = Vec::new();
    for &frame in &job.frames {
        Failure::if_cancelled(&job.cancellation)?;
        // Forces need no simulation, but to tell where there is air.
        let is_simulated = quantity.is_some() || !domain.is_box();
        for next in (first + simulation.frames_done() as i32..=frame).filter(|_| is_simulated) {
            while simulation.frames_done() <= next.abs_diff(first) {
                Failure::if_cancelled(&job.cancellation)?;
                simulation.step().map_err(Failure::work)?;
            }
            observer.passed(next);
        }
        let inspection = match quantity {
            Some(quantity) => simulation.inspect(quantity),
            None => simulation.forces_at(scene.animation().time_of(frame)),
        };
        let inspection = inspection.map_err(Failure::work)?;
        let shown = Domain { bounds: cuts.shown(domain, inspection.cells), ..*domain };
        written.extend(cuts.write(
            job,
            &shown,
            &cuts.layers(&shown)?,
            frame,
            &inspection,
            observer,
        )?);
    }
    Ok(written)
}

impl Cuts {
    fn axis_name(&self) -> char {
        cut::AXIS_NAMES[self.axis]
    }

    /// All the air, and without a box any place that was asked for too.
    fn shown(&self, domain: &Domain, air: Block) -> Block {
        let Places::At(places) = &self.places else { return air };
        let layer = |place: &f32| {
            let [low, high] = [domain.bounds.low, domain.bounds.high - 1].map(|it| it[self.axis]);
            let index = ((place - domain.origin[self.axis]) / domain.cell_size).floor() as i32;
            air.layer(self.axis, index.clamp(low, high)).grown(1).within(domain.bounds)
        };
        places.iter().map(layer).fold(air, Block::with)
    }

    /// The layers of cells to show. A thin domain may have fewer than were asked for.
    fn layers(&self, domain: &Domain) -> Result<Vec<usize>, Failure> {
        let count = domain.cells()[self.axis];
        let (low, high) = (domain.min()[self.axis], domain.max()[self.axis]);
        let layer_at = |place: &f32| {
            let cells = (place - low) / domain.cell_size;
            // The given `max` may lie up to half a cell past the rounded one.
            if !(0.0..=count as f32 + 0.5).contains(&cells) {
                let axis = self.axis_name();
                let outside = format!(
                    "--at {place} lies outside the domain, whose {axis} runs from {low} to {high}"
                );
                return Err(Failure::Usage(outside));
            }
            Ok((cells as usize).min(count - 1))
        };
        let mut layers: Vec<usize> = match &self.places {
            Places::Spread(cuts) => (1..=*cuts).map(|cut| cut * count / (cuts + 1)).collect(),
            Places::At(places) => places.iter().map(layer_at).collect::<Result<_, _>>()?,
        };
        layers.dedup();
        Ok(layers)
    }

    fn write(
        &self,
        job: &Job,
        domain: &Domain,
        layers: &[usize],
        frame: i32,
        inspection: &Inspection,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Sliced>, Failure> {
        let (name, unit, _) = self.subject.details();
        let time = job.scene.animation().time_of(frame);
        let colliders = job.scene.physics_at(time)?.colliders;
        colliders.iter().for_each(|shape| shape.prepare(domain.cell_size));
        let cuts: Vec<Cut> = layers
            .iter()
            .map(|&layer| Cut { domain, inspection, axis: self.axis, layer })
            .collect();
        // A frame's cuts share one colour bar, so that they can be compared.
        let ramp = self
            .range
            .map_or_else(|| Ramp::fitting(cuts.iter().flat_map(Cut::range)), Ramp::between);
        let write = |(cut, number): (&Cut, usize)| {
            let (axis, position_m) = (self.axis_name(), cut.position());
            let title = [
                format!("{name} ({unit})"),
                format!("{axis} = {position_m:.3} m, frame {frame}, {time:.3} s"),
            ];
            let picture = Figure { cut, ramp: &ramp, colliders: &colliders, title }.draw();
            let path =
                self.folder.join(format!("{}.{name}.{axis}{number}.{frame:04}.png", job.stem));
            let stamp = stamp::blank(Fingerprint::of_bytes(picture.pixels.as_flattened()));
            let bytes = png::encode_picture(&picture, false, &stamp)?;
            store::write(&path, &[&bytes])?.inspect(|warning| observer.warn(warning));
            Ok(Sliced {
                file: path.display().to_string(),
                frame,
                position_m,
                range: cut.range(),
                unit,
            })
        };
        cuts.iter().zip(1..).map(write).collect()
    }
}
