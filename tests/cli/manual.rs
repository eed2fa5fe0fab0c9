//! The commands in the docs do what the docs show, and every `--help` has an example.

use std::{fs, path::Path};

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

#[test]
fn every_help_has_an_example() {
    let (scratch, mut commands, mut seen) = (Scratch::new(), vec![String::new()], 0);
    while let Some(command) = commands.pop() {
        let args: Vec<_> = command.split_whitespace().chain(["--help"]).collect();
        let help = scratch.run(&args).succeeded().stdout;
        assert!(help.contains("\nExample"), "`firstfault{command} --help` has no example");
        let listed =
            help.lines().skip_while(|&line| line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        commands.extend(
            names.filter(|&name| !matches!(name, "" | "help")).map(|name| format!("{command} {name}")),
        );
        seen += 1;
    }
    assert!(seen > 15, "only {seen} commands were found");
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs
        .chain([Path::new(ROOT).join("README.md")])
        .filter(|path| path.extension().is_some_and(|it| it == "md"));
    for page in pages {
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
