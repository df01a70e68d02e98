//! Reads JUnit XML as a stream, so that no nesting can exhaust the stack.

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use crate::readers::Finding;
use crate::text::plain_lines;

#[derive(Default)]
pub struct Junit {
    /// Tests that ran, and so not skipped ones.
    pub ran: usize,
    /// A file that cannot be read is one.
    pub failures: Vec<Finding>,
}

pub fn read(files: &[String]) -> Junit {
    let mut junit = Junit::default();
    for file in files {
        if let Err(cause) = junit.add(file.trim_start_matches('\u{feff}')) {
            let lines = plain_lines(&format!("A JUnit report cannot be read: {cause}"));
            junit.failures.push(Finding::new(None, &lines[0], &lines));
        }
    }
    junit
}

impl Junit {
    fn add(&mut self, xml: &str) -> Result<(), Box<dyn std::error::Error>> {
        let mut reader = Reader::from_str(xml);
        reader.config_mut().expand_empty_elements = true;
        let (mut depth, mut is_junit, mut counts_failures) = (0_usize, false, false);
        let (mut test, mut is_skipped) = (String::new(), false);
        let known = self.failures.len();
        loop {
            match reader.read_event()? {
                Event::Start(tag) if matches!(tag.local_name().as_ref(), b"failure" | b"error") => {
                    let body = text_until_end(&mut reader)?;
                    self.failures.push(finding(&test, &attribute(&tag, "message"), &body));
                }
                Event::Start(tag) => {
                    depth += 1;
                    match tag.local_name().as_ref() {
                        b"testsuites" | b"testsuite" => {
                            is_junit = true;
                            let is_counted =
                                |key: &&str| attribute(&tag, key).parse().is_ok_and(|count: u64| count > 0);
                            counts_failures |= ["failures", "errors"].iter().any(is_counted);
                        }
                        b"testcase" => {
                            let names = [attribute(&tag, "classname"), attribute(&tag, "name")];
                            test = plain_lines(names.join(" ").trim()).join(" ");
                            is_skipped = false;
                        }
                        b"skipped" => is_skipped = true,
                        _ => {}
                    }
                }
                Event::End(tag) => {
                    depth = depth.saturating_sub(1);
                    self.ran += usize::from(tag.local_name().as_ref() == b"testcase" && !is_skipped);
                }
                Event::Eof if depth > 0 => return Err("it is cut off".into()),
                Event::Eof if !is_junit => return Err("it has no test suite".into()),
                Event::Eof if counts_failures && self.failures.len() == known => {
                    return Err("it counts failures, but names none".into());
                }
                Event::Eof => return Ok(()),
                _ => {}
            }
        }
    }
}

fn text_until_end(reader: &mut Reader<&[u8]>) -> Result<String, Box<dyn std::error::Error>> {
    let (mut text, mut depth) = (String::new(), 0_usize);
    loop {
        match reader.read_event()? {
            Event::Text(part) => text += &part.decode()?,
            Event::CData(part) => text += &part.decode()?,
            Event::GeneralRef(name) => {
                text += &unescape(&format!("&{};", name.decode()?)).unwrap_or_default()
            }
            Event::Start(_) => depth += 1,
            Event::End(_) if depth > 0 => depth -= 1,
            Event::End(_) | Event::Eof => return Ok(text),
            _ => {}
        }
    }
}

fn attribute(tag: &BytesStart, name: &str) -> String {
    let mut attributes = tag.attributes();
    let found = attributes
        .with_checks(false)
        .map_while(Result::ok)
        .find(|found| found.key.as_ref() == name.as_bytes());
    found.and_then(|found| Some(found.unescape_value().ok()?.into_owned())).unwrap_or_default()
}

fn finding(test: &str, message: &str, body: &str) -> Finding {
    let (message, body) = (plain_lines(message), plain_lines(body));
    if body.iter().any(|line| line.starts_with("E  ")) {
        return Finding::of_pytest(test, &body);
    }
    let first = message.iter().chain(&body).find(|line| !line.trim().is_empty()).cloned().unwrap_or_default();
    let shown = if body.iter().any(|line| line.contains(&first)) { body } else { [message, body].concat() };
    Finding::new(Some(test), &first, &shown)
}
