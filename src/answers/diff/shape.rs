//! What is left of a line without the parts that differ from one run to the next.

use xxhash_rust::xxh3::xxh3_64;

const DATE_WORDS: &[u8] = b"Mon Tue Wed Thu Fri Sat Sun Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec";
const UNITS: [&str; 20] = [
    "ns", "us", "ms", "s", "sec", "secs", "second", "seconds", "m", "min", "minute", "minutes", "h", "b",
    "kb", "mb", "gb", "kib", "mib", "gib",
];

/// Hashes lines so that those which differ only in numbers, times, addresses and spacing are equal.
#[derive(Default)]
pub(super) struct Shaper(Vec<u8>);

impl Shaper {
    /// `None` for a line with no word in it.
    pub fn shape(&mut self, line: &[u8]) -> Option<u64> {
        self.0.clear();
        // What a progress bar drew last.
        let line = memchr::memrchr(b'\r', line.trim_ascii_end()).map_or(line, |at| &line[at + 1..]);
        let (mut rest, mut after_number) = (line, false);
        while let Some(start) = rest.iter().position(|&byte| starts_word(byte)) {
            let goes_on = |&&byte: &&u8| starts_word(byte) || (0x80..0xc0).contains(&byte);
            let length = rest[start..].iter().take_while(goes_on).count();
            let word;
            (word, rest) = rest[start..].split_at(length);
            after_number = is_noise(word, after_number);
            if word.starts_with(b"tmp") || word.eq_ignore_ascii_case(b"temp") {
                rest = after_scratch_name(word, rest);
            } else if !after_number {
                self.0.extend(word.iter().filter(|byte| !byte.is_ascii_digit()));
                self.0.push(b' ');
            }
        }
        (!self.0.is_empty()).then(|| xxh3_64(&self.0))
    }
}

/// Box drawings, spinners and emoji start with `0xe2` or `0xf0`. Other scripts' letters are words.
fn starts_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || (0xc3..0xe2).contains(&byte) || (0xe3..0xf0).contains(&byte)
}

/// Whether a word is a number, a hash, a part of a date, or a number's unit.
fn is_noise(word: &[u8], after_number: bool) -> bool {
    let is_hex = word.iter().all(u8::is_ascii_hexdigit);
    if word.iter().any(u8::is_ascii_digit) {
        // `float32` is a name. `3fa9c1` and `k8x2p` are not.
        let digit = word.iter().position(u8::is_ascii_digit).unwrap_or(0);
        return is_hex || digit == 0 || !word[digit..].iter().all(u8::is_ascii_digit);
    }
    is_hex && (word.len() >= 7 || after_number && word.len() == 4)
        || word.len() == 3 && DATE_WORDS.chunks(4).any(|name| name.starts_with(word))
        || after_number && UNITS.iter().any(|unit| word.eq_ignore_ascii_case(unit.as_bytes()))
}

/// Skips the random name that follows `/tmp/`, or the rest of one such as `tmpk_3x`.
fn after_scratch_name<'a>(word: &[u8], rest: &'a [u8]) -> &'a [u8] {
    let name = match rest {
        [b'/' | b'\\', name @ ..] if word.len() <= "temp".len() => name,
        _ => rest,
    };
    &name[name.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(byte)).count()..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(line: &str) -> Option<u64> {
        Shaper::default().shape(line.as_bytes())
    }

    #[test]
    fn times_addresses_and_random_names_make_no_difference() {
        for (one, other) in [
            ("done in 950 ms at Mon Jan 5 10:00:01", "done in 1.2s at Tue Feb 17 09:14:55"),
            ("<Pool at 0x7f3a9c> on 10.0.0.4:8080", "<Pool at 0x55d0e1beef>  on 172.16.3.9:443"),
            ("HEAD is 3fa9c1d, id 0b1c2d3e-abcd-4f00", "HEAD is deadbee, id 99887766-12ef-face"),
            ("wrote /tmp/build-xkqzr/a.o and tmpab_cd.txt", "wrote /tmp/build-mwpty/a.o and tmpzz_y.txt"),
            ("get ━━━━━━ 10 MB", "get 5%\rget ━━╸ 900 kB"),
        ] {
            assert_eq!(shape(one), shape(other), "{one}");
        }
    }

    #[test]
    fn words_and_their_order_do() {
        for (one, other) in [
            ("test_a PASSED", "test_a FAILED"),
            ("copy host to gpu", "copy gpu to host"),
            ("cast to float32", "cast to int32"),
            ("wrote /tmp/x/a.log", "wrote /tmp/x/z.log"),
            ("测试 通过", "测试 失败了"),
        ] {
            assert_ne!(shape(one), shape(other), "{one}");
        }
        assert_eq!(shape("=== 12:00 ..."), None);
    }
}
