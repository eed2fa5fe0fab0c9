//! A file that cannot even be imported, for want of a package or for its syntax, is no test's failure.

use firstfault_report::{Category, Phase};

use super::facts::Facts;
use crate::rules::{Rules, Scope};

/// Gives such an error the category that it would have outside a test.
pub fn categorise(facts: &mut Facts, rules: &Rules) {
    let results = facts.sessions.iter_mut().flat_map(|session| &mut session.results);
    let errors = results.filter(|it| it.phase == Some(Phase::Collect)).filter_map(|it| it.error.as_mut());
    for error in errors.filter(|error| error.rule.is_none()) {
        if let Some(rule) = rules.find(&error.text, Scope::Output)
            && matches!(rule.category, Category::Build | Category::Dependency | Category::Network)
        {
            (error.rule, error.category) = (Some(rule.name.clone()), Some(rule.category));
        }
    }
}
