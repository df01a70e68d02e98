//! Turns a terminal's output into plain lines, and tells signal from noise.

const LONGEST_LINE: usize = 500;

/// As a terminal would show them, but cut to a length.
pub fn plain_lines(output: &str) -> Vec<String> {
    let escapes = pattern!(
        r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]"
    );
    let shown = |line: &str| {
        let line = line.trim_end();
        shorten(line.rsplit_once('\r').map_or(line, |(_, last)| last), LONGEST_LINE)
    };
    escapes.replace_all(output, "").lines().map(shown).collect()
}

/// To at most so many bytes.
pub fn shorten(text: &str, most: usize) -> String {
    if text.len() <= most {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(most.saturating_sub('…'.len_utf8()))])
}

pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// Progress, passing tests, totals, and what repeats a failure that is told in full elsewhere.
pub fn is_noise(line: &str) -> bool {
    pattern!(
        r"(?x)^\s*(?:
            [-=_⎯.*\s]*$ | [.FEsxX]+$ | .*\[\s*[0-9]+%\]$
          | (?:Compiling|Checking|Downloading|Downloaded|Updating|Locking|Finished|Running|Doc-tests|Collecting)\s
          | test\s.*\s\.\.\.\s(?:ok|FAILED|ignored.*)$ | test\sresult: | failures:$ | running\s[0-9]+\stests?$
          | error:\s(?:could\snot\scompile|aborting\sdue|(?:doc)?test\sfailed,|[0-9]+\stargets?\sfailed)
          | warning:\sbuild\sfailed | Some\serrors\shave | For\smore\sinformation\sabout
          | .*\s\.\.\.\s(?:ok|FAIL|ERROR|skipped.*)$ | FAILED\s\( | Ran\s[0-9]+\stests?\s | \*\*\*\sError\scompiling
          | ={3,}\s.*\s={3,}$ | !{3,}\s | -+\sgenerated\sxml | (?:FAILED|ERROR)\s\S+\.py | collected\s[0-9]
          | [0-9]+\s(?:failed|passed)\b.*\sin\s[0-9.]+s
          | ok\s | \#\sSubtest: | [\#ℹ]\s(?:tests|suites|pass|fail|cancelled|skipped|todo|duration_ms)\s | [✔✓✕×→▶❯⎯]
          | ✖\s(?:failing\stests|[0-9]+\sproblems?) | test\sat\s | [0-9]+\serrors?(?:$|\sand\s) | Found\s[0-9]+\serror
          | (?:Test\sSuites:|Tests:|Test\sFiles\s|Tests\s\s) | PASS\b | FAIL$ | ===\s(?:RUN|PAUSE|CONT) | ---\s(?:PASS|SKIP)
          | \[INFO\] | \[ERROR\]\s*(?:$|To\ssee|Re-run|For\smore|\[Help|Tests\srun:) | npm\s(?:notice|warn)
        )"
    )
    .is_match(line)
}

/// Whether a line of an unknown tool seems to tell of a failure.
pub fn is_alarming(line: &str) -> bool {
    pattern!(r"(?i-u)error|fail|fatal|panic|exception|assert|abort|denied|not ok|not found|cannot |segmentation|killed|expected")
        .is_match(line)
}

/// A frame of the language's own library, of a test runner or of a dependency.
pub fn is_foreign(line: &str) -> bool {
    pattern!(
        r"(?x)node:[a-z_]+[/:] | node_modules/ | \(<anonymous>\) | (?:site|dist)-packages/ | /lib/python3 | <frozen\s
        | /usr/local/go/ | /pkg/mod/ | /rustc/ | \.cargo/registry/ | /usr/include/
        | at\s(?:java\.base/|org\.junit\.|org\.apache\.maven\.|jdk\.)"
    )
    .is_match(line)
}
