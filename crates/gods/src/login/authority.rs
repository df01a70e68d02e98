//! The private CA that signed an engine's certificate.

use std::path::Path;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use reqwest::{Certificate, Client};

use crate::{Result, decode, usage};

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";
/// How a certificate in DER begins: a sequence whose length takes two bytes.
const DER: [u8; 2] = [0x30, 0x82];

#[derive(Clone)]
pub struct Authority {
    /// In the one form that git, Node and gods all read.
    pub(super) pem: String,
    pub certificates: Vec<Certificate>,
}

impl Authority {
    pub fn read(file: &Path) -> Result<Self> {
        let refuse = |fault: &str| {
            usage(format!("The CA file {} {fault}.", file.display()))
                .hint("Your admin has the certificate of the CA that signed the engine's, as PEM or DER.")
        };
        let bytes = std::fs::read(file).map_err(|error| refuse(&format!("cannot be read: {error}")))?;
        let pem = as_pem(&bytes).ok_or_else(|| refuse("holds no certificate"))?;
        // Only a client looks inside them.
        let usable = Certificate::from_pem_bundle(pem.as_bytes())
            .and_then(|all| Client::builder().tls_certs_only(all.clone()).build().map(|_| all));
        Ok(Self { certificates: usable.map_err(|_| refuse("holds a damaged certificate"))?, pem })
    }
}

/// The file's certificates and nothing else: it may hold a key too.
fn as_pem(bytes: &[u8]) -> Option<String> {
    let bodies: Vec<String> = if bytes.starts_with(&DER) {
        vec![STANDARD.encode(bytes)]
    } else {
        let text = decode(bytes);
        let blocks = text.split(BEGIN).skip(1).filter_map(|rest| rest.split_once(END));
        blocks.map(|(body, _)| body.split_whitespace().collect()).collect()
    };
    let block = |body: &String| {
        let lines: Vec<_> = body.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
        format!("{BEGIN}\n{}\n{END}\n", lines.join("\n"))
    };
    (!bodies.is_empty()).then(|| bodies.iter().map(block).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_usual_form_gives_the_same_pem_and_a_key_is_left_out() {
        let pem = format!("{BEGIN}\nMIIAAQI=\n{END}\n");
        let pasted = format!("\u{feff}subject=CN = é\r\n  {BEGIN}\r\n  MIIA\r\n  AQI=\r\n{END}");
        let with_key = format!("-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n{pem}");
        let utf16: Vec<u8> = pasted.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [pasted.as_bytes(), with_key.as_bytes(), utf16.as_slice(), &[0x30, 0x82, 0, 1, 2][..]] {
            assert_eq!(as_pem(bytes).as_ref(), Some(&pem));
        }
        assert_eq!(as_pem(pem.repeat(2).as_bytes()), Some(pem.repeat(2)));
        assert_eq!(as_pem(b"<html>Not found</html>"), None);
    }
}
