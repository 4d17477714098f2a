// Subtracts from a grid its mean over each region. A workgroup takes a piece of one region: in the
// first pass it adds up its piece, and in the second it adds up its region's pieces and subtracts.

struct Run {
    first: i32,
    length: i32,
}

struct Piece {
    // Ranges, with the end left out.
    runs: array<u32, 2>,
    region: array<u32, 2>,
    // One over the cells in the region.
    share: f32,
}

@group(0) @binding(1) var<uniform> is_second_pass: f32;
@group(0) @binding(10) var<storage> runs: array<Run>;
@group(0) @binding(11) var<storage> pieces: array<Piece>;
@group(0) @binding(20) var<storage, read_write> values: array<f32>;
@group(0) @binding(21) var<storage, read_write> totals: array<f32>;

const LANES = LIST_GROUP;
const RUNS_AT_ONCE = LANES / u32(RUN_LANES);

var<workgroup> region_total: f32;

// Adds `change` to this lane's cells of the piece, and returns their sum.
fn shift(piece: Piece, lane: u32, change: f32) -> f32 {
    var sum = 0.0;
    for (var at = piece.runs[0] + lane / u32(RUN_LANES); at < piece.runs[1]; at += RUNS_AT_ONCE) {
        let run = runs[at];
        for (var x = i32(lane) % RUN_LANES; x < run.length; x += RUN_LANES) {
            sum += values[run.first + x];
            if change != 0.0 {
                values[run.first + x] += change;
            }
        }
    }
    return sum;
}

@compute @workgroup_size(LANES)
fn main(
    @builtin(local_invocation_index) lane: u32,
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
) {
    let own = group.y * groups.x + group.x;
    if own >= arrayLength(&pieces) {
        return;
    }
    let piece = pieces[own];
    if is_second_pass == 0.0 {
        let total = workgroup_sum(lane, shift(piece, lane, 0.0));
        if lane == 0u {
            totals[own] = total;
        }
        return;
    }
    var term = 0.0;
    for (var other = piece.region[0] + lane; other < piece.region[1]; other += LANES) {
        term += totals[other];
    }
    let total = workgroup_sum(lane, term);
    if lane == 0u {
        region_total = total;
    }
    workgroupBarrier();
    shift(piece, lane, -region_total * piece.share);
}
