//! Which API to talk to.

use std::fmt;

use url::Url;

use super::{Error, Result, environment::variable};

pub(super) const GITHUB_COM: &str = "github.com";

/// The address of a GitHub API.
#[derive(Clone, Debug, PartialEq)]
pub struct Api(Url);

impl Api {
    /// The first of: `--api-url`, `GITHUB_API_URL`, `GH_HOST`'s, the one that the store remembers, github.com's.
    ///
    /// A link's host is never enough, because whoever wrote the link would be sent the token.
    pub fn choose(flag: Option<&str>, remembered: Option<&str>, link_host: Option<&str>) -> Result<Self> {
        if let Some(address) = flag {
            Self::parse(address, "--api-url")
        } else if let Some(address) = variable("GITHUB_API_URL") {
            Self::parse(&address, "GITHUB_API_URL")
        } else if let Some(host) = variable("GH_HOST") {
            Self::of_host(&host)
        } else if let Some(address) = remembered {
            Self::parse(address, "the address in the store")
        } else {
            match link_host {
                None | Some(GITHUB_COM) => Self::of_host(GITHUB_COM),
                Some(host) => Err(Error::UnknownHost(host.to_owned())),
            }
        }
    }

    fn of_host(host: &str) -> Result<Self> {
        let host = host.trim_start_matches("https://").trim_end_matches('/').to_ascii_lowercase();
        let address =
            if is_cloud(&host) { format!("https://api.{host}") } else { format!("https://{host}/api/v3") };
        Self::parse(&address, "GH_HOST")
    }

    fn parse(address: &str, source: &'static str) -> Result<Self> {
        let is_plain = |url: &Url| {
            let extras = [url.password(), url.query(), url.fragment()];
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && extras == [None; 3]
        };
        Url::parse(address).ok().filter(is_plain).map(Self).ok_or(Error::BadAddress(source))
    }

    /// The host, as `gh` names it.
    pub(super) fn host(&self) -> &str {
        let host = self.0.authority();
        host.strip_prefix("api.").filter(|host| is_cloud(host)).unwrap_or(host)
    }

    /// The address of a path that starts with a slash.
    pub(super) fn url(&self, path: &str) -> Result<Url> {
        Url::parse(&format!("{self}{path}")).map_err(|_| Error::NotFound(path.to_owned()))
    }

    /// Whether an address is this API's, and so may be sent the token.
    pub(super) fn covers(&self, url: &Url) -> bool {
        url.as_str().strip_prefix(&self.to_string()).is_some_and(|rest| rest.starts_with('/'))
    }
}

impl fmt::Display for Api {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

/// Whether GitHub runs a host itself, as it does not an Enterprise Server.
pub(super) fn is_cloud(host: &str) -> bool {
    host == GITHUB_COM || host.ends_with(".ghe.com")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_host_has_its_own_api() {
        for (host, address) in [
            ("github.com", "https://api.github.com"),
            ("acme.ghe.com", "https://api.acme.ghe.com"),
            ("api.git.example:8443", "https://api.git.example:8443/api/v3"),
        ] {
            let api = Api::of_host(host).unwrap();
            assert_eq!((api.to_string().as_str(), api.host()), (address, host));
        }
    }

    #[test]
    fn an_api_covers_only_its_own_origin_and_path() {
        let api = Api::of_host("git.example").unwrap();
        let covers = |url| api.covers(&Url::parse(url).unwrap());
        assert!(covers("https://git.example/api/v3/repositories/1"));
        assert!(!covers("https://git.example/_services/logs"));
        assert!(!covers("http://git.example/api/v3/repositories/1"));
        assert!(!covers("https://git.example.org/api/v3/repositories/1"));
    }
}
