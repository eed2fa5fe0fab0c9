//! Follows a test into its fixtures and helpers, across modules, and gathers the findings on the way.

use std::{
    collections::{BTreeSet, HashMap},
    fs, iter,
    path::{Path, PathBuf},
    rc::Rc,
};

use firstfault_report::SourceFinding;

use crate::{
    Config, Error, Finding,
    files::{self, MarkerUse},
    module::Module,
    outline::{Function, Import},
    rules, syntax,
};

/// How many modules may pass a name on before the one that defines it. This ends cycles of imports too.
const MAX_REEXPORTS: usize = 4;

/// For each pytest node id, the findings in that test, its fixtures and the helpers that they call.
///
/// An id's path may start at any folder in `dir`, or above it. Files are named relative to `dir`. A test that is
/// not found, or whose file does not parse, has no findings; it is an error only if `dir` cannot be read.
pub fn findings_for_tests(
    dir: &Path,
    tests: &[impl AsRef<str>],
    config: &Config,
) -> Result<Vec<Vec<SourceFinding>>, Error> {
    fs::read_dir(dir).map_err(|reason| Error::Unreadable { path: dir.to_owned(), reason })?;
    let dir = dir.strip_prefix(".").unwrap_or(dir);
    let (paths, _) = files::find(&[Path::new(".").join(dir)]);
    let mut tree =
        SourceTree { dir, paths: &paths, config, loaded: HashMap::new(), marker: MarkerUse::new(config) };
    Ok(tests.iter().map(|test| tree.findings(test.as_ref())).collect())
}

struct SourceTree<'a> {
    dir: &'a Path,
    paths: &'a [PathBuf],
    config: &'a Config,
    loaded: HashMap<&'a Path, Rc<File>>,
    marker: MarkerUse<'a>,
}

#[derive(Default)]
struct File {
    functions: Vec<Function>,
    imports: Vec<Import>,
    findings: Vec<Finding>,
}

/// A function, as its file and its index there.
type Place<'a> = (&'a Path, usize);

impl<'a> SourceTree<'a> {
    fn findings(&mut self, id: &str) -> Vec<SourceFinding> {
        let mut found = BTreeSet::new();
        for test in self.tests(id) {
            for (path, index) in self.reached_from(test) {
                let file = self.load(path);
                let lines = file.functions[index].lines.as_ref();
                found.extend(
                    file.findings
                        .iter()
                        .filter(|it| lines.is_some_and(|lines| lines.contains(&it.line)))
                        .cloned(),
                );
            }
        }
        found.retain(|finding| self.marker.allows(finding));
        let describe = |Finding { file, line, message, .. }| SourceFinding {
            file: self.relative(&file).to_string_lossy().replace('\\', "/"),
            line,
            message,
        };
        found.into_iter().map(describe).collect()
    }

    fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(self.dir).unwrap_or(path)
    }

    fn load(&mut self, path: &'a Path) -> Rc<File> {
        let file = self.loaded.entry(path).or_insert_with(|| {
            let Ok(parsed) = syntax::parse(path) else { return Rc::default() };
            if files::uses_marker(&parsed.source, self.config) {
                self.marker.seen_in(path);
            }
            let module = Module::new(&parsed);
            let findings = rules::check(&module, path, self.config);
            let functions = module.scopes.into_iter().map(|scope| scope.function).collect();
            Rc::new(File { functions, imports: module.imports, findings })
        });
        Rc::clone(file)
    }

    fn functions(&mut self, path: &'a Path, wanted: impl Fn(&Function) -> bool) -> Vec<Place<'a>> {
        let file = self.load(path);
        (0..file.functions.len())
            .filter(|&index| wanted(&file.functions[index]))
            .map(|index| (path, index))
            .collect()
    }

    /// The functions that a node id can mean: several if packages in `dir` share the file's and the test's name.
    fn tests(&mut self, id: &str) -> Vec<Place<'a>> {
        let id = id.split('[').next().unwrap_or(id).replace('\\', "/");
        let parts: Vec<_> = id.split("::").collect();
        let [file, classes @ .., name] = &parts[..] else { return Vec::new() };
        let file = Path::new(file.trim_start_matches(['.', '/']));
        let mut paths: Vec<_> = self.paths.iter().filter(|path| self.relative(path) == file).collect();
        if paths.is_empty() {
            paths.extend(
                self.paths.iter().filter(|path| path.ends_with(file) || file.ends_with(self.relative(path))),
            );
        }
        let in_file = |path: &'a PathBuf| match self
            .functions(path, |it| it.name == *name && it.classes == classes)
        {
            // The class may have inherited it.
            exact if exact.is_empty() && !classes.is_empty() => self.functions(path, |it| it.name == *name),
            exact => exact,
        };
        paths.into_iter().flat_map(in_file).collect()
    }

    fn reached_from(&mut self, test: Place<'a>) -> BTreeSet<Place<'a>> {
        let classes = self.load(test.0).functions[test.1].classes.clone();
        let (mut reached, mut pending) = (BTreeSet::new(), vec![(test, true)]);
        while let Some(((path, index), is_run_by_pytest)) = pending.pop() {
            if !reached.insert((path, index)) {
                continue;
            }
            let function = &self.load(path).functions[index];
            for callee in &function.callees {
                pending
                    .extend(self.definitions(path, callee, MAX_REEXPORTS).into_iter().map(|it| (it, false)));
            }
            if is_run_by_pytest {
                let user = Function { classes: classes.clone(), ..function.clone() };
                pending.extend(self.fixtures(test.0, user, (path, index)).into_iter().map(|it| (it, true)));
            }
        }
        reached
    }

    /// What pytest runs for `user`, in a test of this file. The nearest fixture of a name hides the others.
    fn fixtures(&mut self, test_file: &'a Path, mut user: Function, asker: Place<'a>) -> Vec<Place<'a>> {
        let conftests = test_file.ancestors().skip(1).filter_map(|folder| {
            let index = self.paths.binary_search(&folder.join("conftest.py")).ok()?;
            Some(self.paths[index].as_path())
        });
        let mut found = Vec::new();
        for path in iter::once(test_file).chain(conftests).collect::<Vec<_>>() {
            let mut here = self.functions(path, |it| it.serves(&user));
            for request in &user.requests {
                here.extend(self.imported(path, request, MAX_REEXPORTS));
            }
            // A fixture that asks for its own name extends the one further out.
            here.retain(|&place| place != asker);
            for &(path, index) in &here {
                let file = self.load(path);
                let fixture = file.functions[index].fixture.as_ref();
                user.requests.retain(|request| fixture.is_none_or(|fixture| fixture.name != *request));
            }
            found.extend(here);
        }
        found
    }

    /// The functions that a call written as `name` in this file can run.
    fn definitions(&mut self, path: &'a Path, name: &str, hops: usize) -> Vec<Place<'a>> {
        match self.functions(path, |function| function.answers_to(name)) {
            local if local.is_empty() => self.imported(path, name, hops),
            local => local,
        }
    }

    fn imported(&mut self, path: &'a Path, name: &str, hops: usize) -> Vec<Place<'a>> {
        let Some(hops) = hops.checked_sub(1) else { return Vec::new() };
        let mut found = Vec::new();
        for Import { alias, target } in &self.load(path).imports {
            let dotted = match name.strip_prefix(alias.as_str()) {
                Some(rest) if rest.is_empty() || rest.starts_with('.') => format!("{target}{rest}"),
                _ if alias == "*" => format!("{}.{name}", target.strip_suffix('.').unwrap_or(target)),
                _ => continue,
            };
            if let Some((module, name)) = self.locate(path, &dotted) {
                found.extend(self.definitions(module, &name, hops));
            }
        }
        found
    }

    /// Splits a dotted name into the longest module that exists, and the name inside it.
    fn locate(&self, importer: &Path, dotted: &str) -> Option<(&'a Path, String)> {
        let parts: Vec<_> = dotted.trim_start_matches('.').split('.').collect();
        let base = match dotted.bytes().take_while(|&byte| byte == b'.').count() {
            0 => None,
            dots => Some(importer.ancestors().nth(dots)?),
        };
        (usize::from(base.is_none())..parts.len()).rev().find_map(|length| {
            let module: PathBuf = parts[..length].iter().collect();
            let files = [module.with_extension("py"), module.join("__init__.py")];
            let is_it = |path: &&PathBuf| {
                files
                    .iter()
                    .any(|file| base.map_or_else(|| path.ends_with(file), |base| **path == base.join(file)))
            };
            // The search path is unknown, so the module nearest to the importer is taken.
            let shared =
                |path: &Path| iter::zip(path, importer).take_while(|(ours, theirs)| ours == theirs).count();
            let path = self
                .paths
                .iter()
                .filter(is_it)
                .max_by_key(|path| (shared(path), usize::MAX - path.iter().count()))?;
            Some((path.as_path(), parts[length..].join(".")))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEAK: &str = "cuDeviceGetDefaultMemPool(0)";

    /// `file:line` of each finding that a test reaches, in a tree where `LEAK` stands for a bad call.
    fn reached(files: &[(&str, &str)], test: &str) -> Vec<String> {
        let dir = tempfile::tempdir().unwrap();
        for (name, source) in files {
            let path = dir.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, source.replace("LEAK", LEAK)).unwrap();
        }
        let found = findings_for_tests(dir.path(), &[test], &Config::default()).unwrap();
        found[0].iter().map(|finding| format!("{}:{}", finding.file, finding.line)).collect()
    }

    #[test]
    fn only_the_named_test_and_its_helpers_count() {
        let source = "def helper(): LEAK\ndef unused(): LEAK\nclass TestA:\n  def test_x(self, n):\n    LEAK\n    \
                      self.more()\n  def more(self): helper()\ndef test_x(): LEAK\n";
        let files = [("pkg/tests/test_a.py", source)];
        let expected = ["pkg/tests/test_a.py:1", "pkg/tests/test_a.py:5"];
        for id in [
            "tests/test_a.py::TestA::test_x[a::b]",
            "repo/pkg/tests/test_a.py::TestA::test_x",
            r"tests\test_a.py::TestA::test_x",
        ] {
            assert_eq!(reached(&files, id), expected);
        }
        assert!(reached(&files, "tests/test_a.py::test_gone").is_empty());
    }

    #[test]
    fn imported_helpers_are_followed() {
        let test = "from helpers import one as uno\nimport helpers.deep\nfrom . import near\nfrom .star import *\n\
                    def test_x():\n  uno(); helpers.deep.two(); near.three(); Four()\n";
        let files = [
            ("a/tests/test_a.py", test),
            ("a/tests/helpers/__init__.py", "from .deep import one\nfrom helpers import *"),
            ("a/tests/helpers/deep.py", "def one(): LEAK\ndef two(): LEAK\ndef other(): LEAK"),
            ("a/tests/near.py", "def three(): LEAK"),
            ("a/tests/star.py", "class Four:\n  def __init__(self): LEAK"),
            ("b/tests/helpers/deep.py", "def two(): LEAK"),
        ];
        let expected = ["helpers/deep.py:1", "helpers/deep.py:2", "near.py:1", "star.py:2"];
        assert_eq!(
            reached(&files, "tests/test_a.py::test_x"),
            expected.map(|place| format!("a/tests/{place}"))
        );
    }

    #[test]
    fn fixtures_are_found_as_pytest_finds_them() {
        let conftest = "@fixture\ndef hidden(): LEAK\n@fixture(name='inner')\ndef _inner(): LEAK\n\
                        @fixture(autouse=True)\ndef always(): LEAK\n@fixture\ndef unused(): LEAK\n@fixture\ndef used(): LEAK";
        let test = "@fixture\ndef hidden(inner): pass\n@mark.usefixtures('used')\ndef test_x(hidden): pass";
        let files = [("conftest.py", conftest), ("tests/test_a.py", test), ("other/conftest.py", conftest)];
        assert_eq!(
            reached(&files, "tests/test_a.py::test_x"),
            ["conftest.py:4", "conftest.py:6", "conftest.py:10"]
        );
    }

    #[test]
    fn a_missing_folder_is_an_error() {
        assert!(findings_for_tests(Path::new("no/such/folder"), &["a.py::b"], &Config::default()).is_err());
    }
}
