//! Hosts, tokens and names.

use std::fs;

use super::{Stored, history, undisturbed};
use crate::{
    github::{CERTIFICATE, Github, REPOSITORY, Reply, SIGNATURE, TOKEN},
    support::{Ran, Scratch},
};

#[test]
fn a_bad_name_is_refused_before_any_request() {
    let (scratch, github) = (Scratch::new(), Github::serving([]));
    github.run(&scratch, &["fetch", "gpulib"]).refused(&["gpulib", "OWNER/REPO"]);
    assert!(github.take_requests().is_empty());
    github
        .run(&scratch, &["fetch", "example/other"])
        .refused(&["no repository example/other", "check the name"]);
    assert!(!scratch.path("store").exists());
}

#[test]
fn a_token_for_github_com_is_not_sent_to_another_host() {
    let (scratch, github) = (Scratch::new(), Github::serving([]));
    let mut fetch = scratch.command(&["fetch", REPOSITORY, "--api-url", &github.origin]);
    Ran::from(fetch.env("GH_TOKEN", TOKEN).env("GH_ENTERPRISE_TOKEN", "")).refused(&[
        "no token",
        "GH_ENTERPRISE_TOKEN",
        "gh auth login",
    ]);
    assert!(github.take_requests().is_empty());
}

#[test]
fn a_wrong_token_is_named_by_its_source_and_never_shown() {
    let (scratch, github) = (Scratch::new(), Github::serving([]));
    for (token, advice) in [("stale-secret", "renew"), ("split\nsecret", "copy it again")] {
        let ran =
            Ran::from(github.aim(scratch.command(&["fetch", REPOSITORY])).env("GH_ENTERPRISE_TOKEN", token));
        ran.refused(&["GH_ENTERPRISE_TOKEN", advice]);
        assert!(!ran.stderr.contains("secret"));
    }
}

#[cfg(unix)]
#[test]
fn gh_is_asked_for_the_hosts_token() {
    use std::os::unix::fs::symlink;

    let (scratch, github) = (Scratch::new(), Github::serving([]));
    // As `gh`, the shell takes `auth` for the name of its script.
    symlink("/bin/sh", scratch.path("gh")).unwrap();
    let host = github.origin.trim_start_matches("http://");
    scratch.write("auth", format!("test \"$*\" = 'token --hostname {host}' && echo {TOKEN}"));
    let mut fetch = scratch.command(&["fetch", REPOSITORY, "--api-url", &github.origin]);
    Ran::from(fetch.env("GH_PATH", scratch.path("gh"))).succeeded();
}

#[test]
fn a_host_that_is_unreachable_or_is_not_github_gets_one_line() {
    let (scratch, github) = (Scratch::new(), Github::serving([]));
    let fetch = |api: &str| github.run(&scratch, &["fetch", REPOSITORY, "--api-url", api]);
    fetch("http://127.0.0.1:1").refused(&["cannot reach http://127.0.0.1:1", "check your network"]);
    fetch("127.0.0.1:1").refused(&["--api-url", "https://HOST/api/v3"]);
    github.meddle(|_, _, reply| *reply = Reply::text(200, "<html>\nSign in</html>"));
    fetch(&github.origin).refused(&["not GitHub's", "--api-url"]);
}

#[test]
fn a_plain_403_is_not_retried_and_names_the_permission() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(1)));
    github.meddle(|_, request, reply| {
        if request.path().ends_with("/runs") {
            *reply = Reply::error(403, &format!("Resource not accessible\nby {TOKEN}"))
                .header("x-accepted-github-permissions", "actions=read");
        }
    });
    github.run(&scratch, &["fetch", REPOSITORY]).refused(&["Resource not accessible by ***", "actions=read"]);
    assert_eq!(github.take_requests().len(), 2);
}

#[test]
fn secrets_reach_neither_the_store_nor_a_message() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(2)));
    github.meddle(|_, request, reply| {
        if request.path().ends_with("jobs/21002/logs") {
            *reply = Reply::redirect(302, format!("http://127.0.0.1:1/results/1?sig={SIGNATURE}"));
        }
    });
    let mut written = github.fetch(&scratch, &[]).stderr.into_bytes();
    assert!(Stored::of(&scratch).gaps[0].starts_with("1 log could not be fetched: cannot reach"));
    for entry in walkdir::WalkDir::new(scratch.path("store")) {
        let bytes = fs::read(entry.unwrap().path()).unwrap_or_default();
        written.extend(zstd::decode_all(&*bytes).unwrap_or(bytes));
    }
    let written = String::from_utf8_lossy(&written);
    assert!(written.contains("test_sum") && !written.contains(TOKEN) && !written.contains(SIGNATURE));
}

#[test]
fn an_enterprise_address_is_remembered() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(2)));
    github.world().base = "/api/v3";
    github.fetch(&scratch, &[]);
    Stored::of(&scratch).matches(&undisturbed(history(2)).1);

    github.take_requests();
    // Should the store's address be passed over, the proxy keeps the request on loopback.
    let mut fetch = github.aim(scratch.command(&["fetch", REPOSITORY]));
    Ran::from(fetch.env_remove("GITHUB_API_URL").env("https_proxy", "http://127.0.0.1:1")).succeeded();
    assert_eq!(github.take_requests()[0], "/api/v3/repos/example/gpulib");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux reads SSL_CERT_FILE")]
fn https_needs_a_certificate_that_is_trusted() {
    let (scratch, github) = (Scratch::new(), Github::serving_https(history(2)));
    github
        .run(&scratch, &["fetch", REPOSITORY])
        .refused(&["cannot trust https://127.0.0.1", "SSL_CERT_FILE"]);
    assert!(github.take_requests().is_empty());

    Ran::from(github.aim(scratch.command(&["fetch", REPOSITORY])).env("SSL_CERT_FILE", CERTIFICATE))
        .succeeded();
    Stored::of(&scratch).matches(&undisturbed(history(2)).1);
}

#[test]
fn a_proxy_is_used() {
    let (scratch, github) = (Scratch::new(), Github::serving([]));
    let mut fetch = github.aim(scratch.command(&["fetch", REPOSITORY, "--api-url", "http://127.0.0.1:1"]));
    Ran::from(fetch.env("http_proxy", &github.origin)).succeeded();
    assert_eq!(github.world().requests[0].url.port(), Some(1));
}

#[test]
fn a_renamed_repository_keeps_its_history_under_both_names() {
    let (scratch, github) = (Scratch::new(), Github::serving(history(2)));
    github.fetch(&scratch, &[]);
    github.world().former_name = Some(REPOSITORY);
    github.world().name = "example/renamed";
    assert!(github.fetch(&scratch, &[]).stderr.contains("0 new logs"));
    github.run(&scratch, &["fetch", "example/renamed"]).succeeded();

    let origins = firstfault::store::origins(&scratch.path("store")).unwrap();
    assert_eq!((origins.len(), &*origins[0].repository.name), (1, "example/renamed"));
    assert!(origins[0].is_called("Example/GpuLib"));
}
