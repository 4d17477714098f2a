// The numbers of conjugate gradients. They stay on the device from one iteration to the next.

struct Progress {
    // The residual's dot product with its preconditioned self.
    alignment: f32,
    // The share of the last direction in the next one.
    kept: f32,
    // Of the step along that direction.
    length: f32,
    // The largest residual after the first iteration, and the least that it has been.
    first: f32,
    least: f32,
    iterations: u32,
    // Once this is set, the iterations that are already queued do nothing.
    is_done: u32,
}
