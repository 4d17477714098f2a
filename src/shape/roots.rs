//! The real roots of polynomials, whose constant comes first.

const HALVINGS: usize = 36;

/// In the form that loses no digits when one root is far smaller than the other.
pub(super) fn of_quadratic([c, b, a]: [f64; 3]) -> impl Iterator<Item = f64> {
    let half_sum = -0.5 * (b + (b * b - 4.0 * a * c).sqrt().copysign(b));
    [half_sum / a, c / half_sum].into_iter().filter(|root| root.is_finite())
}

/// Those within `reach` of zero, in order, up to a quartic's. Each lies between two of its slope's.
pub(super) fn within(terms: &[f64], reach: f64, found: &mut dyn FnMut(f64)) {
    if terms.len() < 2 {
        return;
    }
    let value = |t: f64| terms.iter().rev().fold(0.0, |sum, term| sum * t + term);
    let mut from = -reach;
    let mut search_up_to = |end: f64| {
        let (mut low, mut high) = (std::mem::replace(&mut from, end), end);
        let is_rising = value(low) < 0.0;
        if is_rising == (value(high) < 0.0) {
            return;
        }
        for _ in 0..HALVINGS {
            let middle = low.midpoint(high);
            *(if (value(middle) < 0.0) == is_rising { &mut low } else { &mut high }) = middle;
        }
        found(low.midpoint(high));
    };
    let slope = [1, 2, 3, 4].map(|power| terms.get(power).map_or(0.0, |it| it * power as f64));
    within(&slope[..terms.len() - 1], reach, &mut search_up_to);
    search_up_to(reach);
}
