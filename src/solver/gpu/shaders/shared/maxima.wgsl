// The largest magnitudes found, as bits. A maximum is the same in whatever order it is taken.

struct Maxima {
    speeds: array<atomic<u32>, 3>,
    // Of the outflow over its target, from the velocities.
    excess: atomic<u32>,
    // Of conjugate gradients.
    residual: atomic<u32>,
    // Not zero once an expression has given a NaN or an infinity.
    fault: atomic<u32>,
}
