//! Talks to GitHub. The only async code.
