//! The sums behind the measures, over one plane.

use fearless_simd::{f32x8, prelude::*};
use fearless_simd_macros::simd;
use glam::{DVec3, IVec3};

use super::forces::curl_plane;
use super::lanes::{LANE_NUMBERS, load, packet_count, packets, splat};
use crate::channel::Channel;
use crate::grid::dense::LANES;
use crate::solver::fields::Fields;
use crate::solver::measures::Sums;

/// The velocity's ghosts are filled. `spare` has room for four planes.
#[simd]
pub(in crate::solver) fn plane_sums<S: Simd>(
    simd: S,
    fields: &Fields,
    z: i32,
    spare: &mut [f32],
) -> Sums {
    let (layout, cells) = (fields.layout, fields.layout.cells);
    let mut curl: Vec<_> = spare.chunks_mut(layout.plane).collect();
    curl_plane(simd, fields, z, &mut curl);

    let [u, v, w] = fields.velocity.each_ref().map(|grid| &grid[..]);
    let (smoke, count, zero) =
        (&fields[Channel::Density][..], packet_count(cells.x), splat(simd, 0.0));
    let (mut least, mut most) = (splat(simd, f32::INFINITY), splat(simd, f32::NEG_INFINITY));
    let (heat, mut fastest) = (&fields[Channel::Temperature][..], zero);
    let mut sums = Sums::NOTHING;
    for y in 0..cells.y {
        let first = IVec3::new(0, y, z);
        let start = layout.index(first);
        let low = [packets(u, start, count), packets(v, start, count), packets(w, start, count)];
        let high = [
            packets(u, start + 1, count),
            packets(v, start + layout.row, count),
            packets(w, start + layout.plane, count),
        ];
        let spin = packets(curl[3], layout.row_start(y), count);
        let (own, heat) = (packets(smoke, start, count), packets(heat, start, count));
        let next = [
            packets(smoke, start + 1, count),
            packets(smoke, layout.index(fields.nearest_cell(first + IVec3::Y)), count),
            packets(smoke, layout.index(fields.nearest_cell(first + IVec3::Z)), count),
        ];
        let mut row = [zero; 7];
        for packet in 0..count {
            let x = f32x8::load_array(simd, LANE_NUMBERS) + (packet * LANES) as f32;
            let (is_inside, density) = (x.simd_lt(cells.x as f32), load(simd, &own[packet]));
            let (mut speed_squared, mut slope_squared) = (zero, zero);
            for axis in 0..3 {
                let velocity =
                    (load(simd, &low[axis][packet]) + load(simd, &high[axis][packet])) * 0.5;
                speed_squared += velocity * velocity;
                let slope = load(simd, &next[axis][packet]) - density;
                let slope = if axis == 0 {
                    x.simd_lt((cells.x - 1) as f32).select(slope, zero)
                } else {
                    slope
                };
                slope_squared += slope * slope;
            }
            let spin = load(simd, &spin[packet]);
            let terms = [
                density,
                density * x,
                speed_squared,
                spin * spin,
                density * density,
                slope_squared,
                load(simd, &heat[packet]),
            ];
            for (sum, term) in row.iter_mut().zip(terms) {
                *sum += is_inside.select(term, zero);
            }
            fastest = fastest.max(is_inside.select(speed_squared, zero));
            least = least.min(is_inside.select(density, least));
            most = most.max(is_inside.select(density, most));
        }
        let density = f64::from(row[0].reduce_sum());
        sums = sums.plus(Sums {
            density,
            moment: DVec3::new(
                row[1].reduce_sum().into(),
                density * f64::from(y),
                density * f64::from(z),
            ),
            speed_squared: row[2].reduce_sum().into(),
            curl_squared: row[3].reduce_sum().into(),
            density_squared: row[4].reduce_sum().into(),
            slope_squared: row[5].reduce_sum().into(),
            heat: row[6].reduce_sum().into(),
            ..Sums::NOTHING
        });
    }
    Sums {
        range: [least.reduce_min(), most.reduce_max()],
        top_speed_squared: fastest.reduce_max(),
        ..sums
    }
}
