//! What can go wrong in talking to GitHub.

use jiff::Timestamp;

use crate::store;

/// The result of talking to GitHub.
pub type Result<T> = std::result::Result<T, Error>;

/// What can go wrong in talking to GitHub. No message holds a token or a signed link.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0:?} is not a repository's name; write it as OWNER/REPO")]
    BadRepository(String),
    #[error(
        "{0:?} is not the link of a job, a run or a pull request; \
         write one such as https://github.com/OWNER/REPO/actions/runs/123"
    )]
    BadLink(String),
    #[error("{0} is not an API's address; write one such as https://HOST/api/v3, with no password in it")]
    BadAddress(&'static str),
    #[error("{0} is not a known GitHub host; if it is yours, set GH_HOST={0} or pass --api-url")]
    UnknownHost(String),
    #[error("{0} must be a whole number above zero; correct it or unset it")]
    BadSetting(&'static str),
    #[error("no token for {host}; set {variable}, or run `gh auth login --hostname {host}`")]
    NoToken { host: String, variable: &'static str },
    #[error("the token from {0} has spaces or other characters that no token has; copy it again")]
    BadToken(&'static str),
    #[error("GitHub rejected the token from {0}; it may have expired, so renew it")]
    Unauthorized(&'static str),
    #[error("GitHub refused {path} ({message}); give the token the permission {needs}")]
    Forbidden { path: String, message: String, needs: String },
    #[error(
        "{api} has no repository {name}; check the name and, if it is private, that the token can see it"
    )]
    NoSuchRepository { name: String, api: String },
    #[error("there is no workflow {name:?}; choose from: {}", .present.join(", "))]
    NoSuchWorkflow { name: String, present: Vec<String> },
    #[error("GitHub has no {0}; check the link, or whether it has been deleted")]
    NotFound(String),
    #[error("job {0} was skipped or has not finished, so it has no log; choose one that has ended")]
    NotRun(u64),
    #[error("GitHub answered {status} to {path}: {message}")]
    Rejected { status: u16, path: String, message: String },
    #[error("the reply to {path} is not GitHub's ({cause}); check --api-url")]
    Malformed { path: String, cause: String },
    #[error("cannot reach {host} ({cause}); check your network, your proxy and --api-url")]
    Unreachable { host: String, cause: String },
    #[error(
        "cannot trust {host} ({cause}); install its CA's certificate, or on Linux set SSL_CERT_FILE to it"
    )]
    Untrusted { host: String, cause: String },
    #[error("GitHub answered {status} to {path}; try again later")]
    Unavailable { status: u16, path: String },
    #[error("the repository has issues turned off; turn them on, or publish without the issue")]
    IssuesDisabled,
    #[error("the issue may not have been created, and a second try could make a duplicate: {0}")]
    IssueNotCreated(Box<Error>),
    #[error("{0}")]
    Limit(Limit),
    #[error("cannot set up HTTPS ({0}); check that the system's CA certificates are installed")]
    Setup(String),
    #[error(transparent)]
    Store(#[from] store::Error),
}

/// Why no more requests may be sent for now.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Limit {
    #[error("the API's quota is used up; run this again{}", after(*.0))]
    Quota(Option<Timestamp>),
    #[error("the rest of the API's quota is left for other workflows; run this again{}", after(*.0))]
    Reserve(Option<Timestamp>),
    #[error("--max-requests is reached; run this again")]
    MaxRequests,
    #[error("GitHub asks for a long pause; run this again{}", after(*.0))]
    Throttled(Option<Timestamp>),
}

fn after(time: Option<Timestamp>) -> String {
    time.map_or_else(|| " later".to_owned(), |time| format!(" after {}", time.strftime("%F %R UTC")))
}

impl Error {
    /// Whether the same request may well work in a moment.
    pub(crate) fn is_passing(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::Unavailable { .. })
    }

    pub(super) fn setup(error: impl std::error::Error) -> Self {
        Self::Setup(root_cause(&error))
    }

    pub(super) fn unreachable(url: &url::Url, error: impl std::error::Error) -> Self {
        let (host, cause) = (url.origin().ascii_serialization(), root_cause(&error));
        // rustls's own error is wrapped in I/O errors, which pass on only its words.
        if cause.starts_with("invalid peer certificate") {
            Self::Untrusted { host, cause }
        } else {
            Self::Unreachable { host, cause }
        }
    }
}

/// The innermost error, which says the most. The outer ones of an HTTP client repeat the URL.
fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
