mod paths;
mod properties;
mod rules;
mod vault;

use sha2::{Digest, Sha256};

use crate::Vault;

const BASE62: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const BASE32: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
const HEX: &str = "0123456789abcdef";

fn vault() -> Vault {
    Vault::new(&[7; 32])
}

/// Keys are made while the tests run, so that no scanner finds one in this source.
fn generated(alphabet: &str, length: usize, seed: usize) -> String {
    let bytes = (0..).flat_map(|block| Sha256::digest(format!("{seed} {block}")));
    bytes
        .take(length)
        .map(|byte| char::from(alphabet.as_bytes()[usize::from(byte) % alphabet.len()]))
        .collect()
}

fn token(seed: usize) -> String {
    format!("ghp_{}", generated(BASE62, 36, seed))
}

/// The lines of a key in PEM form, with its markers.
fn key_lines(label: &str) -> Vec<String> {
    let body = (0..3).map(|seed| generated(BASE62, 64, seed));
    let end = ["Qg7k9A==".to_owned(), format!("-----END {label}-----")];
    [format!("-----BEGIN {label}-----")].into_iter().chain(body).chain(end).collect()
}

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}
