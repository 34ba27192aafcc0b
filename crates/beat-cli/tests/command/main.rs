//! The `beat` command, as a user runs it.

mod dance;
mod live;
mod models;
mod music;

use std::{
    fs,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

struct Run {
    status: Option<i32>,
    out: String,
    errors: String,
}

/// A folder to run the command in.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
        self
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn list(&self, name: &str) -> Vec<String> {
        let root = self.path(name);
        let files = walkdir::WalkDir::new(&root)
            .sort_by_file_name()
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        files
            .map(|file| {
                file.path()
                    .strip_prefix(&root)
                    .unwrap()
                    .to_string_lossy()
                    .replace('\\', "/")
            })
            .collect()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_beat"));
        command
            .args(line.split(' '))
            .current_dir(&self.0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    fn pipe(&self, line: &str, input: &[u8]) -> Run {
        let mut child = self.command(line).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run {
            status: output.status.code(),
            out: text(&output.stdout),
            errors: text(&output.stderr),
        }
    }

    fn run(&self, line: &str) -> Run {
        self.pipe(line, b"")
    }

    /// The output of a run that must succeed.
    fn out(&self, line: &str) -> String {
        let run = self.run(line);
        assert_eq!(run.status, Some(0), "{line}: {}", run.errors);
        run.out
    }

    /// Checks that a run fails, and that its message holds `cause`.
    fn refuses(&self, line: &str, cause: &str) {
        let Run { status, errors, .. } = self.run(line);
        assert!(
            status == Some(1) && errors.contains(cause),
            "{line}: {errors}"
        );
    }

    fn json(&self, line: &str) -> Vec<Value> {
        self.out(&format!("{line} --format json"))
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}
