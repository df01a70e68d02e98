//! Packs: the form in which objects travel and are stored.

use std::io::Write;

use git2::{Buf, Oid, Repository};

/// Packs exactly these objects, without what they refer to.
pub fn write(repository: &Repository, objects: &[Oid]) -> Result<Vec<u8>, git2::Error> {
    let mut builder = repository.packbuilder()?;
    for object in objects {
        builder.insert_object(*object, None)?;
    }
    let mut pack = Buf::new();
    builder.write_buf(&mut pack)?;
    Ok(pack.to_vec())
}

/// Adds a pack's objects to the repository. No ref changes.
pub fn import(repository: &Repository, pack: &[u8]) -> Result<(), git2::Error> {
    let objects = repository.odb()?;
    let mut writer = objects.packwriter()?;
    writer.write_all(pack).map_err(|_| git2::Error::from_str("the pack is damaged"))?;
    writer.commit()?;
    Ok(())
}
