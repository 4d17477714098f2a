// Semi-Lagrangian advection (Stam 1999): a sample takes what is now where its air came from.

@group(0) @binding(14) var<storage> solids: Solids;
@group(0) @binding(20) var<storage, read_write> carried: array<f32>;
// For MacCormack's limiter: the lowest of the eight samples that each value came from.
@group(0) @binding(21) var<storage, read_write> sources: array<i32>;

fn visit(at: vec3i) {
    let by = within_ghosts(at, trace(at, -1.0));
    let spot = locate(at, by);
    var value = resample(spot);
    var source = spot.lowest;
    if IS_SMOKE {
        // Where the eight agree, as they do in clean air, the limiter allows no correction.
        let bounds = range(square(RESAMPLED, source), square(RESAMPLED, source + grid.plane));
        source = select(source, UNCORRECTED, bounds.x == bounds.y);
        if solids.low.x <= solids.high.x && may_meet_solid(at, by) {
            let guarded = obstructed(at, by);
            value = select(value, guarded.value, guarded.is_obstructed);
            source = select(source, UNCORRECTED, guarded.is_obstructed);
        }
    }
    carried[index_of(at)] = value;
    if transport.is_corrected != 0.0 {
        sources[index_of(at)] = source;
    }
}
