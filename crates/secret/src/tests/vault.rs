use super::{key_lines, token, utf16, vault};
use crate::Vault;

#[test]
fn a_placeholder_depends_on_the_value_and_the_key() {
    let placeholder = vault().hide(&token(1));
    let digits = placeholder.strip_prefix("PANTHEON_SECRET_").unwrap();
    assert_eq!(hex::decode(digits).unwrap().len(), 6);
    assert_eq!(vault().hide(&format!("a {}", token(1))), format!("a {placeholder}"));
    assert_ne!(vault().hide(&token(2)), placeholder);
    assert_ne!(Vault::new(&[8; 32]).hide(&token(1)), placeholder);
}

#[test]
fn a_secret_is_hidden_wherever_else_it_occurs() {
    let mut vault = vault();
    let hidden = vault.hide("login('hunter22')\npassword = 'hunter22'\nhunter220");
    let placeholder = vault.hide("hunter22");
    assert_eq!(hidden, format!("login('{placeholder}')\npassword = '{placeholder}'\nhunter220"));
    assert_eq!(vault.restore(&format!("x{placeholder}0")), "xhunter220");
}

#[test]
fn a_key_keeps_its_lines() {
    let text = format!("key: |\r\n  {}\r\n", key_lines("EC PRIVATE KEY").join("\r\n  "));
    let hidden = vault().hide(&text);
    assert_eq!(hidden.matches("\r\n  PANTHEON_SECRET_").count(), 4);
    assert_eq!(hidden.lines().count(), text.lines().count());
}

#[test]
fn utf16_stays_utf16_and_may_come_back_as_utf8() {
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        for start in ["\u{FEFF}规则", "no mark"] {
            let (text, mut vault) = (format!("{start}\r\n{}", token(1)), vault());
            let hidden = vault.hide_bytes(&utf16(&text, order));
            let plain = super::vault().hide(&text);
            assert_eq!(hidden, utf16(&plain, order));
            assert_eq!(vault.restore_bytes(plain.as_bytes()), text.as_bytes());
            assert_eq!(super::vault().stray(&hidden), Some(2));
        }
    }
}

#[test]
fn foreign_invented_and_damaged_placeholders_are_stray() {
    let mut own = vault();
    let placeholder = own.hide(&token(1));
    for stray in [
        &vault().hide(&token(2)),
        &placeholder[..placeholder.len() - 1],
        &placeholder.to_lowercase(),
        "PANTHEON_SECRET_xxxxxxxxxxxx",
        "PANTHEON_SECRET_...",
    ] {
        assert_eq!(own.stray(format!("{placeholder}\n\n'{stray}'").as_bytes()), Some(3), "{stray}");
    }
    assert_eq!(own.stray(format!("{placeholder} PANTHEON_SECRET_FILE").as_bytes()), None);
}

#[test]
fn a_stream_is_held_back_only_where_a_placeholder_may_begin() {
    let mut vault = vault();
    let placeholder = vault.hide(&token(1));
    let mut restorer = vault.restorer();
    assert_eq!(restorer.push("Print é PAN"), "Print é ");
    assert_eq!(restorer.push(&format!("DA {}", &placeholder[..27])), "PANDA ");
    assert_eq!(restorer.push(&placeholder[27..]), token(1));
    assert_eq!((restorer.push("P"), restorer.flush()), (String::new(), "P".to_owned()));
}
