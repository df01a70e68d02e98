//! Marks hunks that drop a whole definition. A model that answers with only the part that it changed leaves
//! no placeholder, so this cannot be told from a removal that was asked for, and the user must choose.

use std::collections::HashSet;

use crate::align::Edit;
use crate::prose::{is_in, words};
use crate::scan::Line;

const DEFINERS: &str = "def|fn|func|function|fun|sub|class|struct|enum|interface|trait";
const REMOVES_DEFINITION: &str = "This removes a whole definition.";

pub(crate) fn mark(old: &[Line<'_>], new: &[Line<'_>], edits: &mut [Edit]) {
    let vocabulary =
        |lines: &[Line<'_>]| lines.iter().flat_map(|line| words(&line.code)).collect::<HashSet<_>>();
    let (before, after) = (vocabulary(old), vocabulary(new));
    let unknown_in = |lines: &[Line<'_>], known: &HashSet<String>| {
        lines.iter().filter_map(defined_name).filter(|name| !known.contains(name)).count()
    };
    // As many new names as lost ones is a renaming.
    if unknown_in(old, &after) <= unknown_in(new, &before) {
        return;
    }
    for edit in edits {
        if unknown_in(&old[edit.old.clone()], &after) > unknown_in(&new[edit.new.clone()], &before) {
            edit.warning = Some(REMOVES_DEFINITION);
        }
    }
}

pub(crate) fn defined_name(line: &Line<'_>) -> Option<String> {
    words(&line.code).skip_while(|word| !is_in(DEFINERS, word)).nth(1)
}

#[cfg(test)]
mod tests {
    use crate::{Selection, fit};

    fn warned(reply: &str) -> Vec<bool> {
        let code = "def one():\n    x = 1\n    return x\n\ndef two_more():\n    return 2\n\ndef two_less():\n    return 3\n";
        let fitted = fit(Selection { code, path: "a.py", language: None, adds_only: false }, reply).unwrap();
        fitted.hunks.iter().map(|hunk| hunk.warning.is_some()).collect()
    }

    #[test]
    fn a_dropped_definition_starts_out_rejected_and_a_renamed_one_does_not() {
        let (one, more) = ("def one():\n    x = 10\n    return x\n", "\ndef two_more():\n    return 2\n");
        assert_eq!(warned(one), [false, true]);
        assert_eq!(warned(&format!("{one}{more}")), [false, true]);
        assert_eq!(warned(&format!("{one}{more}\ndef three():\n    return 3\n")), [false, false]);
    }
}
