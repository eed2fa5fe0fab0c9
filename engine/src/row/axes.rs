//! Recognises the values in a job's name. GitHub's API gives neither the matrix's keys nor its values.

use std::sync::LazyLock;

use firstfault_report::Axis;
use regex::Regex;

/// Each pattern matches a whole value, and its groups are named after the axes that it gives.
const KNOWN: [&str; 10] = [
    r"(?<os>linux|win|windows|osx|macos)[-_](?<arch>64|aarch64|arm64|amd64|x86[-_]64|x64|x86|ppc64le|riscv64)",
    r"(?<os>linux|windows|macos|osx|darwin|(?:ubuntu|windows|macos|rocky(?:linux)?|debian|alma(?:linux)?|centos|fedora)-?(?:latest|\d[\d.]*)?(?:-\w+)?)",
    r"(?<arch>aarch64|arm64|amd64|x86[-_]64|x64|x86|i686|ppc64le|s390x|riscv64)",
    r"(?:python|py|cp)[ -]?(?<python>[23]\.?\d{1,2}(?:\.\d+)?t?)",
    r"(?<python>3\.(?:[6-9]|[12]\d)t?|pypy-?3\.\d+)",
    r"(?:cuda|ctk|cu)[ -]?(?<cuda>\d\d\.?\d{0,2}(?:\.\d+)?)",
    r"(?<cuda>1[1-4]\.\d\.\d)",
    r"gpu (?<gpu>\S+)",
    r"(?<gpu>[ahbvlpt]\d{1,3}[gs]?|g[bh]\d{2,3}|rtx\w+|gtx\w+|mi\d{2,3}[ax]?)",
    r"(?<driver_mode>tcc|wddm|mcdm)",
];

/// A value such as `p1` or `v2` is a GPU only if there is one by that name.
const SHORT_GPUS: [&str; 16] = [
    "t4", "l4", "p4", "a2", "a10", "a10g", "a16", "a30", "a40", "l20", "l40", "l40s", "h20", "p40", "t4g",
    "b40",
];

static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let compile = |pattern| Regex::new(&format!("(?i-u)^(?:{})$", str::replace(pattern, r"\S", "[!-~]")));
    KNOWN.into_iter().map(compile).collect::<Result<_, _>>().expect("tests compile the patterns")
});

/// The axes of `name (a, b)`, `Caller (a) / Inner (b)` or `Caller / a, b`: first `job`, which is what is left
/// of the name, and then the values in order.
pub fn split(name: &str) -> Vec<Axis> {
    let mut row = Row::default();
    for (index, part) in outside_brackets(name, " / ").into_iter().enumerate() {
        let items = outside_brackets(part, ", ");
        // A list with no brackets around it is all values, unless it begins the name.
        let is_list = items.len() > 1 && index > 0;
        for (position, item) in items.into_iter().enumerate() {
            let (head, bracketed) =
                item.split_once(" (").map_or((item, None), |(head, rest)| (head, Some(rest)));
            if is_list || position > 0 {
                row.add_value(head);
            } else {
                row.add_title(head);
            }
            // GitHub cuts a long name short, and its closing bracket with it.
            let groups =
                bracketed.into_iter().flat_map(|rest| rest.strip_suffix(')').unwrap_or(rest).split(") ("));
            groups.flat_map(|group| outside_brackets(group, ", ")).for_each(|value| row.add_value(value));
        }
    }
    row.finish()
}

#[derive(Default)]
struct Row {
    titles: Vec<String>,
    axes: Vec<Axis>,
    unknown: usize,
}

impl Row {
    fn add_value(&mut self, value: &str) {
        if !self.recognise(value) {
            self.unknown += 1;
            self.axes.push(Axis { axis: format!("matrix{}", self.unknown), value: value.to_owned() });
        }
    }

    /// A title can end in a value, as `Test win-64` does, or be one.
    fn add_title(&mut self, title: &str) {
        if self.titles.is_empty() || !self.recognise(title) {
            let kept =
                title.rsplit_once(' ').filter(|(_, last)| last.contains(['-', '.']) && self.recognise(last));
            self.titles.push(kept.map_or(title, |(kept, _)| kept).to_owned());
        }
    }

    /// Adds the axes of a known value. Each axis is taken once, so a second Python version stays positional.
    fn recognise(&mut self, value: &str) -> bool {
        let found = PATTERNS.iter().find_map(|regex| {
            let captures = regex.captures(value)?;
            let axis = |axis: &str| Axis { axis: axis.to_owned(), value: captures[axis].to_owned() };
            Some(regex.capture_names().flatten().map(axis).collect::<Vec<_>>())
        });
        let is_doubtful = |axis: &Axis| {
            let digits = value.bytes().filter(u8::is_ascii_digit).count();
            axis.axis == "gpu"
                && axis.value == value
                && digits < 3
                && value.len() < 5
                && !SHORT_GPUS.contains(&&*value.to_lowercase())
        };
        let is_new =
            |axis: &Axis| !is_doubtful(axis) && self.axes.iter().all(|known| known.axis != axis.axis);
        let Some(axes) = found.filter(|axes| axes.iter().all(is_new)) else { return false };
        self.axes.extend(axes);
        true
    }

    fn finish(mut self) -> Vec<Axis> {
        if let Some(at) = self.axes.iter().position(|axis| axis.axis == "python") {
            let value = if self.axes[at].value.ends_with('t') { "free-threaded" } else { "gil" };
            self.axes.insert(at + 1, Axis { axis: "free_threaded".into(), value: value.into() });
        }
        self.axes.insert(0, Axis { axis: "job".into(), value: self.titles.join(" / ") });
        self.axes
    }
}

/// Splits at each `separator` that no bracket encloses.
fn outside_brackets<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, character) in text.char_indices() {
        match character {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            // A name that was cut short has lost its closing bracket.
            _ if at >= start
                && (depth == 0 || text[..at].ends_with("..."))
                && text[at..].starts_with(separator) =>
            {
                parts.push(&text[start..at]);
                (start, depth) = (at + separator.len(), 0);
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(name: &str, expected: &str) {
        let axes: Vec<_> = split(name).iter().map(|it| format!("{}={}", it.axis, it.value)).collect();
        assert_eq!(axes.join(" "), expected);
    }

    #[test]
    fn default_names() {
        check("lint", "job=lint");
        check("test (va40, threads1, v2)", "job=test matrix1=va40 matrix2=threads1 matrix3=v2");
        check(
            "test (ubuntu-22.04, 3.12, 3.11)",
            "job=test os=ubuntu-22.04 python=3.12 free_threaded=gil matrix1=3.11",
        );
    }

    #[test]
    fn reusable_workflows_and_cut_names() {
        check(
            "build (a/b, x (y)) / unit (windows-latest)",
            "job=build / unit matrix1=a/b matrix2=x (y) os=windows-latest",
        );
        check("e2e (a100, very-lo... / run", "job=e2e / run gpu=a100 matrix1=very-lo...");
        check(
            "wheel-tests / 12.9.1, 3.14, amd64, ubuntu24.04, h100, latest-driver",
            "job=wheel-tests cuda=12.9.1 python=3.14 free_threaded=gil arch=amd64 os=ubuntu24.04 gpu=h100 matrix1=latest-driver",
        );
    }

    #[test]
    fn three_generations_of_cuda_python_names() {
        let linux = "job=Test os=linux arch=64 python=3.14t free_threaded=free-threaded cuda=12.9.1 matrix1=local gpu=t4";
        check("Test linux-64 / py3.14t, 12.9.1, local, GPU t4", linux);
        check("Test linux-64 / py3.14t, 12.9.1, local, t4", linux);
        check("Test linux-64 / Python 3.14t, CUDA 12.9.1 (local), GPU t4", linux);
        check(
            "Test win-64 / Python 3.14, CUDA 13.2.1 (wheels), GPU h100 (x2) (MCDM)",
            "job=Test os=win arch=64 python=3.14 free_threaded=gil cuda=13.2.1 matrix1=wheels gpu=h100 matrix2=x2 driver_mode=MCDM",
        );
        check(
            "Build linux-64, CUDA 13.2.1 / py3.14t",
            "job=Build os=linux arch=64 cuda=13.2.1 python=3.14t free_threaded=free-threaded",
        );
    }
}
