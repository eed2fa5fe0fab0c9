//! Peels an input's layers, and hands each log that it finds to a sink.

use std::{
    cell::Cell,
    io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom},
};

use flate2::bufread::MultiGzDecoder;
use rustc_hash::FxHashMap;
use zip::{CompressionMethod, ZipArchive, result::ZipError};

use super::{
    budget::{self, Budget, Packed, PackedFile, Rationed, Unpacked},
    error::Error,
    form::{self, Form},
    gh,
    limits::{MAX_NESTING, MAX_TAR_HEADERS},
    line_feeds::LineFeeds,
    run_zip::{self, Member},
    sink::{Place, Sink, Text},
    text,
};

/// Less than the reader asks for at a time, so that plain text is not copied through it.
const BUFFER: usize = 16 << 10;
/// What a decoder reads ahead. It earns budget before it is unpacked, which would let a bomb run on.
const SIP: usize = 1 << 10;

pub fn file(mut source: impl Read + Seek, sink: &mut dyn Sink) {
    Walk::run(sink, |walk, place| {
        let head = form::head(&mut source)?;
        if Form::of(&head) == Form::Zip
            && let Ok(length) = source.seek(SeekFrom::End(0))
        {
            return walk.zip(place, PackedFile { file: BufReader::new(source), length, budget: walk.budget });
        }
        walk.any(
            place,
            &mut Packed(head.as_slice().chain(BufReader::with_capacity(BUFFER, source)), walk.budget),
        )
    });
}

pub fn stream(source: impl Read, sink: &mut dyn Sink) {
    Walk::run(sink, |walk, place| {
        walk.any(place, &mut Packed(BufReader::with_capacity(BUFFER, source), walk.budget))
    });
}

struct Walk<'a> {
    sink: &'a mut dyn Sink,
    budget: &'a Budget,
    /// How many logs and errors the sink has been given, or has declined.
    found: usize,
}

impl Walk<'_> {
    fn run(sink: &mut dyn Sink, start: impl FnOnce(&mut Walk, &Place) -> Result<(), Error>) {
        let (budget, place) = (Budget::default(), Place::default());
        let mut walk = Walk { sink, budget: &budget, found: 0 };
        match start(&mut walk, &place) {
            Err(error) => walk.sink.unreadable(&place, error),
            Ok(()) if walk.found == 0 => walk.sink.unreadable(&place, Error::NoLogs),
            Ok(()) => {}
        }
    }

    fn any(&mut self, place: &Place, source: &mut dyn Read) -> Result<(), Error> {
        self.recognise(place, source, Form::of)
    }

    fn text(&mut self, place: &Place, source: &mut dyn Read) -> Result<(), Error> {
        self.recognise(place, &mut text::decode(source), Form::of_text)
    }

    fn recognise(
        &mut self,
        place: &Place,
        source: &mut dyn Read,
        form: fn(&[u8]) -> Form,
    ) -> Result<(), Error> {
        if place.depth > MAX_NESTING {
            return Err(Error::TooDeep);
        }
        let head = form::head(source)?;
        let source = &mut head.as_slice().chain(source);
        match form(&head) {
            Form::Empty => Err(Error::Empty),
            Form::Binary => Err(Error::Binary),
            Form::Unsupported(format) => Err(Error::Unsupported(format)),
            Form::Gzip => {
                self.unpack(place, "gzip", MultiGzDecoder::new(BufReader::with_capacity(SIP, source)))
            }
            Form::Zstd => {
                self.unpack(place, "zstd", zstd::Decoder::with_buffer(BufReader::with_capacity(SIP, source))?)
            }
            Form::Tar => self.tar(place, source),
            Form::Zip => {
                let mut held = Vec::new();
                budget::hold(source, &mut held)?;
                self.zip(place, Cursor::new(held))
            }
            Form::Encoded => self.text(place, source),
            Form::Returns => self.recognise(place, &mut LineFeeds::new(source), Form::of_text),
            Form::Gh => self.gh(place, gh::Jobs::new(BufReader::with_capacity(BUFFER, source), &head)?),
            form @ (Form::Junit | Form::Text) => {
                self.log(place, Text { reader: source, lines_before: 0, is_junit: form == Form::Junit })
            }
        }
    }

    fn log(&mut self, place: &Place, text: Text) -> Result<(), Error> {
        self.sink.log(place, text).inspect(|()| self.found += 1)
    }

    fn unpack(&mut self, place: &Place, format: &'static str, decoder: impl Read) -> Result<(), Error> {
        let found = self.found;
        let mut unpacked = Unpacked::new(decoder, self.budget);
        let result = self.any(&Place { depth: place.depth + 1, ..place.clone() }, &mut unpacked);
        match unpacked.damage {
            Some(reason) => result.or_else(only_fatal).and_then(|()| self.damaged(found, format, reason)),
            None => result,
        }
    }

    /// Damage is an error only if no log came before it.
    fn damaged(&mut self, found: usize, format: &'static str, reason: impl ToString) -> Result<(), Error> {
        if self.found == found {
            return Err(Error::damaged(format, reason));
        }
        self.sink.cut_short(format);
        Ok(())
    }

    /// Reads one entry of an archive. A bad one is reported, and the rest are still read.
    fn entry(
        &mut self,
        place: &Place,
        read: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if !self.sink.wants(place) {
            self.found += 1;
            return Ok(());
        }
        match read(self) {
            // Artifacts keep screenshots and core dumps beside their logs.
            Ok(()) | Err(Error::Empty | Error::Binary) => {}
            Err(error) if error.ends_the_input() => return Err(error),
            Err(error) => {
                self.found += 1;
                self.sink.unreadable(place, error);
            }
        }
        Ok(())
    }

    fn tar(&mut self, place: &Place, source: &mut dyn Read) -> Result<(), Error> {
        let found = self.found;
        let allowance = Cell::new(MAX_TAR_HEADERS);
        for entry in tar::Archive::new(Rationed(source, &allowance)).entries()? {
            let mut entry = match entry {
                Ok(entry) => entry,
                Err(reason) if budget::is_damage(&reason) => return self.damaged(found, "tar", reason),
                Err(error) => return Err(error.into()),
            };
            self.budget.add_entries(1)?;
            if entry.header().entry_type().is_file() {
                allowance.set(u64::MAX);
                let mut place = place.inside(&String::from_utf8_lossy(&entry.path_bytes()), None);
                place.depth += 1;
                self.entry(&place, |walk| walk.any(&place, &mut entry))?;
                io::copy(&mut entry, &mut io::sink())?;
            }
            allowance.set(MAX_TAR_HEADERS);
        }
        Ok(())
    }

    fn zip(&mut self, place: &Place, source: impl Read + Seek) -> Result<(), Error> {
        let mut archive = ZipArchive::new(source).map_err(zip_error)?;
        self.budget.add_entries(archive.len())?;
        let paths: Vec<_> =
            archive.file_names().map(|path| path.unwrap_or_default().replace('\\', "/")).collect();
        for Member { path, job, parts } in run_zip::members(&paths) {
            let place = place.inside(path, job);
            self.entry(&place, |walk| match parts[..] {
                [only] => walk.unpack(&place, "zip", zip_entry(&mut archive, only)?),
                _ => walk.zip_steps(&place, &mut archive, &parts),
            })?;
        }
        Ok(())
    }

    /// Joins a job's steps, in memory because an archive lends out one entry at a time.
    fn zip_steps<R: Read + Seek>(
        &mut self,
        place: &Place,
        archive: &mut ZipArchive<R>,
        steps: &[usize],
    ) -> Result<(), Error> {
        let (found, mut held, mut damage) = (self.found, Vec::new(), None);
        for &index in steps {
            let mut step = Unpacked::new(zip_entry(archive, index)?, self.budget);
            budget::hold(&mut step, &mut held)?;
            damage = damage.or(step.damage);
            if held.last().is_some_and(|&last| last != b'\n') {
                held.push(b'\n');
            }
        }
        self.text(place, &mut held.as_slice())?;
        damage.map_or(Ok(()), |reason| self.damaged(found, "zip", reason))
    }

    fn gh(&mut self, place: &Place, mut jobs: gh::Jobs<impl BufRead>) -> Result<(), Error> {
        let mut seen = FxHashMap::<String, usize>::default();
        let mut next = Some(0);
        while let Some(lines_before) = next {
            self.budget.add_entries(1)?;
            let name = jobs.name();
            let entry = match seen.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => name.clone(),
                count => format!("{name} #{count}"),
            };
            self.log(
                &place.inside(&entry, Some(&name)),
                Text { reader: &mut jobs, lines_before, is_junit: false },
            )?;
            next = jobs.next_job()?;
        }
        Ok(())
    }
}

/// Drops an error that damage to the layer around it explains better.
fn only_fatal(error: Error) -> Result<(), Error> {
    if error.ends_the_input() { Err(error) } else { Ok(()) }
}

/// The library objects to a method only once the entry is read, where that would pass for damage.
fn zip_entry<R: Read + Seek>(archive: &mut ZipArchive<R>, index: usize) -> Result<impl Read, Error> {
    let entry = archive.by_index(index).map_err(zip_error)?;
    match entry.compression() {
        CompressionMethod::STORE | CompressionMethod::DEFLATE => Ok(entry),
        CompressionMethod::BZIP2 => Err(Error::Unsupported("bzip2")),
        CompressionMethod::LZMA | CompressionMethod::XZ => Err(Error::Unsupported("LZMA")),
        _ => Err(Error::Unsupported("a rare zip method")),
    }
}

fn zip_error(error: ZipError) -> Error {
    match error {
        ZipError::Io(error) if !budget::is_damage(&error) => error.into(),
        ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => {
            Error::Unsupported("a password or a rare zip method")
        }
        reason => Error::damaged("zip", reason),
    }
}
