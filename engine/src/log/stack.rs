//! Frames of Python stacks.

use std::fmt;

use super::facts::Frame;

impl Frame {
    /// Reads `File "a.py", line 3, in f`, or faulthandler's form of it, which has no second comma.
    pub(crate) fn python(text: &str) -> Option<Self> {
        let (file, line, function) = python_parts(text)?;
        Some(Self { function: function.to_owned(), file: file.to_owned(), line })
    }

    /// Whether this is the frame of a test function, by pytest's default names.
    fn is_test(&self) -> bool {
        self.function.starts_with("test") && is_test_file(&self.file)
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let function = if self.function.is_empty() { "?" } else { &self.function };
        match (file_name(&self.file), self.line) {
            ("", _) => formatter.write_str(function),
            (file, Some(line)) => write!(formatter, "{function} ({file}:{line})"),
            (file, None) => write!(formatter, "{function} ({file})"),
        }
    }
}

/// A file's name without its folders, which differ between rows.
fn file_name(file: &str) -> &str {
    &file[file.bytes().rposition(|byte| matches!(byte, b'/' | b'\\')).map_or(0, |at| at + 1)..]
}

/// Whether a file is Python's mock library, which raises whatever a test tells it to.
pub fn is_mock(file: &str) -> bool {
    file_name(file) == "mock.py"
}

/// Whether a file holds tests, by pytest's default names.
pub fn is_test_file(file: &str) -> bool {
    file_name(file).starts_with("test") || file.ends_with("_test.py")
}

/// The file, line and function of a Python frame.
pub fn python_parts(text: &str) -> Option<(&str, Option<u32>, &str)> {
    let (file, rest) = text.trim_start().strip_prefix("File \"")?.split_once("\", line ")?;
    let (line, function) = rest.split_once(" in ").unwrap_or((rest, ""));
    Some((file, line.trim_end_matches(',').parse().ok(), function.trim_end()))
}

/// The node id of the test on a stack, without the class and parameters, which a frame does not show.
pub fn test_on(frames: &[Frame], root: Option<&str>) -> Option<String> {
    let frame = frames.iter().rev().find(|frame| frame.is_test())?;
    Some(format!("{}::{}", relative_path(&frame.file, root), frame.function))
}

/// A test file's path as pytest would name it: from the root folder, or else from the tests' own.
pub fn relative_path(file: &str, root: Option<&str>) -> String {
    let file = file.replace('\\', "/");
    let from_root = root.and_then(|root| file.strip_prefix(&root.replace('\\', "/"))?.strip_prefix('/'));
    let is_absolute = file.starts_with('/') || file.get(1..2) == Some(":");
    let folder =
        || ["/tests/", "/test/"].iter().find_map(|folder| file.rfind(folder)).or_else(|| file.rfind('/'));
    match from_root {
        Some(path) => path.to_owned(),
        None if is_absolute => file[folder().map_or(0, |at| at + 1)..].to_owned(),
        None => file,
    }
}
