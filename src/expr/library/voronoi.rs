//! The search for the nearest sites of cellular noise (Worley 1996).

use super::inline;
use crate::expr::builder::Builder;
use crate::expr::error::Mistake;
use crate::expr::lower::choose;
use crate::expr::op::{Binary, Unary};
use crate::expr::program::Typed;

/// Takes a point, the jitter and a rank. Gives the nearest site in the 27 cells around the point
/// for rank 0, and the second nearest for rank 1.
pub(super) fn ranked_site(builder: &mut Builder, arguments: &[Typed]) -> Result<Typed, Mistake> {
    let (point, jitter, rank) = (arguments[0], arguments[1], arguments[2]);
    let far = builder.constant(f32::MAX);
    // Each with the square of its distance.
    let (mut nearest, mut second) = ((point, far), (point, far));
    for neighbour in 0..27 {
        let steps = [neighbour / 9, neighbour / 3 % 3, neighbour % 3];
        let cell = Typed::vector([0, 1, 2].map(|axis| {
            let own = builder.unary(Unary::Floor, point.components[axis]);
            let step = builder.constant(steps[axis] as f32 - 1.0);
            builder.binary(Binary::Add, own, step)
        }));
        let site = inline(builder, "_site", &[cell, jitter]);
        let offset = Typed::vector([0, 1, 2].map(|axis| {
            builder.binary(Binary::Subtract, site.components[axis], point.components[axis])
        }));
        let mut candidate = (site, inline(builder, "dot", &[offset, offset]).first());
        // An insertion sort: the loser of each comparison goes on to the next.
        for best in [&mut nearest, &mut second] {
            let wins = builder.binary(Binary::Less, candidate.1, best.1);
            [*best, candidate] = [(candidate, *best), (*best, candidate)]
                .map(|(a, b)| (choose(builder, wins, a.0, b.0), builder.select(wins, a.1, b.1)));
        }
    }
    Ok(choose(builder, rank.first(), second.0, nearest.0))
}
