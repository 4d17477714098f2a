//! Burning, one cell at a time.

use crate::solver::combustion::Reaction;

/// A cell's fuel, flame, temperature and density after a step, and the fuel that burnt in it.
pub(in crate::solver) fn react(
    reaction: &Reaction,
    [fuel, flame, temperature, density]: [f32; 4],
) -> ([f32; 4], f32) {
    let radiate = |it: f32| it / (1.0 + reaction.radiated * it.max(0.0).powi(3)).cbrt();
    let burnt = if temperature >= reaction.ignition { fuel * reaction.burnt_share } else { 0.0 };
    let lost = (flame + burnt).min(reaction.fading);
    let after = [
        fuel - burnt,
        (flame + burnt - lost).min(1.0),
        radiate(radiate(temperature) + reaction.heat * burnt),
        density + reaction.soot * lost,
    ];
    (after, burnt)
}
