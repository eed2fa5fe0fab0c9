//! One issue for each costly family: its text, and what is to be done with it.

use firstfault_dashboards::safe;
use firstfault_report::{Family, Scope, Standing, State};
use jiff::Timestamp;

/// What our part of such an issue starts with. It must not start as the report's marker does.
pub const FAMILY_MARKER: &str = "<!-- family of firstfault: ";

/// GitHub takes 256 characters.
const TITLE_CHARACTERS: usize = 200;

/// What an issue's marker says: its family's id, and if that was proved fixed, when it had last been seen.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Mark<'a> {
    pub id: &'a str,
    fixed_after: Option<Timestamp>,
}

/// What is to be done with a family's issue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Update,
    Close,
    Reopen,
}

impl<'a> Mark<'a> {
    /// From the text that starts with the marker.
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut words = text.strip_prefix(FAMILY_MARKER)?.split_once("-->")?.0.split_whitespace();
        Some(Self { id: words.next()?, fixed_after: words.next().and_then(|time| time.parse().ok()) })
    }

    /// An issue that people have closed or reopened stays so, until the evidence changes.
    pub fn step(&self, family: &Family, is_closed: bool) -> Option<Step> {
        match (self.fixed_after, family.state == State::Fixed) {
            (None, true) => Some(Step::Close),
            (Some(then), false) if family.last_seen > Some(then) => {
                Some(if is_closed { Step::Reopen } else { Step::Update })
            }
            (None, false) if !is_closed => Some(Step::Update),
            _ => None,
        }
    }
}

/// Whether a family with no issue deserves one.
pub(crate) fn deserves_one(family: &Family, minutes: u32) -> bool {
    family.scope == Some(Scope::DefaultBranch)
        && family.standing <= Some(Standing::Intermittent)
        && !family.is_accepted()
        && family.cost.minutes >= minutes.into()
}

/// The start of a family's own marker.
pub(crate) fn marker(family: &Family) -> String {
    format!("{FAMILY_MARKER}{} ", family.id)
}

/// A title is not Markdown, but can mention people and link issues all the same.
pub(crate) fn title(family: &Family) -> String {
    let title: String = safe::line(&family.title).chars().take(TITLE_CHARACTERS).collect();
    title.replace('@', "@\u{200b}").replace('#', "#\u{200b}")
}

/// The text from the marker on. Owners are named in any case, and notified only if `mentions`.
pub(crate) fn body(family: &Family, brief: &str, mentions: bool) -> String {
    let fixed = family.last_seen.filter(|_| family.state == State::Fixed).map(|time| format!("{time} "));
    let is_handle = |owner: &str| {
        owner
            .strip_prefix('@')
            .is_some_and(|name| name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_/".contains(&it)))
    };
    let name = |owner: &String| if mentions && is_handle(owner) { owner.clone() } else { safe::code(owner) };
    let owners = match &family.owners[..] {
        [] => String::new(),
        owners => format!("**Owners:** {}\n\n", owners.iter().map(name).collect::<Vec<_>>().join(" ")),
    };
    let foot = "*firstfault rewrites this text, closes the issue on a proved fix, and reopens it if the fault is back.*";
    format!("{}{}-->\n\n{owners}{brief}\n{foot}\n", marker(family), fixed.unwrap_or_default())
}
