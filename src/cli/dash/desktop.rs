//! The browser and the clipboard.

use std::{
    env,
    io::{self, Write},
    process::{Command, Stdio},
};

use anyhow::{Result, anyhow, bail};

/// Opens a web address with `$BROWSER`, or else with the desktop's choice.
pub(super) fn browse(address: &str) -> Result<()> {
    webbrowser::open(address).map_err(|_| anyhow!("no browser started; set BROWSER to one. The job is at"))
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
        // Its output would go over the dashboard.
        let mut child = Command::new(command[0])
            .args(&command[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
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
