//! A hash by which a line is known again in another run.

/// Whether a byte is a letter that is no hexadecimal digit.
static IN_SHAPE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = matches!(byte as u8 | 0x20, b'g'..=b'z' | 0x80..);
        byte += 1;
    }
    table
};

/// A hash of a line's letters in order, without those that occur in numbers and hashes, which differ from run to run.
pub fn shape(text: &str) -> u32 {
    let mix = |hash: u32, &byte: &u8| (hash ^ u32::from(byte)).wrapping_mul(0x9e37_79b1).rotate_left(15);
    // Each step of the hash waits for the one before, so the letters are picked out first, without a branch.
    let mut letters = [0; 256];
    text.as_bytes().chunks(u8::MAX.into()).fold(0, |hash, chunk| {
        let mut count = 0_u8;
        for &byte in chunk {
            letters[usize::from(count)] = byte;
            count += u8::from(IN_SHAPE[usize::from(byte)]);
        }
        letters[..count.into()].iter().fold(hash, mix)
    })
}

/// The shape as the first parser gave it, in no order. A pruned log's facts cannot be made anew.
pub fn first_format_shape(text: &str) -> u32 {
    let hash = |byte: u8| {
        let mixed = u32::from(byte).wrapping_mul(0x9e37_79b1);
        if IN_SHAPE[usize::from(byte)] { (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) } else { 0 }
    };
    text.bytes().map(hash).fold(0, u32::wrapping_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_ignores_numbers_and_hashes_but_not_words() {
        assert_eq!(shape("cache 3fa9c1 missed after 12 ms"), shape("  cache 77b0e2 missed after 340 ms"));
        assert_ne!(shape("cache 3fa9c1 missed"), shape("cache 3fa9c1 found"));
        assert_ne!(shape("copy from host to gpu"), shape("copy from gpu to host"));
    }
}
