//! Messages on standard error, and the end of a run.

use std::{
    fmt::Display,
    io::{ErrorKind, Write},
    process::ExitCode,
};

/// Tells the user something. Unlike `eprintln!`, it survives a closed stream.
pub fn note(message: impl Display) {
    // File names may hold escape codes, which a terminal would obey.
    let text = message
        .to_string()
        .replace(|c: char| c.is_control() && c != '\n', "\u{fffd}");
    let _ = std::io::stderr().write_all(format!("beat: {text}\n").as_bytes());
}

/// Reports an error, unless it only means that the reader of our output has left.
pub fn conclude(result: anyhow::Result<ExitCode>) -> ExitCode {
    match result {
        Ok(status) => status,
        Err(error) if error.chain().any(is_closed_pipe) => ExitCode::SUCCESS,
        Err(error) => {
            note(format_args!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn is_closed_pipe(error: &(dyn std::error::Error + 'static)) -> bool {
    let kind = match error.downcast_ref() {
        Some(beat_io::Error::Io(error)) => Some(error.kind()),
        _ => (error.downcast_ref().map(std::io::Error::kind))
            .or_else(|| error.downcast_ref::<serde_json::Error>()?.io_error_kind()),
    };
    kind == Some(ErrorKind::BrokenPipe)
}
