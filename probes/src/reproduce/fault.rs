//! Whether a failure here is the one in the log.

use firstfault_report::{Event, Kind, Status};

use super::runner::{Failure, Outcome, Test};

/// How errors say that a GPU allocation was refused, in lower case and without `_` or spaces.
const OOM: [&str; 4] = ["outofmemory", "cudaerrormemoryallocation", "statusallocfailed", "maximumpoolsize"];
/// The spellings of each sticky error. The call that reports one depends on timing, and each library has its own.
const STICKY: [&[&str]; 5] = [
    &["illegalmemoryaccess", "illegaladdress"],
    &["device-sideassert", "errorassert"],
    &["misalignedaddress"],
    &["illegalinstruction"],
    &["launchfail"],
];

/// A test's failure in the log.
#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub(super) test: String,
    pub(super) kind: Kind,
    /// The error, unless the log has lost it.
    pub(super) text: Option<String>,
    /// The lines that raised it, each as `file:line` without folders.
    places: Vec<String>,
    died: bool,
}

impl Fault {
    pub(super) fn of(event: &Event) -> Option<Self> {
        let place = |frame: &str| Some(frame.rsplit_once('(')?.1.trim_end_matches(')').to_owned());
        Some(Self {
            test: event.test.as_deref()?.into(),
            kind: event.kind,
            text: event.message.as_ref().map(|message| message.text.to_string()),
            places: event.frames.iter().filter_map(|frame| place(frame)).collect(),
            died: event.status == Status::Died,
        })
    }

    /// The same fault under the checkout's name for its test. A crash can leave the log without the parameters.
    pub(super) fn in_test(&self, test: &Test) -> Self {
        Self { test: test.id.clone(), ..self.clone() }
    }

    /// Whether the log has so little that any failure of the test must count.
    pub(super) fn is_vague(&self) -> bool {
        self.text.is_none() && !self.died && matches!(self.kind, Kind::Failure | Kind::Unknown)
    }

    pub(super) fn is(&self, outcome: &Outcome) -> bool {
        match outcome {
            Outcome::Passed | Outcome::Skipped => false,
            Outcome::Hung => self.kind == Kind::Timeout,
            Outcome::Died(_) => self.died || self.kind == Kind::Crash,
            Outcome::Failed(failure) => self.is_failure(failure),
        }
    }

    /// From now on, holds a failure to the line at which this one struck. The checkout's lines can differ from
    /// the log's, and a log without tracebacks has none.
    pub(super) fn pin_to(&mut self, outcome: &Outcome) {
        if let Outcome::Failed(Failure { text, place, .. }) = outcome {
            self.places = place.iter().cloned().collect();
            self.text.get_or_insert_with(|| text.lines().next().unwrap_or_default().into());
        }
    }

    fn is_failure(&self, failure: &Failure) -> bool {
        let mentions = |text: &str, words: &[&str]| {
            let text = text.to_lowercase().replace(['_', ' '], "");
            words.iter().any(|word| text.contains(word))
        };
        let logged = self.text.as_deref().unwrap_or_default();
        if self.kind == Kind::Oom && (failure.oom || mentions(&failure.text, &OOM)) {
            return true;
        }
        let sticky = STICKY.iter().find(|words| self.kind == Kind::GpuFault && mentions(logged, words));
        if let Some(words) = sticky {
            return mentions(&failure.text, words);
        }
        if self.text.is_none() {
            return self.is_vague();
        }
        // At the same line, the values may differ. Elsewhere, or with no line to go by, more must agree.
        let form: fn(&str) -> String = match &failure.place {
            Some(place) if self.places.contains(place) => opening,
            Some(_) if !self.places.is_empty() => |text| masked(text, |word| word.len() > 4),
            _ => |text| masked(text, |_| true),
        };
        let is_cut = logged.ends_with("...");
        let logged = form(message(logged.trim_end_matches("...")));
        let agrees = |line: String| line == logged || is_cut && line.starts_with(&logged);
        failure.text.lines().any(|line| agrees(form(message(line))))
    }
}

/// An error's line without what depends on the style of traceback: pytest's marks, and the exception's module.
fn message(line: &str) -> &str {
    let line = line.trim().trim_start_matches("E ").trim_start();
    let line =
        line.split_once(" - ").filter(|(test, _)| test.contains("::")).map_or(line, |(_, error)| error);
    let name = line.split_once(':').map_or(line, |(name, _)| name);
    let module = if name.contains([' ', '/']) { 0 } else { name.rfind('.').map_or(0, |dot| dot + 1) };
    line[module..].trim_start_matches("AssertionError: ")
}

/// The words up to the first value.
fn opening(text: &str) -> String {
    text.split(|it: char| it.is_ascii_digit() || "'\"[{(</".contains(it))
        .next()
        .unwrap_or_default()
        .trim_end()
        .into()
}

/// The text without its paths, and without those of its words with a digit that `varies` picks.
fn masked(text: &str, varies: fn(&str) -> bool) -> String {
    let is_value = |word: &str| word.contains(['/', '\\']) || word.contains(char::is_numeric) && varies(word);
    text.split_whitespace().map(|word| if is_value(word) { "#" } else { word }).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_same(kind: Kind, (logged, places): (&str, &[&str]), (text, place): (&str, &str)) -> bool {
        let places = places.iter().map(|&place| place.into()).collect();
        let fault = Fault { test: "t".into(), kind, text: Some(logged.into()), places, died: false };
        fault.is(&Outcome::Failed(Failure { text: text.into(), place: Some(place.into()), oom: false }))
    }

    #[test]
    fn values_may_differ_at_the_same_line_and_only_there() {
        let same =
            |here| is_same(Kind::Failure, ("AssertionError: assert ['a', 'b'] == []", &["t.py:3"]), here);
        assert!(same(("assert ['a'] == []", "t.py:3")));
        assert!(same(("assert ['a', 'b'] == []", "t.py:9")), "the checkout's lines have moved");
        assert!(!same(("assert ['a'] == []", "t.py:9")));
        assert!(!same(("KeyError: 'a'", "t.py:3")));
    }

    #[test]
    fn without_a_traceback_the_words_must_agree() {
        let same = |logged, text| is_same(Kind::Failure, (logged, &[]), (text, "t.py:1"));
        assert!(same("app.errors.Busy: 3 locks in /tmp/a", "Busy: 12 locks in /tmp/b"));
        assert!(same("RuntimeError: the registry alre...", "RuntimeError: the registry already has it"));
        assert!(!same("RuntimeError: the registry is full", "RuntimeError: the registry is empty"));
    }

    #[test]
    fn a_gpu_error_is_the_same_in_any_librarys_words() {
        let torch = ("CUDA error: an illegal memory access was encountered", &["t.py:3"][..]);
        assert!(is_same(Kind::GpuFault, torch, ("CUDADriverError: CUDA_ERROR_ILLEGAL_ADDRESS", "t.py:8")));
        assert!(!is_same(Kind::GpuFault, torch, ("CUDA error: device-side assert triggered", "t.py:3")));
        let oom = ("OutOfMemoryError: Tried to allocate 2 GiB", &["t.py:3"][..]);
        assert!(is_same(Kind::Oom, oom, ("cudaErrorMemoryAllocation", "t.py:8")));
        assert!(!is_same(Kind::Oom, oom, ("assert 1 == 2", "t.py:3")));
    }
}
