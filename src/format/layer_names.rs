//! Names for an EXR's layers that stay distinct in Nuke.
//!
//! Nuke's reader (`ExrChannelNameToNuke.cpp`, among its sample plug-ins) drops the digits that begin
//! a layer's name and makes `_` of all but letters and digits. So it takes `1.R` for the picture's red.

use std::collections::BTreeSet;

/// What Nuke takes for the picture itself.
const PICTURE: [&str; 4] = ["", "Ci", "rgb", "rgba"];

/// Changes only the names that Nuke would merge, since compositing scripts refer to the others.
pub(super) fn kept_apart(names: &[&str]) -> Vec<String> {
    let mut taken = BTreeSet::from(PICTURE.map(str::to_owned));
    // Of two that clash, the one that Nuke reads as it is written keeps its name.
    let mut order: Vec<_> = (0..names.len()).collect();
    order.sort_by_key(|&nth| in_nuke(names[nth]).is_none_or(|read| read != names[nth]));
    order.retain(|&nth| !in_nuke(names[nth]).is_some_and(|read| taken.insert(read)));

    let mut written: Vec<_> = names.iter().copied().map(str::to_owned).collect();
    for nth in order {
        written[nth] = format!("light_{}", with_underscores(names[nth]));
        while !taken.insert(written[nth].clone()) {
            written[nth].push('_');
        }
    }
    written
}

/// Nuke cuts a channel's name at its first two dots only, so a layer with two of its own is lost.
fn in_nuke(name: &str) -> Option<String> {
    let parts = name.split('.').map(|part| part.trim_start_matches(|it: char| it.is_ascii_digit()));
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).map(with_underscores).collect();
    (name.matches('.').count() < 2).then(|| parts.join("_"))
}

fn with_underscores(text: &str) -> String {
    text.bytes().map(|byte| if byte.is_ascii_alphanumeric() { byte.into() } else { '_' }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_nuke_keeps_apart_stay_as_they_are() {
        let names = ["key", "Key", "rim é", "2nd", "fill.001", "quad0"];
        assert_eq!(kept_apart(&names), names);
    }

    #[test]
    fn names_that_nuke_would_merge_are_changed() {
        for (names, written) in [
            (["1", "2.5"], ["light_1", "light_2_5"]),
            (["rgba", "Ci"], ["light_rgba", "light_Ci"]),
            (["1key", "key"], ["light_1key", "key"]),
            (["Sun.001", "Sun.002"], ["Sun.001", "light_Sun_002"]),
            (["key left", "key-left"], ["key left", "light_key_left"]),
            (["1", "light 1"], ["light_1_", "light 1"]),
            (["a.b.c", "a.b"], ["light_a_b_c", "a.b"]),
        ] {
            assert_eq!(kept_apart(&names), written);
        }
    }
}
