//! Finds the token, as `gh` does.

use std::process::{Command, Stdio};

use super::{Api, Error, Result, address::is_cloud, environment::variable};

/// A token. It has no `Debug` or `Display`, so that it cannot slip into a message.
pub(super) struct Token {
    pub(super) secret: String,
    /// Where it was found.
    pub(super) source: &'static str,
}

pub(super) fn find(api: &Api) -> Result<Token> {
    let host = api.host();
    let variables = variables_for(host);
    let token = variables
        .into_iter()
        .find_map(|source| Some(Token { secret: variable(source)?, source }))
        .or_else(|| ask_gh(host))
        .ok_or_else(|| Error::NoToken { host: host.to_owned(), variable: variables[0] })?;
    if token.secret.bytes().all(|byte| byte.is_ascii_graphic()) {
        Ok(token)
    } else {
        Err(Error::BadToken(token.source))
    }
}

/// Other hosts have variables of their own, so that a token for github.com never goes to them.
fn variables_for(host: &str) -> [&'static str; 2] {
    if is_cloud(host) {
        ["GH_TOKEN", "GITHUB_TOKEN"]
    } else {
        ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]
    }
}

fn ask_gh(host: &str) -> Option<Token> {
    let output = Command::new(variable("GH_PATH").as_deref().unwrap_or("gh"))
        .args(["auth", "token", "--hostname", host])
        .stdin(Stdio::null())
        .output()
        .ok()?;
    let secret = String::from_utf8(output.stdout).ok()?.trim().to_owned();
    (output.status.success() && !secret.is_empty()).then_some(Token { secret, source: "`gh auth token`" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_githubs_own_hosts_get_its_token() {
        for host in ["github.com", "acme.ghe.com"] {
            assert_eq!(variables_for(host), ["GH_TOKEN", "GITHUB_TOKEN"]);
        }
        for host in ["git.example", "github.com.example", "notghe.com"] {
            assert_eq!(variables_for(host), ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]);
        }
    }
}
