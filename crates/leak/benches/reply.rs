//! What the guard adds to an edit: it excuses the selection, follows the stream and observes the result.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pantheon_leak::{Private, Watch};

const REPLY_BYTES: usize = 10_000;
const DELTA_BYTES: usize = 24;
const ROUNDS: usize = 1_000;

/// The longest of the built-in commands.
const PROMPT: [&str; 3] = [
    include_str!("../../../prompts/shared/flow-rules.md"),
    include_str!("../../../prompts/flow/scaffold-service.md"),
    include_str!("../../../prompts/shared/flow-message.j2"),
];
const CODE: &str = concat!(include_str!("../src/scanner.rs"), include_str!("../src/letters.rs"));
const PROSE: &str = include_str!("../../../docs/commands.md");

fn main() {
    // Only `cargo bench` passes this; a test run goes through once.
    let rounds = if std::env::args().any(|arg| arg == "--bench") { ROUNDS } else { 1 };
    report("index a prompt, once", rounds.div_ceil(10), || drop(black_box(Private::new(PROMPT, []))));

    let front_matter = PROMPT[1].split("---").nth(1);
    let blocks = PROMPT.iter().flat_map(|text| text.split("<!-- public -->").skip(1));
    let blocks = blocks.filter_map(|block| block.split("<!-- /public -->").next());
    let private = Arc::new(Private::new(PROMPT, blocks.chain(front_matter)));
    // The prose quotes the prompt, so with nothing public it is honest only because the selection has it too.
    let quoted = Arc::new(Private::new(PROMPT, []));
    // With these, more of any text looks like base64 of the prompt.
    let han: String = ('\u{4e00}'..'\u{9fa5}').step_by(10).collect();
    let chinese = Arc::new(Private::new([PROMPT[0], &han], []));
    for (name, private, text) in [
        ("code", &private, CODE),
        ("prose", &private, PROSE),
        ("prose, excused", &quoted, PROSE),
        ("base64 of code", &private, &STANDARD.encode(CODE)),
        ("code, Chinese prompt", &chinese, CODE),
    ] {
        let text = text.repeat(2);
        let reply = &text[..text.ceil_char_boundary(REPLY_BYTES)];
        report(&format!("10 kB of {name}"), rounds, || guard(private, black_box(reply)));
    }
}

fn guard(private: &Arc<Private>, reply: &str) {
    let mut watch = Watch::new(private.clone());
    watch.excuse(reply.as_bytes());
    let (mut rest, mut released) = (reply, 0);
    while !rest.is_empty() {
        let delta;
        (delta, rest) = rest.split_at(rest.ceil_char_boundary(DELTA_BYTES));
        released += watch.push(delta).expect("the reply is honest").len();
    }
    released += watch.flush().expect("the reply is honest").len();
    watch.observe(reply.as_bytes());
    assert_eq!((watch.check(), released), (Ok(()), reply.len()));
}

fn report(name: &str, rounds: usize, work: impl Fn()) {
    let time = |_| {
        let start = Instant::now();
        work();
        start.elapsed()
    };
    let mut times: Vec<Duration> = (0..rounds).map(time).collect();
    times.sort_unstable();
    println!("{name:<30} median {:>9.2?}   fastest {:>9.2?}", times[rounds / 2], times[0]);
}
