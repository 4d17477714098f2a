//! `plumetrace eval`.

use crate::support::Folder;

#[test]
fn every_reference_value_from_seexpr_is_printed() {
    let folder = Folder::new();
    let rows: Vec<_> = include_str!("../expressions.tsv").lines().skip(1).collect();
    assert_eq!(rows.len(), 160);
    for row in rows {
        let columns: Vec<_> = row.split('\t').collect();
        let arguments = ["eval", columns[0], "--at", columns[1], "--time", columns[2]];
        let stdout = folder.run_with(&arguments).succeeds().stdout;
        let printed: Vec<f64> = stdout.split_whitespace().map(|n| n.parse().unwrap()).collect();
        assert!(matches!(printed.len(), 1 | 3), "{row}: {stdout}");
        for (found, expected) in printed.iter().cycle().zip(&columns[3..]) {
            let expected: f64 = expected.parse().unwrap();
            // The reference was computed in double precision.
            assert!((found - expected).abs() <= 1e-5 * expected.abs().max(1.0), "{row}: {stdout}");
        }
    }
}

#[test]
fn a_scalar_prints_as_one_number_and_a_vector_as_three() {
    let folder = Folder::new();
    assert_eq!(folder.run("eval $frame --time -0.5").succeeds().stdout, "-12\n");
    assert_eq!(folder.run("eval -$P --at -1,0,0.1").succeeds().stdout, "1 0 -0.1\n");
    assert_eq!(folder.json("eval [0.1,2,3]")["value"], serde_json::json!([0.1, 2.0, 3.0]));
}

#[test]
fn variables_and_the_state_of_the_air_can_be_given() {
    let line = "eval $V*$gust+$density --variable gust=2 --variable V=0,1,-3";
    assert_eq!(Folder::new().run(line).succeeds().stdout, "0 2 -6\n");
}

#[test]
fn a_mistake_is_underlined() {
    let outcome = Folder::new().run_with(&["eval", "2 * lenght($P)"]).exits(2);
    let expected = "\
error: unknown function `lenght`
 --> EXPR:1:5
  |
1 | 2 * lenght($P)
  |     ^^^^^^
  |
  = help: did you mean `length`?
";
    assert_eq!(outcome.stderr, expected);
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let folder = Folder::new();
    folder.run_with(&["eval", ""]).exits(2).says("expected a value");
    folder.run_with(&["eval", &"(".repeat(20_000)]).exits(2).says("more than 100 levels");
    folder.run("eval 1 --at 1,2").exits(2).says("three numbers");
    folder.run("eval 1 --time nan").exits(2).says("not a finite number");
    folder
        .run("eval log($P[0]) --at -1,0,0 --time 2")
        .exits(1)
        .says("`log($P[0])` is not a number (NaN) at $P = [-1, 0, 0] when $time = 2");
}
