// Adds up a value from each of a workgroup's `LANES`, always in the same order.

var<workgroup> terms: array<f32, LANES>;

// Only lane 0 gets the sum. Two barriers do, where a tree of pairs would need one for each level.
fn workgroup_sum(lane: u32, term: f32) -> f32 {
    const GATHERERS = 16u;
    terms[lane] = term;
    workgroupBarrier();
    var sum = 0.0;
    if lane < GATHERERS {
        for (var other = lane; other < LANES; other += GATHERERS) {
            sum += terms[other];
        }
        terms[lane] = sum;
    }
    workgroupBarrier();
    if lane == 0u {
        for (var other = 1u; other < GATHERERS; other++) {
            sum += terms[other];
        }
    }
    return sum;
}
