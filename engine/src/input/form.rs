//! Tells what a stream is from its first bytes.

use std::io::{self, Read};

use super::{gh, xml};

/// How much of a stream is looked at.
const HEAD: usize = 16 << 10;

/// What a stream is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Empty,
    Gzip,
    Zstd,
    Zip,
    Tar,
    /// Packed in a way that is not read.
    Unsupported(&'static str),
    Binary,
    /// Text that has yet to be decoded.
    Encoded,
    /// Text whose lines end in carriage returns alone.
    Returns,
    /// The output of `gh run view --log`.
    Gh,
    Junit,
    Text,
}

/// Takes enough from the start of a stream for [`Form::of`].
pub fn head(source: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD);
    source.take(HEAD as u64).read_to_end(&mut head)?;
    Ok(head)
}

impl Form {
    pub fn of(head: &[u8]) -> Self {
        match head {
            [0x1f, 0x8b, ..] => Self::Gzip,
            // The second is a skippable frame, with which pzstd begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            _ if matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) && head[..257].contains(&0) => {
                Self::Tar
            }
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Self::Unsupported("xz"),
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => Self::Unsupported("bzip2"),
            [b'7', b'z', 0xbc, 0xaf, ..] => Self::Unsupported("7-Zip"),
            [0x04, 0x22, 0x4d, 0x18, ..] => Self::Unsupported("lz4"),
            [0x7f, b'E', b'L', b'F', ..] | [0x89, b'P', b'N', b'G', ..] => Self::Binary,
            [b'%', b'P', b'D', b'F', b'-', ..] => Self::Binary,
            // What macOS puts beside each file in an archive.
            [0, 5, 0x16, 7, ..] => Self::Binary,
            [0, ..] if head.iter().all(|&byte| byte == 0) => Self::Binary,
            _ => Self::Encoded,
        }
    }

    /// What a stream is, once it has been decoded.
    pub fn of_text(text: &[u8]) -> Self {
        if text.len() < HEAD && text.trim_ascii().is_empty() {
            Self::Empty
        } else if is_binary(text) {
            Self::Binary
        } else if memchr::memchr(b'\n', text).is_none() && memchr::memchr_iter(b'\r', text).nth(1).is_some() {
            Self::Returns
        } else if xml::recognises(text) {
            Self::Junit
        } else if gh::recognises(text) {
            Self::Gh
        } else {
            Self::Text
        }
    }
}

/// A tenth of random bytes are control characters that no terminal uses.
fn is_binary(head: &[u8]) -> bool {
    let is_unused = |&byte: &u8| u8::from(matches!(byte, 1..=6 | 0x0e..=0x1a | 0x1c..=0x1f));
    // Sums that fit a byte become SIMD.
    let unused = head.chunks(128).map(|chunk| usize::from(chunk.iter().map(is_unused).sum::<u8>()));
    unused.sum::<usize>() * 20 > head.len()
}
