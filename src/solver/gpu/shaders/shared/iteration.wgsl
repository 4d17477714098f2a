// Makes a kernel part of an iteration, which is skipped once the solve is done.

@group(0) @binding(11) var<storage> progress: Progress;

fn is_needed() -> bool {
    return progress.is_done == 0u;
}
