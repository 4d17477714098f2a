//! Command lines written out so that a POSIX shell reads back the same words.

/// Joins words, quoting each that holds anything a shell would act on.
pub(crate) fn shell_line(words: &[String]) -> String {
    let quote = |word: &String| {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_./,:=+".contains(letter);
        if !word.is_empty() && word.chars().all(is_plain) {
            word.clone()
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

#[cfg(all(test, unix))]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn the_shell_reads_back_every_word_as_it_was() {
        let words = ["plain", "", "a b", "it's", "\"$HOME\"", "`id`;*", "é\n\\", "~", "#"];
        let line = format!("printf '%s|' {}", shell_line(&words.map(String::from)));
        let printed = Command::new("sh").args(["-c", &line]).output().unwrap().stdout;
        assert_eq!(String::from_utf8(printed).unwrap(), words.join("|") + "|");
    }
}
