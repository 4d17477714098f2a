//! Expansion that depends on the air: that of burning, and that of emitters which read the air.
//!
//! The scene alone does not tell it, so it is part of a checkpoint.

use glam::{IVec3, Vec3};

use super::SolverError;
use super::fields::Fields;
use super::mask::Run;
use super::sources::Span;
use super::state::find_named;
use crate::channel::Channel;
use crate::expr::{Field, Row};
use crate::grid::block::Place;
use crate::grid::patches::patch_offset;
use crate::scene::physics::Domain;
use crate::tasks;

/// Multiplies the values of some single cells by a field that reads the air in them.
pub(super) fn scale_in_air(
    spans: &mut [Span],
    field: &Field,
    (fields, domain): (&Fields, &Domain),
) -> Result<(), SolverError> {
    let place_of = |span: &Span| Place::of_sample(span.run.first);
    let scale = |_, spans: &mut &mut [Span]| {
        let place = place_of(&spans[0]);
        let flow = fields.flow_in(place)?;
        let cells: Vec<_> = spans.iter().map(|span| span.run.first).collect();
        let columns = |vector: &dyn Fn(IVec3) -> Vec3| {
            [0, 1, 2].map(|axis| Vec::from_iter(cells.iter().map(|&cell| vector(cell)[axis])))
        };
        let position = columns(&|cell| domain.cell_center(cell));
        let velocity = columns(&|cell| flow.centered(cell));
        let scalars = Channel::READABLE.map(|channel| {
            let patch = fields.scalar_patch(channel, place);
            Vec::from_iter(cells.iter().map(|&cell| patch[patch_offset(cell)]))
        });
        let row = Row {
            position: position.each_ref().map(Vec::as_slice),
            velocity: velocity.each_ref().map(Vec::as_slice),
            air: scalars.each_ref().map(Vec::as_slice),
            ..Row::default()
        };
        let mut factors = vec![0.0; cells.len()];
        field.evaluate_row(&row, [&mut factors])?;
        spans.iter_mut().zip(factors).for_each(|(span, factor)| span.value *= factor);
        Ok(())
    };
    let mut patches =
        Vec::from_iter(spans.chunk_by_mut(|one, next| place_of(one) == place_of(next)));
    tasks::heavy(&mut patches, &scale).into_iter().collect()
}

fn name_of(layer: usize) -> String {
    format!("expansion.{layer}")
}

/// Each cell as its three indices and its value.
pub(super) fn to_named(layers: &[Vec<Span>]) -> impl Iterator<Item = (String, Vec<f32>)> {
    let pack = |span: &Span| span.run.first.as_vec3().extend(span.value).to_array();
    (layers.iter().enumerate())
        .map(move |(number, layer)| (name_of(number), layer.iter().flat_map(pack).collect()))
}

pub(super) fn from_named(
    named: &[(String, Vec<f32>)],
    domain: &Domain,
) -> Result<Vec<Vec<Span>>, SolverError> {
    let unpack = |&[x, y, z, value]: &[f32; 4]| {
        let first = Vec3::new(x, y, z).as_ivec3();
        domain.bounds.contains(first).then_some(Span { run: Run { first, length: 1 }, value })
    };
    let layers = (0..).map_while(|number| find_named(named, &name_of(number)));
    let layers = layers.map(|packed| packed.as_chunks().0.iter().map(unpack).collect());
    layers.collect::<Option<_>>().ok_or(SolverError::WrongState("expansion"))
}
