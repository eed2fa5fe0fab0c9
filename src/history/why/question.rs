//! The change that `why` is asked about.

/// The change that is asked about.
pub struct Question<'a> {
    /// The runs of its newest commit.
    pub runs: Vec<u64>,
    /// Looks no further than this attempt.
    pub attempt: Option<u32>,
    /// Answers for this job alone.
    pub job: Option<u64>,
    /// The branch that it is meant for, if that is not the default one.
    pub base_branch: Option<String>,
    /// A family that it may fix, by a prefix of the id.
    pub family: Option<String>,
    /// Whether it was made on top of a commit, if that can be found out.
    pub contains: &'a dyn Fn(&str) -> Option<bool>,
}
