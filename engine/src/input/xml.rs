//! Streams the test cases out of a JUnit report.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use quick_xml::{
    Reader,
    escape::{resolve_xml_entity, unescape},
    events::{BytesStart, Event},
};

use super::{
    error::Error,
    limits::{MAX_CASE_TEXT, MAX_XML_DEPTH, MAX_XML_NODE},
};
use crate::{
    log::{Case, Child, Facts, Junit, Truncation},
    rules::Rules,
};

/// Whether text that starts like this has `<testsuites>` or `<testsuite>` as its root.
pub fn recognises(head: &[u8]) -> bool {
    let mut rest = head.trim_ascii_start();
    while let [b'<', b'?' | b'!', ..] = rest {
        let has_subset = rest.iter().find(|byte| b"[>".contains(byte)) == Some(&b'[');
        let close: &[u8] = match rest {
            [_, _, b'-', b'-', ..] => b"-->",
            _ if has_subset => b"]>",
            _ => b">",
        };
        rest =
            memchr::memmem::find(rest, close).map_or(&[], |end| rest[end + close.len()..].trim_ascii_start());
    }
    rest.starts_with(b"<testsuite")
}

/// Reads a report. One that breaks off is an error unless it has shown a failure, as it would seem to have passed.
pub fn read(source: impl Read, rules: &Rules) -> Result<Facts, Error> {
    // This replaces bytes that are not UTF-8, at which the parser would stop.
    let text = DecodeReaderBytesBuilder::new().encoding(Some(encoding_rs::UTF_8)).build(source);
    let mut reader = Reader::from_reader(Counted { source: BufReader::new(text), line: 1, node_bytes: 0 });
    reader.config_mut().allow_dangling_amp = true;
    let mut cases = Cases {
        junit: Junit::new(rules),
        depth: 0,
        suite: String::new(),
        case: None,
        room: 0,
        was_cut: false,
    };
    let result = cases.read_all(&mut reader);
    let has_failures = cases.junit.has_failures();
    let mut facts = cases.junit.finish(reader.get_ref().line, result.is_ok());
    if cases.was_cut {
        facts.truncations.push(Truncation::LongCase(MAX_CASE_TEXT).to_string());
    }
    match result {
        Err(Error::Xml { line, .. }) if has_failures => {
            facts.truncations.push(Truncation::DamagedXml(line).to_string());
        }
        result => result?,
    }
    Ok(facts)
}

struct Cases<'a> {
    junit: Junit<'a>,
    depth: usize,
    suite: String,
    /// The case that is open, and its depth.
    case: Option<(Case, usize)>,
    /// How much more of its text may be kept.
    room: usize,
    was_cut: bool,
}

impl Cases<'_> {
    fn read_all(&mut self, reader: &mut Reader<Counted<impl Read>>) -> Result<(), Error> {
        let mut buffer = Vec::new();
        loop {
            buffer.clear();
            reader.get_mut().node_bytes = 0;
            let line = reader.get_ref().line;
            let event = reader.read_event_into(&mut buffer).map_err(|error| match error {
                quick_xml::Error::Io(error) => {
                    std::sync::Arc::into_inner(error).unwrap_or(io::ErrorKind::Other.into()).into()
                }
                reason => Error::Xml { line, reason: reason.to_string() },
            })?;
            match event {
                Event::Start(tag) => self.start(&tag, line, reader.get_ref().line)?,
                Event::Empty(tag) => self.start(&tag, line, line).map(|()| self.end())?,
                Event::End(_) => self.end(),
                Event::Text(text) => self.text(&text.into_inner()),
                Event::CData(text) => self.text(&text.into_inner()),
                Event::GeneralRef(name) => match name.resolve_char_ref() {
                    Ok(Some('\n')) => self.text("\r"),
                    Ok(Some(character)) => self.text(character.encode_utf8(&mut [0; 4])),
                    _ => self.text(resolve_xml_entity(&name.into_inner()).unwrap_or_default()),
                },
                Event::Eof if self.depth == 0 => return Ok(()),
                Event::Eof => {
                    return Err(Error::Xml { line, reason: "it ends inside an element".to_owned() });
                }
                _ => {}
            }
        }
    }

    fn start(&mut self, tag: &BytesStart<'_>, line: u64, body_line: u64) -> Result<(), Error> {
        self.depth += 1;
        if self.depth > MAX_XML_DEPTH {
            return Err(Error::XmlTooDeep);
        }
        let element = tag.local_name().into_inner();
        match (&mut self.case, element) {
            (None, "testsuite") => self.suite = attribute(tag, "name"),
            (None, "testcase") => {
                let [class, name, file, status] =
                    ["classname", "name", "file", "status"].map(|name| attribute(tag, name));
                let case =
                    Case { suite: self.suite.clone(), class, name, file, status, children: Vec::new() };
                (self.case, self.room) = (Some((case, self.depth)), MAX_CASE_TEXT);
            }
            // An element is kept for its meaning even when there is no more room for its text.
            (Some((case, depth)), _) if self.depth == *depth + 1 && case.children.len() < MOST_CHILDREN => {
                let [kind, message] = ["type", "message"].map(|name| attribute(tag, name));
                let element = element[..element.floor_char_boundary(ATTRIBUTE_BYTES)].to_owned();
                case.children.push(Child { element, kind, message, line, body: String::new(), body_line });
            }
            _ => {}
        }
        Ok(())
    }

    fn end(&mut self) {
        if let Some((case, _)) = self.case.take_if(|(_, depth)| *depth == self.depth) {
            self.junit.read(&case);
        }
        self.depth = self.depth.saturating_sub(1);
    }

    fn text(&mut self, text: &str) {
        let open = self.case.as_mut().filter(|(_, depth)| self.depth > *depth);
        if let Some(child) = open.and_then(|(case, _)| case.children.last_mut()) {
            let kept = &text[..text.floor_char_boundary(self.room)];
            self.was_cut |= kept.len() < text.len();
            self.room -= kept.len();
            child.body.push_str(kept);
        }
    }
}

const MOST_CHILDREN: usize = 100;
const ATTRIBUTE_BYTES: usize = 16 << 10;

/// An attribute's value, or nothing. Reports often have escapes that XML forbids, and those are left as they are.
fn attribute(tag: &BytesStart<'_>, name: &str) -> String {
    let Ok(Some(attribute)) = tag.try_get_attribute(name) else { return String::new() };
    let value = unescape(&attribute.value).unwrap_or_else(|_| attribute.value.clone());
    value[..value.floor_char_boundary(ATTRIBUTE_BYTES)].to_owned()
}

/// Counts the lines that the parser has taken, and keeps it from holding too large a node.
struct Counted<R> {
    source: BufReader<R>,
    line: u64,
    node_bytes: usize,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?.read(buffer).inspect(|&count| self.consume(count))
    }
}

impl<R: Read> BufRead for Counted<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.node_bytes > MAX_XML_NODE {
            return Err(io::Error::other(Error::XmlTooLarge));
        }
        self.source.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.source.buffer()[..count]).count() as u64;
        self.node_bytes += count;
        self.source.consume(count);
    }
}
