//! An agent's output, read within its limits.

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use crate::{Breach, Limits};

pub struct OutputLines<R> {
    stream: BufReader<R>,
    longest_line: u64,
    bytes_left: u64,
}

impl<R: AsyncRead + Unpin> OutputLines<R> {
    pub fn new(stream: R, limits: &Limits) -> Self {
        Self {
            stream: BufReader::new(stream),
            longest_line: limits.line_bytes(),
            bytes_left: limits.output_bytes(),
        }
    }

    /// The next whole line, or nothing once the stream has ended. Dropping the future loses a part of the line.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, Breach> {
        let mut line = Vec::new();
        let read = (&mut self.stream).take(self.longest_line + 1).read_until(b'\n', &mut line).await;
        let length = line.len() as u64;
        if length > self.longest_line {
            return Err(Breach::Line);
        }
        self.bytes_left = self.bytes_left.checked_sub(length).ok_or(Breach::Output)?;
        Ok((read.is_ok() && line.ends_with(b"\n")).then_some(line))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: Limits = Limits { memory_mb: 1, processes: 1, output_mb: 1, disk_mb: 1 };

    #[tokio::test]
    async fn a_line_that_never_ends_is_refused() {
        assert_eq!(OutputLines::new(tokio::io::repeat(b'x'), &LIMITS).next().await, Err(Breach::Line));
    }

    #[tokio::test]
    async fn output_may_fill_its_limit_and_no_more() {
        let longest = format!("{}\n", "x".repeat(256 * 1024 - 1));
        let text = format!("{}\n", longest.repeat(4));
        let mut lines = OutputLines::new(text.as_bytes(), &LIMITS);
        for _ in 0..4 {
            assert!(lines.next().await.unwrap().unwrap() == longest.as_bytes());
        }
        assert_eq!(lines.next().await, Err(Breach::Output));
    }

    #[tokio::test]
    async fn half_a_line_is_the_end_of_the_stream() {
        assert_eq!(OutputLines::new(&b"{\"type\":"[..], &LIMITS).next().await, Ok(None));
    }
}
