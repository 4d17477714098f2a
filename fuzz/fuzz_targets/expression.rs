//! The expression compiler, on any text: it may refuse it, but never panic, hang or point outside
//! it. Whatever compiles also runs.

#![no_main]

#[path = "../../src"]
mod source {
    pub mod expr;
    pub mod simd;
}

use expr::{Expression, Point, PointInput, Row, Scope, Type};
use glam::Vec3;
use source::{expr, simd};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let scope = Scope::new(&PointInput::OF_AIR).with_variable("gust", Type::Vector, Vec3::X);
    match Expression::compile(text, &scope, "") {
        Err(mistake) => assert!(text.get(mistake.span).is_some()),
        Ok(expression) => {
            let field = expression.bind(0.5, 12.0);
            let rising: [f32; 37] = std::array::from_fn(|index| 0.3 * index as f32 - 3.0);
            let level = [0.25; 37];
            let row = Row {
                position: [&rising, &level, &level],
                velocity: [&level, &rising, &level],
                air: [&level, &rising, &level, &rising],
                ..Row::default()
            };
            let _ = field.at(&Point::default());
            let _ = field.evaluate_row(&row, [&mut [0.0; 37], &mut [0.0; 37], &mut [0.0; 37]]);
        }
    }
});
