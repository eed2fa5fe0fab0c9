//! Takes over the terminal, and gives it back however the dashboard ends.

use std::{
    io::{self, BufWriter, Write},
    panic,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use ratatui::{
    Terminal,
    backend::CrosstermBackend,
    crossterm::{cursor, event, execute, terminal},
};
use signal_hook::{consts::signal, low_level::emulate_default_handler};

use super::{Dashboard, app::Request, work::Update};

#[cfg(unix)]
const FATAL_SIGNALS: &[i32] = &[signal::SIGTERM, signal::SIGINT, signal::SIGQUIT, signal::SIGHUP];
#[cfg(not(unix))]
const FATAL_SIGNALS: &[i32] = &[signal::SIGTERM, signal::SIGINT];

/// Whether the terminal is ours. A panic on any thread gives it back, so that its message can be read.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Shows the dashboard until the user quits. It is meant to be the last thing that a process does.
///
/// After a fatal signal it restores the terminal, and then lets the signal end the process.
pub fn run(mut dashboard: Dashboard) -> io::Result<()> {
    let caught = Arc::new(AtomicUsize::new(0));
    for &signal in FATAL_SIGNALS {
        signal_hook::flag::register_usize(signal, Arc::clone(&caught), signal as usize)?;
    }
    let report_panic = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        // Holding stdout keeps a frame from being drawn over the message, and the process from ending before it.
        let _screen = io::stdout().lock();
        give_back();
        report_panic(panic);
    }));

    let result = take().and_then(|()| show(&mut dashboard, &caught));
    give_back();
    match caught.load(SeqCst) {
        0 => result,
        signal => emulate_default_handler(signal as i32),
    }
}

fn show(dashboard: &mut Dashboard, caught: &AtomicUsize) -> io::Result<()> {
    const TICK: Duration = Duration::from_millis(100);
    let new_terminal =
        || Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())));
    let mut terminal = new_terminal()?;
    // On a thread of its own, because crossterm never returns from a terminal that has hung up.
    let updates = dashboard.updates();
    let input = thread::spawn(move || -> io::Result<()> {
        while updates.send(Update::Input(event::read()?)).is_ok() {}
        Ok(())
    });
    let mut has_changed = true;
    while caught.load(SeqCst) == 0 {
        let screen = io::stdout().lock();
        if !IS_TAKEN.load(SeqCst) || input.is_finished() {
            return Err(io::Error::other("the dashboard lost one of its threads"));
        }
        if has_changed {
            terminal.draw(|frame| dashboard.draw(frame.buffer_mut()))?;
        }
        drop(screen);
        has_changed = dashboard.wait(TICK);
        for request in dashboard.requests() {
            match request {
                Request::Quit => return Ok(()),
                Request::Copy(text) => copy(&text)?,
                Request::Suspend => {
                    suspend()?;
                    terminal = new_terminal()?;
                }
            }
        }
    }
    Ok(())
}

fn take() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    IS_TAKEN.store(true, SeqCst);
    let clear = terminal::Clear(terminal::ClearType::All);
    execute!(io::stdout(), terminal::EnterAlternateScreen, clear, event::EnableMouseCapture)
}

fn give_back() {
    if IS_TAKEN.swap(false, SeqCst) {
        // These fail only if the terminal is gone.
        let _ =
            execute!(io::stdout(), event::DisableMouseCapture, terminal::LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}

/// Raw mode turns ctrl-z into a key press, so the shell's job control has to be asked for.
fn suspend() -> io::Result<()> {
    give_back();
    #[cfg(unix)]
    signal_hook::low_level::raise(signal::SIGTSTP)?;
    take()
}

/// OSC 52, which also works over SSH.
fn copy(text: &str) -> io::Result<()> {
    let mut out = io::stdout();
    write!(out, "\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text))?;
    out.flush()
}
