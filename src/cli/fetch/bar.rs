//! A fetch's progress, on stderr.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::{
    cli::output,
    github::{Listener, Progress},
};

/// Shows a bar while a fetch works, if stderr is a terminal, and a line when it is done.
pub(in crate::cli) fn progress_bar() -> Listener {
    let shown = Mutex::new(None::<ProgressBar>);
    Arc::new(move |progress| {
        let mut shown = shown.lock().unwrap_or_else(PoisonError::into_inner);
        match progress {
            Progress::Working(tally) => {
                let bar = shown.get_or_insert_with(new_bar);
                bar.set_length(tally.jobs_wanted.max(1));
                bar.set_position(tally.jobs_done);
                bar.set_message(tally.to_string());
            }
            Progress::Warning(message) => match &*shown {
                Some(bar) => bar.suspend(|| output::warning(message)),
                None => output::warning(message),
            },
            Progress::Idle => *shown = None,
            Progress::Done(tally) => output::note(format_args!("fetched: {tally}")),
        }
    })
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} fetching {bar:20} {wide_msg}");
    let bar = ProgressBar::new(1)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}
