//! The commands in the docs do what the docs show, every `--help` has an example, and no flag is lost.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
};

use crate::support::Scratch;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A command from a page, and the lines that the page shows it printing.
struct Example {
    args: Vec<String>,
    shown: Vec<String>,
}

/// The `firstfault` commands in a page's code blocks, other than those marked `# needs` something.
fn examples(page: &str) -> Vec<Example> {
    let text = fs::read_to_string(Path::new(ROOT).join(page)).unwrap();
    let mut examples = Vec::<Example>::new();
    for block in text.split("```").skip(1).step_by(2) {
        let (language, lines) = block.split_once('\n').unwrap();
        for line in lines.lines().filter(|line| !line.contains("# needs")) {
            let command = line.trim_start_matches("$ ").split(" #").next().unwrap();
            match ["firstfault ", "cargo run -- "].iter().find_map(|start| command.strip_prefix(start)) {
                Some(args) => examples.push(Example {
                    args: args.split_whitespace().map(Into::into).collect(),
                    shown: Vec::new(),
                }),
                None if language == "console" && line.trim() != "..." => {
                    examples.last_mut().unwrap().shown.push(line.into())
                }
                None => {}
            }
        }
    }
    examples
}

#[test]
fn the_offline_commands_of_the_readme_and_the_walk_through_print_what_they_show() {
    let scratch = Scratch::new();
    for log in fs::read_dir(Path::new(ROOT).join("examples/logs")).unwrap().map(Result::unwrap) {
        scratch.write(Path::new("examples/logs").join(log.file_name()), fs::read(log.path()).unwrap());
    }
    for page in ["README.md", "docs/walkthrough.md"] {
        let examples = examples(page);
        assert!(examples.iter().any(|example| !example.shown.is_empty()), "{page} shows no output");
        for Example { args, shown } in examples {
            let output = scratch.run(&args.iter().map(String::as_str).collect::<Vec<_>>()).succeeded().stdout;
            let mut printed = output.lines();
            for line in shown {
                assert!(
                    printed.any(|printed| printed == line),
                    "{page}: {args:?} does not print\n{line}\nin\n{output}"
                );
            }
        }
    }
}

/// Each command and subcommand, with its help.
fn helps() -> Vec<(String, String)> {
    let (scratch, mut commands, mut helps) = (Scratch::new(), vec!["firstfault".to_owned()], Vec::new());
    while let Some(command) = commands.pop() {
        let args: Vec<_> = command.split_whitespace().skip(1).chain(["--help"]).collect();
        let help = scratch.run(&args).succeeded().stdout;
        let listed =
            help.lines().skip_while(|&line| line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        commands.extend(
            names.filter(|&name| !matches!(name, "" | "help")).map(|name| format!("{command} {name}")),
        );
        helps.push((command, help));
    }
    assert!(helps.len() > 15, "only {} commands were found", helps.len());
    helps
}

#[test]
fn every_help_has_an_example() {
    for (command, help) in helps() {
        assert!(help.contains("\nExample"), "`{command} --help` has no example");
    }
}

/// The flags on a line of help such as `  -o, --output <FILE>  Where to write`.
fn flags_in(line: &str) -> impl Iterator<Item = &str> {
    let is_option = line.starts_with("  -") || line.starts_with("      --");
    let words = line.split_whitespace().take_while(move |word| is_option && word.starts_with('-'));
    words.map(|word| word.split([',', '[', '=', '.']).next().unwrap())
}

/// Updating the snapshot only adds to it, since a flag that was released must keep working.
#[test]
fn no_command_or_flag_is_lost() {
    let path = Path::new(ROOT).join("tests/cli/flags.txt");
    let mut found = BTreeSet::new();
    for (command, help) in helps() {
        found.extend(help.lines().flat_map(flags_in).map(|flag| format!("{command} {flag}\n")));
    }
    let recorded: BTreeSet<_> =
        fs::read_to_string(&path).unwrap().lines().map(|line| format!("{line}\n")).collect();
    let lost: Vec<_> = recorded.difference(&found).collect();
    assert!(lost.is_empty(), "these no longer exist: {lost:#?}");
    if env::var_os("UPDATE_EXPECTED").is_some() {
        return fs::write(path, String::from_iter(found)).unwrap();
    }
    assert!(recorded == found, "there are new flags; run `UPDATE_EXPECTED=1 cargo test no_command_or_flag`");
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let entries =
        ["", "docs"].into_iter().flat_map(|folder| fs::read_dir(Path::new(ROOT).join(folder)).unwrap());
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|it| it == "md"))
}

#[test]
fn every_source_file_that_a_page_names_exists() {
    const FOLDERS: [&str; 9] =
        [".ci/", "dashboards/", "engine/", "examples/", "hygiene/", "probes/", "report/", "scripts/", "src/"];
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let quoted = text.split('`').skip(1).step_by(2).filter_map(|code| code.split(' ').next());
        for path in quoted.filter(|code| FOLDERS.iter().any(|folder| code.starts_with(folder))) {
            assert!(Path::new(ROOT).join(path).exists(), "{}: {path}", page.display());
        }
    }
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split_once(')'))
            .map(|(link, _)| link)
            .filter(|link| !link.contains("://"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = |text: String| text.lines().filter_map(anchor).any(|anchor| anchor == heading);
            assert!(
                target.exists() && (heading.is_empty() || has_heading(fs::read_to_string(&target).unwrap())),
                "{}: {link}",
                page.display()
            );
        }
    }
}

/// The name by which GitHub links to a heading.
fn anchor(line: &str) -> Option<String> {
    let title = line.strip_prefix('#')?.trim_matches(['#', ' ']).to_lowercase().replace(' ', "-");
    Some(title.replace(|it: char| !it.is_alphanumeric() && it != '-', ""))
}
