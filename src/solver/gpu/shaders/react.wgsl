// Turns hot fuel into flame and heat, and leaves the fuel that burnt and the flame that was lost.

struct Reaction {
    ignition: f32,
    burnt_share: f32,
    heat: f32,
    fading: f32,
    radiated: f32,
}

@group(0) @binding(1) var<uniform> reaction: Reaction;
@group(0) @binding(20) var<storage, read_write> fuel: array<f32>;
@group(0) @binding(21) var<storage, read_write> flame: array<f32>;
@group(0) @binding(22) var<storage, read_write> temperature: array<f32>;
@group(0) @binding(23) var<storage, read_write> burnt: array<f32>;
@group(0) @binding(24) var<storage, read_write> lost: array<f32>;

const SITE = vec3i();

fn radiate(own: f32) -> f32 {
    let warmth = max(own, 0.0);
    let cube = min(1.0 + reaction.radiated * warmth * warmth * warmth, 1e30);
    return select(own, own * pow(cube, -1.0 / 3.0), cube > 1.0);
}

fn visit(cell: vec3i) {
    let index = index_of(cell);
    let used = select(0.0, fuel[index] * reaction.burnt_share, temperature[index] >= reaction.ignition);
    let alight = flame[index] + used;
    burnt[index] = used;
    lost[index] = min(alight, reaction.fading);
    fuel[index] -= used;
    flame[index] = min(alight - min(alight, reaction.fading), 1.0);
    temperature[index] = radiate(radiate(temperature[index]) + reaction.heat * used);
}
