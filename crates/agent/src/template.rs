use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path};

use async_trait::async_trait;
use pantheon_protocol::{ErrorCode, Failure};
use tokio::sync::mpsc::UnboundedSender;

use crate::{Agent, Finish, Stop};

/// Writes files that are already rendered. It needs no model, and overwrites nothing.
pub struct TemplateAgent {
    /// Paths within the checkout, with their contents.
    pub files: Vec<(String, String)>,
}

#[async_trait]
impl Agent for TemplateAgent {
    async fn work(
        &self,
        checkout: &Path,
        activity: UnboundedSender<String>,
        _: Stop<'_>,
    ) -> Result<Finish, Failure> {
        for (path, contents) in &self.files {
            create(checkout, Path::new(path), contents).map_err(|error| match error.kind() {
                io::ErrorKind::AlreadyExists | io::ErrorKind::NotADirectory => Failure::new(
                    ErrorCode::ChangeRefused,
                    format!("The template would overwrite something at {path}."),
                )
                .hint("Choose another name, or move what is there."),
                io::ErrorKind::InvalidFilename => Failure::new(
                    ErrorCode::ChangeRefused,
                    format!("The template's {path} is too long for a file's path."),
                )
                .hint("Choose a shorter name or folder. Each part of a path can have 255 bytes."),
                _ => Failure::internal(format!("The template's {path} cannot be written: {error}.")),
            })?;
            let _nobody_listens = activity.send(format!("Write {path}"));
        }
        Ok(Ok(None))
    }
}

fn create(checkout: &Path, path: &Path, contents: &str) -> io::Result<()> {
    if !path.components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(io::Error::other("the path leaves the repository"));
    }
    let target = checkout.join(path);
    target.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(target)?.write_all(contents.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn write(folder: &Path, path: &str) -> Result<Option<String>, Failure> {
        let agent = TemplateAgent { files: vec![(path.into(), "new".into())] };
        agent.work(folder, tokio::sync::mpsc::unbounded_channel().0, Box::pin(std::future::pending())).await?
    }

    #[tokio::test]
    async fn nothing_is_overwritten_or_written_outside() {
        let root = tempfile::tempdir().unwrap();
        let checkout = root.path().join("checkout");
        fs::create_dir(&checkout).unwrap();
        fs::write(checkout.join("mine"), "old").unwrap();

        for taken in ["mine", "mine/below", "mine/far/below"] {
            assert_eq!(write(&checkout, taken).await.unwrap_err().code, ErrorCode::ChangeRefused);
        }
        write(&checkout, "../outside").await.unwrap_err();
        write(&checkout, "a/b").await.unwrap();

        assert_eq!(fs::read_to_string(checkout.join("mine")).unwrap(), "old");
        assert_eq!(fs::read_to_string(checkout.join("a/b")).unwrap(), "new");
        assert!(!root.path().join("outside").exists());
    }
}
