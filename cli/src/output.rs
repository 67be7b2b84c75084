//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressStyle};

static VERBOSITY: AtomicU8 = AtomicU8::new(1);
static STDOUT_FAILURE: OnceLock<io::Error> = OnceLock::new();

tokio::task_local! {
    static LISTENER: Box<dyn Fn(Level, String)>;
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Result,
    /// What is being waited for.
    Progress,
    Note,
    Warning,
}

/// What `work` would print goes to `listener`, so that another front end can run a command.
pub async fn redirected<T>(listener: impl Fn(Level, String) + 'static, work: impl Future<Output = T>) -> T {
    LISTENER.scope(Box::new(listener), work).await
}

fn redirect(level: Level, text: impl FnOnce() -> String) -> bool {
    LISTENER.try_with(|listener| listener(level, text())).is_ok()
}

/// A line of the result.
macro_rules! say {
    ($($text:tt)*) => { $crate::output::write((format!($($text)*) + "\n").as_bytes()) };
}

/// A line about progress.
macro_rules! note {
    ($($text:tt)*) => { $crate::output::aside(1, &format_args!($($text)*)) };
}

macro_rules! warning {
    ($($text:tt)*) => { $crate::output::warn(&format_args!($($text)*)) };
}

pub fn set_verbosity(level: u8) {
    VERBOSITY.store(level, Ordering::Relaxed);
}

fn is_shown(level: u8) -> bool {
    VERBOSITY.load(Ordering::Relaxed) >= level
}

/// A failure is kept for [`finish`], so that a reader who leaves does not stop an apply half way.
pub fn write(bytes: &[u8]) {
    if redirect(Level::Result, || String::from_utf8_lossy(bytes).trim_end().to_owned()) {
        return;
    }
    let mut stdout = io::stdout().lock();
    if let Err(error) = stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        let _ = STDOUT_FAILURE.set(error);
    }
}

/// Whether a command that only prints may as well stop.
pub fn is_closed() -> bool {
    STDOUT_FAILURE.get().is_some()
}

pub fn finish() -> Result<()> {
    match STDOUT_FAILURE.get() {
        Some(error) if error.kind() != io::ErrorKind::BrokenPipe => bail!("cannot write the output: {error}"),
        _ => Ok(()),
    }
}

pub fn aside(level: u8, line: &dyn Display) {
    let is_redirected = level == 1 && redirect(Level::Note, || line.to_string());
    if !is_redirected && is_shown(level) {
        let _ = writeln!(io::stderr(), "{line}");
    }
}

pub fn warn(line: &dyn Display) {
    if !redirect(Level::Warning, || line.to_string()) {
        aside(1, &format_args!("{} {line}", coloured("33", "Warning:")));
    }
}

pub fn error(error: &anyhow::Error) {
    aside(0, &format_args!("{} {error:#}", coloured("31", "Error:")));
}

fn coloured(colour: &str, text: &str) -> String {
    let wanted = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    if wanted { format!("\x1b[1;{colour}m{text}\x1b[0m") } else { text.to_owned() }
}

/// Shows that something is being waited for: a spinner on a terminal, one line elsewhere.
pub fn spinner(message: String) -> ProgressBar {
    progress(message, None, "{spinner} {msg} {elapsed}")
}

pub fn transfer(message: String, bytes: u64) -> ProgressBar {
    progress(message, Some(bytes), "{msg} {wide_bar} {bytes}/{total_bytes}")
}

fn progress(message: String, length: Option<u64>, template: &str) -> ProgressBar {
    if redirect(Level::Progress, || message.clone()) {
        return ProgressBar::hidden();
    }
    if !is_shown(1) || !io::stderr().is_terminal() {
        note!("{message}");
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template(template).expect("the templates are constants");
    let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style).with_message(message);
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}
