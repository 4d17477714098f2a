//! Tests of the language, with the helpers that they share.

mod fields;
mod language;
mod mistakes;
mod noise;
mod properties;
mod rows;
#[cfg(feature = "gpu")]
mod shaders;

use glam::Vec3;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::{Expression, Field, Mistake, Point, PointInput, Row, Scope};

/// A value that SeExpr computed.
struct Reference {
    text: &'static str,
    position: Vec3,
    time: f32,
    expected: Vec3,
}

fn reference_rows() -> impl Iterator<Item = Reference> {
    include_str!("../../../tests/expressions.tsv").lines().skip(1).map(|row| {
        let (text, numbers) = row.split_once('\t').unwrap();
        let numbers: Vec<f32> = numbers.split([',', '\t']).map(|n| n.parse().unwrap()).collect();
        let (position, expected) = (Vec3::from_slice(&numbers), Vec3::from_slice(&numbers[4..]));
        Reference { text, position, time: numbers[3], expected }
    })
}

fn compile(text: &str) -> Result<Expression, Mistake> {
    Expression::compile(text, &Scope::new(&PointInput::OF_AIR), "`test`")
}

#[track_caller]
fn field(text: &str, time: f32) -> Field {
    compile(text).unwrap_or_else(|mistake| panic!("{text}: {mistake:?}")).bind(time, 1.0)
}

#[track_caller]
fn value(text: &str, position: Vec3) -> Vec3 {
    field(text, 0.5).at(&Point::at(position)).unwrap()
}

/// Seeded points in a cube of side 2·`reach` about the origin.
fn scattered(count: usize, reach: f32) -> Vec<Vec3> {
    let mut random = Pcg32::seed_from_u64(1);
    (0..count).map(|_| Vec3::from([(); 3].map(|()| random.random_range(-reach..reach)))).collect()
}

/// The results of the SIMD kernel at one level, finite or not.
fn in_lanes(field: &Field, level: fearless_simd::Level, points: &[Vec3]) -> Vec<Vec3> {
    let [x, y, z] =
        [0, 1, 2].map(|axis| points.iter().map(|point| point[axis]).collect::<Vec<_>>());
    let row = Row { position: [&x, &y, &z], ..Row::default() };
    let mut results = [(); 3].map(|()| vec![0.0; points.len()]);
    let is_finite = field.kernel().run(level, &row, &mut results.each_mut().map(|r| &mut r[..]));
    assert_eq!(is_finite, results.iter().flatten().all(|value| value.is_finite()));
    (0..points.len()).map(|index| results.each_ref().map(|result| result[index]).into()).collect()
}

/// Within `tolerance` × max(1, |expected|), or the same infinity, or both NaN.
fn agrees(found: Vec3, expected: Vec3, tolerance: f32) -> bool {
    found.to_array().into_iter().zip(expected.to_array()).all(|(a, b)| {
        let is_close = b.is_finite() && (a - b).abs() <= tolerance * b.abs().max(1.0);
        is_close || a == b || (a.is_nan() && b.is_nan())
    })
}
