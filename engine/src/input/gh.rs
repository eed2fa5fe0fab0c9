//! The output of `gh run view --log`: one job after another, with `job<TAB>step<TAB>` before each line.

use std::io::{self, BufRead, Read};

use memchr::memchr;

/// A longer line is passed on in pieces.
const PIECE: u64 = 64 << 10;

/// Whether text that starts like this is `gh` output. A prompt or half a line may come first.
pub fn recognises(head: &[u8]) -> bool {
    head.split(|&byte| byte == b'\n').take(20).any(|line| job_of(line).is_some())
}

/// The job of a line that is beyond doubt `gh`'s.
fn job_of(line: &[u8]) -> Option<&[u8]> {
    let (job, step, text) = split(line)?;
    let is_marked = date_in(text).is_some() || matches!(step, b"UNKNOWN STEP" | b"Set up job");
    // A job's own log can quote `gh` output, but only after a timestamp of its own.
    (is_marked && !job.is_empty() && date_in(job).is_none()).then_some(job)
}

fn split(line: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let (job, rest) = line.split_at(memchr(b'\t', line)?);
    let (step, text) = rest[1..].split_at(memchr(b'\t', &rest[1..])?);
    Some((job, step, &text[1..]))
}

/// Where a leading timestamp's year has its second digit. Before it can stand a byte order mark that a
/// Windows console has misread, and in a double-byte code page that swallows the first digit.
fn date_in(text: &[u8]) -> Option<usize> {
    const SHAPE: &[u8] = b"000-00-00T00:";
    let fits = |(byte, shape): (&u8, &u8)| byte == shape || (*shape == b'0' && byte.is_ascii_digit());
    let start = text.windows(SHAPE.len()).take(12).position(|window| window.iter().zip(SHAPE).all(fits))?;
    text[..start].iter().all(|byte| !byte.is_ascii() || b"?2".contains(byte)).then_some(start)
}

/// Reads one job's lines without their prefixes, then ends until [`next_job`](Self::next_job) is called.
pub struct Jobs<R> {
    source: R,
    job: Vec<u8>,
    /// The piece of a line that is next to be read, as it is in the source.
    piece: Vec<u8>,
    starts_line: bool,
    /// Cleaned text, and how much of it has been read.
    ready: Vec<u8>,
    taken: usize,
    lines: u64,
}

impl<R: BufRead> Jobs<R> {
    /// `head` is how `source` begins. Whatever precedes the first job's lines is counted among them.
    pub fn new(source: R, head: &[u8]) -> io::Result<Self> {
        let mut jobs = Self {
            source,
            job: head.split(|&byte| byte == b'\n').find_map(job_of).unwrap_or_default().to_vec(),
            piece: Vec::new(),
            starts_line: true,
            ready: Vec::new(),
            taken: 0,
            lines: 0,
        };
        jobs.load_piece()?;
        Ok(jobs)
    }

    /// The current job's name.
    pub fn name(&self) -> String {
        String::from_utf8_lossy(&self.job).into_owned()
    }

    /// Moves on to the next job, if there is one, and gives the number of lines before it.
    pub fn next_job(&mut self) -> io::Result<Option<u64>> {
        io::copy(self, &mut io::sink())?;
        let Some(job) = job_of(&self.piece) else { return Ok(None) };
        self.job = job.to_vec();
        Ok(Some(self.lines))
    }

    fn load_piece(&mut self) -> io::Result<()> {
        self.piece.clear();
        self.source.by_ref().take(PIECE).read_until(b'\n', &mut self.piece).map(drop)
    }

    /// Cleans the waiting piece into `ready`, unless the job has ended.
    fn advance(&mut self) -> io::Result<bool> {
        let mut text = self.piece.as_slice();
        match self.starts_line.then(|| split(text)).flatten() {
            Some((job, _, rest)) if job == self.job => text = rest,
            Some(_) if job_of(text).is_some() => return Ok(false),
            _ if text.is_empty() => return Ok(false),
            _ => {}
        }
        if self.starts_line
            && !text.starts_with(b"2")
            && let Some(date) = date_in(text)
        {
            self.ready.push(b'2');
            text = &text[date..];
        }
        self.ready.extend_from_slice(text);
        self.starts_line = self.piece.ends_with(b"\n");
        self.lines += u64::from(self.starts_line);
        self.load_piece().map(|()| true)
    }
}

impl<R: BufRead> Read for Jobs<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.taken == self.ready.len() {
            self.ready.clear();
            self.taken = 0;
            while self.ready.len() < PIECE as usize && self.advance()? {}
        }
        (&self.ready[self.taken..]).read(buffer).inspect(|count| self.taken += count)
    }
}
