//! git's packet lines: four hex digits of length, then the data.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt};

pub const FLUSH: &[u8] = b"0000";
const MOST_DATA: usize = 65_515;

/// The channels of `side-band-64k`.
#[derive(Clone, Copy)]
pub enum Band {
    Data = 1,
    /// git prints it after `remote:`.
    Message = 2,
}

/// Reads lines of text up to the next flush, and not a byte further.
pub async fn read_section(
    input: &mut (impl AsyncRead + Unpin),
    most_lines: usize,
) -> io::Result<Vec<String>> {
    let mut lines = Vec::new();
    loop {
        let mut digits = [0; 4];
        input.read_exact(&mut digits).await?;
        let length = str::from_utf8(&digits).ok().and_then(|digits| usize::from_str_radix(digits, 16).ok());
        let mut line = match length {
            Some(0) => return Ok(lines),
            // Protocol version 2 puts this between a command and its arguments.
            Some(1) => continue,
            Some(length @ 4..) => vec![0; length - 4],
            _ => return Err(io::Error::other("it is not in git's packet format")),
        };
        if lines.len() == most_lines {
            return Err(io::Error::other(format!("it has more than {most_lines} refs or options")));
        }
        input.read_exact(&mut line).await?;
        line.pop_if(|last| *last == b'\n');
        lines.push(String::from_utf8(line).map_err(|_| io::Error::other("a name in it is not UTF-8"))?);
    }
}

/// The data must fit in one packet.
pub fn write(output: &mut Vec<u8>, data: &[u8]) {
    output.extend(format!("{:04x}", data.len() + 4).as_bytes());
    output.extend(data);
}

pub fn write_band(output: &mut Vec<u8>, band: Band, data: &[u8]) {
    for piece in data.chunks(MOST_DATA) {
        write(output, &[&[band as u8], piece].concat());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_section_ends_at_its_flush() {
        let mut input = b"0006a\n00010005b0000PACK".as_slice();
        assert_eq!(read_section(&mut input, 2).await.unwrap(), ["a", "b"]);
        assert_eq!(input, b"PACK");
        for bad in ["0006a", "0002", "PACK", "0005a0005b0005c0000"] {
            read_section(&mut bad.as_bytes(), 2).await.unwrap_err();
        }
    }
}
