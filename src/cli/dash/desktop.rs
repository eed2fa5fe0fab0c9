//! The browser and the clipboard, through the programs that each desktop has for them.

use std::{
    env,
    io::{self, Write},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Result, bail};

/// Opens a web address with `$BROWSER`, or else with the desktop's choice.
pub(super) fn browse(address: &str) -> Result<()> {
    let chosen = env::var("BROWSER").ok().filter(|browser| !browser.trim().is_empty());
    let command: Vec<_> = match (&chosen, env::consts::OS) {
        (Some(browser), _) if std::path::Path::new(browser).is_file() => vec![browser.as_str(), address],
        (Some(browser), _) => browser.split_whitespace().chain([address]).collect(),
        (None, "macos") => vec!["open", address],
        (None, "windows") => vec!["rundll32", "url.dll,FileProtocolHandler", address],
        (None, _) if has_display() => vec!["xdg-open", address],
        (None, _) => bail!("there is no desktop here, and BROWSER is not set. The job is at"),
    };
    // An opener ends at once, while a browser itself runs on.
    let started = spawn(&command, Stdio::null()).and_then(|mut child| {
        thread::sleep(Duration::from_millis(300));
        child.try_wait()
    });
    if !started.is_ok_and(|status| status.is_none_or(|status| status.success())) {
        bail!("`{}` did not start; set BROWSER to one that does. The job is at", command[0]);
    }
    Ok(())
}

/// Puts text on the clipboard of the desktop that the user is at.
pub(super) fn copy(text: &str) -> Result<()> {
    let programs: &[&[&str]] = match env::consts::OS {
        _ if env::var_os("SSH_TTY").is_some() => &[],
        "macos" => &[&["pbcopy"]],
        _ if has_display() => &[&["wl-copy"], &["xclip", "-selection", "clipboard"], &["xsel", "-ib"]],
        _ => &[],
    };
    // tmux ignores a program's own request to the terminal, but passes this one on.
    let tmux = env::var_os("TMUX").map(|_| ["tmux", "load-buffer", "-w", "-"].as_slice());
    let feed = |command: &[&str]| -> io::Result<bool> {
        let mut child = spawn(command, Stdio::piped())?;
        let written = child.stdin.take().is_some_and(|mut input| input.write_all(text.as_bytes()).is_ok());
        Ok(child.wait()?.success() && written)
    };
    if !programs.iter().copied().chain(tmux).any(|command| feed(command).unwrap_or(false)) {
        bail!("no clipboard program worked");
    }
    Ok(())
}

fn has_display() -> bool {
    ["DISPLAY", "WAYLAND_DISPLAY"].into_iter().any(|name| env::var_os(name).is_some())
}

/// Starts a program that cannot write over the dashboard.
fn spawn(command: &[&str], input: Stdio) -> io::Result<Child> {
    Command::new(command[0])
        .args(&command[1..])
        .stdin(input)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}
