//! The audit key of replicas. It is kept in their database, sealed under the signing key, which is not.

use anyhow::{Context, Result, anyhow, ensure};
use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use pantheon_store::Store;
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use super::secret_file;
use crate::tokens::SigningKey;

/// Its value has a seal for each accepted signing key, the current one's first. So during a rotation, a replica
/// that has only the old key can still start.
const NAME: &str = "audit_key";

/// The database's key. If it has none yet, it gets `own`, or else a new one.
pub async fn agree_on(store: &Store, keys: &[SigningKey], own: Option<SecretString>) -> Result<SecretString> {
    // In this order, since another engine may store its key and its first entry in between.
    let has_entries = store.audit_head().await?.number > 0;
    let sealed = match store.shared_value(NAME).await? {
        Some(sealed) => sealed,
        None => {
            ensure!(
                own.is_some() || !has_entries,
                "The audit log has entries, but its key is missing. Put the audit-key file of the engine that \
                 wrote them in the data folder, or set PANTHEON_AUDIT_KEY to go on with a new key."
            );
            store.agree_on(NAME, &seal_under(keys, &own.map_or_else(secret_file::random, Ok)?)?).await?
        }
    };
    let seals: Vec<_> = sealed.split(' ').collect();
    let secret = keys.iter().find_map(|key| seals.iter().find_map(|seal| open(key, seal))).context(
        "This engine's signing key is not that of its database. Give every replica the same PANTHEON_SIGNING_KEY: \
         if the first had none, its key is the file signing-key in its data folder. To change the key, put the \
         old one in PANTHEON_PREVIOUS_SIGNING_KEY.",
    )?;

    let in_order = keys.iter().zip(&seals).take_while(|(key, seal)| open(key, seal).is_some()).count();
    let has_yet_to_rotate = keys.len() == 1 && in_order == 0;
    if in_order < keys.len().max(seals.len()) && !has_yet_to_rotate {
        replace(store, keys, &secret).await?;
    }
    Ok(secret)
}

pub async fn replace(store: &Store, keys: &[SigningKey], secret: &SecretString) -> Result<()> {
    Ok(store.set_shared_value(NAME, &seal_under(keys, secret)?).await?)
}

fn seal_under(keys: &[SigningKey], secret: &SecretString) -> Result<String> {
    let seal = |key| {
        let mut text = secret.expose_secret().as_bytes().to_vec();
        let nonce = cipher(key)?.seal_in_place_append_tag(Aad::from(NAME), &mut text).ok()?;
        Some(hex::encode(nonce.as_ref()) + &hex::encode(text))
    };
    let seals: Option<Vec<_>> = keys.iter().map(seal).collect();
    Ok(seals.ok_or_else(|| anyhow!("The audit key cannot be sealed."))?.join(" "))
}

fn open(key: &SigningKey, seal: &str) -> Option<SecretString> {
    let mut bytes = hex::decode(seal).ok()?;
    let (nonce, text) = bytes.split_at_mut_checked(NONCE_LEN)?;
    let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
    let secret = cipher(key)?.open_in_place(nonce, Aad::from(NAME), text).ok()?;
    Some(str::from_utf8(secret).ok()?.into())
}

fn cipher(key: &SigningKey) -> Option<RandomizedNonceKey> {
    let derived = Sha256::new().chain_update("pantheon sealing key\n").chain_update(key.bytes()).finalize();
    RandomizedNonceKey::new(&AES_256_GCM, &derived).ok()
}
