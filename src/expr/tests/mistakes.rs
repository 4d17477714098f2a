//! What a user is told about a wrong expression. The wording is part of the product.

use super::compile;
use crate::expr::parse::MAX_NESTING;
use crate::expr::{Expression, Scope};

#[test]
fn a_mistake_points_at_its_cause_and_offers_a_fix() {
    // The text, what is underlined, the message, and words of the hint.
    for (text, underlined, message, hint) in [
        ("2 * $tmie", "$tmie", "unknown variable `$tmie`", "did you mean `$time`?"),
        ("$p", "$p", "unknown variable `$p`", "did you mean `$P`?"),
        ("$PI", "$PI", "unknown variable `$PI`", "did you mean `PI`?"),
        ("$P.y", "$P.y", "unknown variable `$P.y`", "did you mean `$P[1]`?"),
        ("$Cs", "$Cs", "unknown variable `$Cs`", "surface variables"),
        ("0 ? lenght($P) : 1", "lenght", "unknown function `lenght`", "did you mean `length`?"),
        ("_unit(1)", "_unit", "unknown function `_unit`", "docs/expressions.md"),
        ("clamp(1, 2)", "clamp", "`clamp` does not take 2 arguments", "`clamp(x, lo, hi)`"),
        ("wchoose(1,2,3,4,5,6)", "wchoose", "`wchoose` does not take 6 arguments", "c1, w1"),
        ("rand()", "rand", "`rand` is not supported", "`hash(…)`"),
        ("perlin($P)", "perlin", "`perlin` is not supported", "`noise`"),
        ("map($P)", "map", "`map` is not supported", "texture"),
        ("printf(\"x\")", "\"", "string literals are not supported", ""),
        ("$a::b", "::", "names with `::` are not supported", ""),
        ("def f() { 1 } 2", "def", "user-defined functions (`def`) are not supported", ""),
        ("1 + [1, 2]", "[1, 2]", "vectors of length 2 are not supported", "three"),
        ("E = 3; 1", "E", "`E` is a reserved word", "`$E`"),
        ("$sin(1)", "$sin", "a function takes no `$`", "`sin(…)`"),
        ("a = $P; a[0] = 1; a", "=", "expected an operator or the end, found `=`", "component"),
        ("1;", ";", "expected an operator or the end, found `;`", "only an assignment"),
        ("a = 1;", "", "expected a result, but the expression ends here", "without a `;`"),
        ("sin(1", "", "expected `,` or `)`, but the expression ends here", ""),
        ("", "", "expected a value, but the expression ends here", ""),
        ("if (1) { 2 } 3", "2", "expected `}`, found `2`", "only assignments"),
        ("if (1) { a = 1; } $a", "$a", "`$a` is not set on every path through the `if`", "`else`"),
        ("1 × 2", "×", "unexpected character `×`", ""),
        ("curve(0, $time, 1, 1)", "curve", "each point of a curve must be constant", "`$time`"),
        ("curve(0, 0, 1, 5)", "curve", "a curve has no code 5", "monotone"),
        ("voronoi($P, 1, $time)", "voronoi", "`jitter` of `voronoi` must be constant", ""),
    ] {
        let mistake = compile(text).unwrap_err();
        assert_eq!((&text[mistake.span.clone()], &*mistake.message), (underlined, message));
        assert!(mistake.hint.as_deref().unwrap_or("").contains(hint), "{text}: {mistake:?}");
    }
}

#[test]
fn a_value_that_is_one_per_frame_refuses_the_point() {
    let mistake = Expression::compile("1 + $P", &Scope::default(), "").unwrap_err();
    assert_eq!(mistake.span, 4..6);
    assert_eq!(
        mistake.message,
        "`$P` cannot be used here: this value cannot vary from point to point"
    );
}

#[test]
fn nesting_is_refused_just_past_the_limit() {
    for (open, core, close, end) in [
        ("(", "1", ")", ""),
        ("sin(", "1", ")", ""),
        ("[0,0,", "1", "]", ""),
        ("1[", "0", "]", ""),
        ("-", "1", "", ""),
        ("1^", "1", "", ""),
        ("1?", "1", ":1", ""),
        ("if(1){", "", "}", "1"),
        ("1||1&&1==1<1+1*(", "1", ")", ""),
    ] {
        let nested =
            |depth| compile(&[&open.repeat(depth), core, &close.repeat(depth), end].concat());
        assert!(nested(MAX_NESTING).is_ok(), "{open}");
        for depth in [MAX_NESTING + 1, 1900] {
            let message = nested(depth).unwrap_err().message;
            assert_eq!(message, "the expression is nested more than 100 levels deep");
        }
    }
}

#[test]
fn an_enormous_expression_is_refused() {
    let message = compile(&format!("$P{}", "->pvoronoi()".repeat(100))).unwrap_err().message;
    assert_eq!(message, "the expression needs more than 50000 instructions");
    let message = compile(&"1+".repeat(100_000)).unwrap_err().message;
    assert_eq!(message, "the expression is longer than 32768 bytes");
}
