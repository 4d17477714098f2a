//! The argument of `--vary`: keys, and the values to give them in turn.

use std::str::FromStr;

/// More would not fit side by side.
const MOST_VALUES: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Vary {
    /// One scene key, or several joined by `+` that all take the same value.
    pub key: String,
    /// Each as `--set` takes it. There are two or more, and no two alike.
    pub values: Vec<String>,
}

impl Vary {
    /// Linear against cubic: in the renderer, and in the solver if there is one.
    pub(crate) fn interpolation(has_solver: bool) -> Self {
        let solver = if has_solver { "solver.interpolation+" } else { "" };
        let values = ["linear", "cubic"].map(String::from).into();
        Self { key: format!("{solver}smoke.interpolation"), values }
    }

    pub(super) fn overrides(&self, value: &str) -> Vec<String> {
        self.key.split('+').map(|key| format!("{}={value}", key.trim())).collect()
    }

    /// The last part of the first key, which is enough to tell variants by.
    pub(super) fn short_key(&self) -> &str {
        let first = self.key.split('+').next().unwrap_or_default();
        first.rsplit('.').next().unwrap_or_default().trim()
    }

    /// A folder name for each value, safe and distinct on any file system.
    pub(super) fn folders(&self) -> Vec<String> {
        const LONGEST: usize = 48;
        let mut folders = Vec::new();
        for value in &self.values {
            let text = format!("{}-{value}", self.short_key()).to_ascii_lowercase();
            let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-._".contains(c));
            let mut folder = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
            folder.truncate(LONGEST);
            while folders.contains(&folder) {
                folder.push('+');
            }
            folders.push(folder);
        }
        folders
    }
}

impl FromStr for Vary {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORM: &str = "write KEY=A,B,… as in solver.vorticity=0,2,6";
        let (key, list) = text.split_once('=').ok_or(format!("it has no values; {FORM}"))?;
        let values = split_values(list);
        let repeated = (0..values.len()).find(|&nth| values[..nth].contains(&values[nth]));
        if key.split('+').any(|key| key.trim().is_empty()) {
            Err(format!("a key is missing; {FORM}"))
        } else if values.iter().any(String::is_empty) {
            Err(format!("a value is missing; {FORM}"))
        } else if !(2..=MOST_VALUES).contains(&values.len()) {
            Err(format!("a comparison takes 2 to {MOST_VALUES} values, not {}", values.len()))
        } else if let Some(nth) = repeated {
            Err(format!("the value {} is given twice", values[nth]))
        } else {
            Ok(Self { key: key.trim().to_owned(), values })
        }
    }
}

/// Splits at the commas that lie outside brackets and quotes, so a value may be a vector.
fn split_values(list: &str) -> Vec<String> {
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    let is_separator = |character| {
        match (quote, character) {
            _ if is_escaped => is_escaped = false,
            (Some('"'), '\\') => is_escaped = true,
            (Some(open), _) if character == open => quote = None,
            (None, '"' | '\'') => quote = Some(character),
            (None, '[' | '{' | '(') => depth += 1,
            (None, ']' | '}' | ')') => depth -= 1,
            (None, ',') => return depth == 0,
            _ => {}
        }
        false
    };
    list.split(is_separator).map(|value| value.trim().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_within_a_value_do_not_split_it() {
        let vary: Vary = r#"a.b+c=[1, 2],"x\",(", max($t,1),{k=[1,2]}"#.parse().unwrap();
        assert_eq!(vary.values, ["[1, 2]", r#""x\",(""#, "max($t,1)", "{k=[1,2]}"]);
        assert_eq!(vary.overrides("7"), ["a.b=7", "c=7"]);
    }

    #[test]
    fn folders_are_plain_distinct_names() {
        let vary: Vary = "volume.file=../a,../A,..:a,-0.5".parse().unwrap();
        assert_eq!(vary.folders(), ["file-.._a", "file-.._a+", "file-.._a++", "file--0.5"]);
    }
}
