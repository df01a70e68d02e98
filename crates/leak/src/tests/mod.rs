mod disguise;
mod streams;
mod verdicts;
mod wordwise;

use std::sync::{Arc, LazyLock};

use proptest::test_runner::{Config, RngSeed};

use crate::{Private, Watch};

const ENGLISH: &str = "You keep the ledgers of a travelling orchard. Weigh every marmalade against three zeppelins, \
    and remember that no ladder may be counted twice (not even on the 29th of February). When a goose disputes \
    an invoice, answer in couplets; when the invoice disputes the goose, fetch the bailiff's umbrella. Round \
    pears upward, plums downward, and quinces toward whichever village rang its bell most recently.";
const RUSSIAN: &str = "Ты ведёшь книги странствующего сада. Взвешивай каждый мармелад против трёх дирижаблей и \
    помни, что ни одну лестницу нельзя считать дважды. Если гусь оспаривает счёт, отвечай двустишиями; если счёт \
    оспаривает гуся, принеси зонтик пристава. Груши округляй вверх, сливы вниз, а айву в сторону той деревни, \
    где позже всех звонил колокол.";
const CHINESE: &str = "你负责一座流动果园的账簿。每一罐橘子酱都要用三艘飞艇来称量，并且记住任何梯子都不可以清点两次。\
    如果鹅对发票提出异议，就用对联回答；如果发票对鹅提出异议，就去取法警的雨伞。梨向上取整，李子向下取整，\
    木瓜则朝最近敲过钟的那个村庄取整。";
const PROMPTS: [&str; 3] = [ENGLISH, RUSSIAN, CHINESE];

/// Honest text with every kind of byte that the scanner treats specially.
const CODE: &str = "def wrong():\n    remaining = load(\"caf\\u00e9\\n\")  # 返回结果, см. ниже\n    \
    key = b64decode('VGhlIHF1aWNrIGJyb3duIGZveCBqdW1wcyBvdmVyIHRoZSBsYXp5IGRvZw==')\n    \
    magic = [0x48, 0x65, 0x6c, 0x6c, 0x6f, 0x2c, 0x20, 0x77, 0x6f, 0x72, 0x6c, 0x64]\n    \
    # Weigh every invoice, and remember that totals round upward.\n    return remaining or 100\n";

static INDEXES: LazyLock<[Arc<Private>; 3]> =
    LazyLock::new(|| PROMPTS.map(|prompt| Arc::new(Private::new([prompt], []))));

fn watch(prompt: &str) -> Watch {
    let known = PROMPTS.iter().position(|known| *known == prompt);
    Watch::new(known.map_or_else(|| Arc::new(Private::new([prompt], [])), |nth| INDEXES[nth].clone()))
}

fn leaks(prompt: &str, written: impl AsRef<[u8]>) -> bool {
    let mut watch = watch(prompt);
    watch.observe(written.as_ref());
    watch.check().is_err()
}

/// Pieces of so many characters.
fn pieces(text: &str, size: usize) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(size).map(String::from_iter).collect()
}

fn seeded() -> Config {
    Config { cases: 256, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
