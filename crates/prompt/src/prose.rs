//! A prompt's text, and the blocks of it that are marked as public.

use crate::problem::Problem;

const OPEN: &str = "<!-- public -->";
const CLOSE: &str = "<!-- /public -->";

/// A command's body, or the ground rules.
#[derive(Default)]
pub struct Prose {
    /// What the model gets: all but the markers.
    pub text: String,
    /// The parts of it that the model may copy.
    pub public: Vec<String>,
}

impl Prose {
    /// `source` begins on `first_line` of the file. A doubt about a marker refuses the whole file, since a
    /// guess could make private text public.
    pub fn parse(file: &str, first_line: usize, source: &str) -> Result<Self, Problem> {
        let mut prose = Self::default();
        let mut open: Option<(usize, usize)> = None;
        for (number, line) in (first_line..).zip(source.lines()) {
            let refuse = |cause: &str, remedy: String| Err(Problem::new(file, cause, remedy).at(number));
            match (Line::of(line), open) {
                (Line::Text, _) => prose.text.extend([line, "\n"]),
                (Line::Open, None) => open = Some((number, prose.text.len())),
                (Line::Close, Some((_, start))) => {
                    prose.public.push(prose.text[start..].to_owned());
                    open = None;
                }
                (Line::Open, Some((earlier, _))) => {
                    let remedy = format!("Close the one from line {earlier} with a line `{CLOSE}`.");
                    return refuse("a public block begins inside another", remedy);
                }
                (Line::Close, None) => {
                    let remedy = format!("Put a line `{OPEN}` above the public text, or remove this one.");
                    return refuse("this marker closes no public block", remedy);
                }
                (Line::Mixed, _) => {
                    let remedy = format!("Put `{OPEN}` and `{CLOSE}` each on a line of its own.");
                    return refuse("a marker of a public block shares its line", remedy);
                }
            }
        }
        if let Some((number, _)) = open {
            let remedy = format!("Put a line `{CLOSE}` below the public text.");
            return Err(Problem::new(file, "this public block never ends", remedy).at(number));
        }
        Ok(Self { text: prose.text.trim().to_owned(), ..prose })
    }
}

enum Line {
    Text,
    Open,
    Close,
    Mixed,
}

impl Line {
    fn of(line: &str) -> Self {
        let shows = |c: &char| !c.is_whitespace() && *c != '-' && !crate::words::is_invisible(*c);
        if !line.contains("<!") {
            return Self::Text;
        }
        match line.chars().filter(shows).collect::<String>().to_lowercase().as_str() {
            "<!public>" => Self::Open,
            "<!/public>" => Self::Close,
            bare if bare.contains("<!public>") || bare.contains("<!/public>") => Self::Mixed,
            _ => Self::Text,
        }
    }
}
