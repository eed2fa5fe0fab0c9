//! Turns a search into a `[[rule]]` for `firstfault.toml`.

use anyhow::{Context, Result, anyhow, ensure};
use firstfault_dashboards::safe;
use firstfault_engine::Rule;
use firstfault_report::{Category, Outcome, answer::Search, plural};
use regex_syntax::hir::{Hir, HirKind};
use toml::Value;

use super::query::Query;

/// The rule that matches what a search did, checked as the settings would check it.
pub(crate) fn rule(query: &Query, search: &Search, category: Category) -> Result<String> {
    let found = search.jobs.iter().min_by_key(|found| found.job.outcome != Outcome::Failed);
    let line = found.and_then(|found| found.lines.iter().find(|line| line.marked));
    let line = line.context("no stored line matches, so there is no example for a rule")?;
    let example = safe::line(line.text.trim().trim_start_matches("##[error]"));

    let expression = query.expression();
    let hir = regex_syntax::parse(&expression)?;
    let keywords = keywords(&hir).unwrap_or_default();
    ensure!(
        shortest(&keywords) >= 3,
        "a rule needs a text of 3 characters or more that every match has; put one in the pattern, and use -i \
         in place of (?i)"
    );
    let words = keywords[0].split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = Some(words.take(4).collect::<Vec<_>>().join("-")).filter(|name| !name.is_empty());
    let case = if query.ignores_case { "(?i)" } else { "" };
    let needs_pattern = !matches!(hir.kind(), HirKind::Literal(_));
    let fields = [
        // A default rule of the same name would be replaced.
        ("name", Some(Value::from(format!("our-{}", name.as_deref().unwrap_or("error").to_lowercase())))),
        ("category", Some(category.as_str().into())),
        ("contains", Some(keywords.into())),
        ("pattern", needs_pattern.then(|| format!("{case}{expression}").into())),
        ("example", Some(example.into())),
    ];
    let body: String =
        fields.iter().filter_map(|(key, it)| Some(format!("{key} = {}\n", it.as_ref()?))).collect();
    toml::from_str::<Rule>(&body)?.check().map_err(|error| anyhow!("that makes no sound rule: {error}"))?;
    Ok(format!("{}[[rule]]\n{body}", remarks(search)))
}

fn remarks(search: &Search) -> String {
    let in_green = search.jobs.iter().filter(|found| found.job.outcome == Outcome::Passed).count();
    let warning =
        format!("# {in_green} of those passed, so the line may not be an error. Narrow the pattern.\n");
    let matches =
        format!("# Matches in {} of {}.\n", search.jobs.len(), plural(search.searched, "stored log"));
    if in_green > 0 { matches + &warning } else { matches }
}

/// Texts of which every match has one, as long as can be.
fn keywords(hir: &Hir) -> Option<Vec<String>> {
    match hir.kind() {
        HirKind::Literal(literal) => Some(vec![str::from_utf8(&literal.0).ok()?.to_owned()]),
        HirKind::Capture(group) => keywords(&group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => keywords(&repeated.sub),
        HirKind::Concat(parts) => parts.iter().filter_map(keywords).max_by_key(|texts| shortest(texts)),
        HirKind::Alternation(choices) => {
            Some(choices.iter().map(keywords).collect::<Option<Vec<_>>>()?.concat())
        }
        _ => None,
    }
}

fn shortest(texts: &[String]) -> usize {
    texts.iter().map(String::len).min().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_are_in_every_match() {
        let of = |pattern| keywords(&regex_syntax::parse(pattern).unwrap()).map(|texts| texts.join("|"));
        assert_eq!(of(r"seat \d+ is taken").as_deref(), Some(" is taken"));
        assert_eq!(of(r"(very long prefix)?Xid \d+").as_deref(), Some("Xid "));
        assert_eq!(of(r"no (licence|permit) \w+").as_deref(), Some("licence|permit"));
        assert_eq!(of(r"broken|\d+"), None);
    }
}
