//! What holds for any text and any well-formed expression.

use glam::Vec3;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{agrees, compile, field, in_lanes, scattered};
use crate::expr::{Point, library};
use crate::simd;

/// An expression with only the brackets that it needs, the same with all of them, and how tightly
/// its outermost operator binds.
#[derive(Clone, Debug)]
struct Written {
    sparing: String,
    bracketed: String,
    tightness: u8,
}

impl Written {
    fn at_least(&self, tightness: u8) -> String {
        if self.tightness < tightness {
            format!("({})", self.sparing)
        } else {
            self.sparing.clone()
        }
    }
}

/// Only exactly rounded operations, so that the evaluators must agree to the bit.
fn expressions() -> impl Strategy<Value = Written> {
    let leaves = select(&["$P", "$P[1]", "$P[2]", "$time", "2", "0.75", "[1, 0, 3]"][..])
        .prop_map(|text| Written { sparing: text.into(), bracketed: text.into(), tightness: 9 });
    const INFIX: &[(&str, u8)] = &[
        ("||", 1),
        ("&&", 2),
        ("==", 3),
        ("!=", 3),
        ("<", 4),
        (">=", 4),
        ("+", 5),
        ("-", 5),
        ("*", 6),
        ("%", 6),
    ];
    leaves.prop_recursive(6, 60, 3, |inner| {
        let infix = (inner.clone(), select(INFIX), inner.clone());
        let prefix = (select(&["-", "~", "!"][..]), inner.clone());
        let call = (select(&["min", "max", "cross", "hypot"][..]), inner.clone(), inner.clone());
        prop_oneof![
            4 => infix.prop_map(|(a, (symbol, tightness), b)| Written {
                sparing: format!("{} {symbol} {}", a.at_least(tightness), b.at_least(tightness + 1)),
                bracketed: format!("({} {symbol} {})", a.bracketed, b.bracketed),
                tightness,
            }),
            1 => prefix.prop_map(|(symbol, a)| Written {
                sparing: format!("{symbol}{}", a.at_least(7)),
                bracketed: format!("({symbol}{})", a.bracketed),
                tightness: 7,
            }),
            1 => (inner.clone(), inner.clone(), inner).prop_map(|(test, a, b)| Written {
                sparing: format!("{} ? {} : {}", test.at_least(1), a.sparing, b.sparing),
                bracketed: format!("({} ? {} : {})", test.bracketed, a.bracketed, b.bracketed),
                tightness: 0,
            }),
            1 => call.prop_map(|(name, a, b)| Written {
                sparing: format!("({} -> {name}({}))", a.sparing, b.sparing),
                bracketed: format!("{name}({}, {})", a.bracketed, b.bracketed),
                tightness: 9,
            }),
        ]
    })
}

fn token_soup() -> impl Strategy<Value = String> {
    let tokens =
        "( ) [ ] { } , ; ? : -> + - ^ ! < == && = += if else a $P $time 1 .5 E sin # \\n é $";
    prop::collection::vec(select(tokens.split(' ').collect::<Vec<_>>()), 0..12)
        .prop_map(|tokens| tokens.join(" "))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_compiles_or_is_refused_with_a_span_inside_it(text in prop_oneof![token_soup(), ".{0,20}"]) {
        if let Err(mistake) = compile(&text) {
            prop_assert!(text.get(mistake.span).is_some() && !mistake.message.is_empty());
        }
    }

    #[test]
    fn precedence_means_the_same_as_brackets(written in expressions()) {
        prop_assert_eq!(compile(&written.sparing).unwrap(), compile(&written.bracketed).unwrap());
    }

    #[test]
    fn folding_and_lanes_change_no_result(written in expressions(), time in select(&[0.0_f32, 1.0, 2.5][..])) {
        let (field, points) = (field(&written.sparing, time), scattered(19, 3.0));
        for (&point, found) in points.iter().zip(in_lanes(&field, simd::level(), &points)) {
            prop_assert!(agrees(found, field.program().evaluate(&Point::at(point)), 0.0));
        }
    }

    #[test]
    fn any_call_with_wild_arguments_runs_or_is_refused_at_its_name(
        name in select(library::public_names().collect::<Vec<_>>()),
        arguments in prop::collection::vec(select(&["$P", "0", "-1", "3", "1/0", "0/0", "1e30 * $P"][..]), 0..6),
    ) {
        match compile(&format!("{name}({})", arguments.join(", "))) {
            Ok(expression) => drop(in_lanes(&expression.bind(0.0, 1.0), simd::level(), &[Vec3::ONE; 20])),
            Err(mistake) => prop_assert_eq!(mistake.span, 0..name.len()),
        }
    }
}
