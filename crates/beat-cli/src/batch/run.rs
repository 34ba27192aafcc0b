//! Threads, order, progress and the count of failures.

use std::{
    collections::BTreeMap,
    fmt::Display,
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    process::ExitCode,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use anyhow::{Result, anyhow};
use indicatif::{ProgressBar, ProgressStyle};

use super::{InputArgs, inputs::Inputs};
use crate::console::note;

/// What a worker may know of its batch.
#[derive(Debug, Clone)]
pub struct Context {
    /// Whether there is a second thread for each worker.
    pub has_spare_thread: bool,
    /// Whether the command was given a single file, not a folder or a list.
    pub is_alone: bool,
    progress: ProgressBar,
}

impl Context {
    /// Tells of a problem that does not stop an input.
    pub fn warn(&self, input: &Path, problem: impl Display) {
        self.progress
            .suspend(|| note(format_args!("{}: {problem}", input.display())));
    }
}

/// Results that wait for earlier ones.
struct Queue<T, F> {
    waiting: BTreeMap<usize, Option<T>>,
    delivered: usize,
    deliver: F,
    failures: usize,
    /// Why nothing more can be delivered.
    stopped: Option<anyhow::Error>,
}

impl<T, F: FnMut(T) -> Result<()>> Queue<T, F> {
    fn put(&mut self, index: usize, result: Option<T>) {
        self.failures += usize::from(result.is_none());
        self.waiting.insert(index, result);
        while let Some(result) = self.waiting.remove(&self.delivered) {
            self.delivered += 1;
            if let (Some(result), None) = (result, &self.stopped) {
                self.stopped = (self.deliver)(result).err();
            }
        }
    }
}

impl InputArgs {
    /// Works through the inputs, and delivers their results in order. A failure is named and passed.
    pub(super) fn run<T: Send, W>(
        &self,
        inputs: &Inputs,
        worker: impl Fn(&Context) -> W + Sync,
        deliver: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<ExitCode>
    where
        W: FnMut(usize, &Path, &Context) -> Result<T>,
    {
        inputs.problems.iter().for_each(note);
        let count = inputs.found.len();
        let threads = self.threads.count();
        let workers = threads.min(count).max(1);
        let progress = if self.quiet || count < 2 {
            ProgressBar::hidden()
        } else {
            ProgressBar::new(count as u64).with_style(ProgressStyle::with_template(
                "{wide_bar} {pos}/{len} files, {eta} left",
            )?)
        };
        let context = Context {
            has_spare_thread: threads >= 2 * workers,
            is_alone: self.files_from.is_none()
                && count == 1
                && self.files == [inputs.found[0].path.as_path()],
            progress,
        };
        let next = AtomicUsize::new(0);
        let queue = Mutex::new(Queue {
            waiting: BTreeMap::new(),
            delivered: 0,
            deliver,
            failures: 0,
            stopped: None,
        });
        let work_through = || {
            let mut work = worker(&context);
            loop {
                let index = next.fetch_add(1, Relaxed);
                let Some(input) = inputs.found.get(index) else {
                    return;
                };
                let attempt = catch_unwind(AssertUnwindSafe(|| work(index, &input.path, &context)));
                let attempt = attempt.unwrap_or_else(|_| {
                    work = worker(&context);
                    Err(anyhow!(
                        "made this program fail; please report it, with the file"
                    ))
                });
                let result = attempt.map_err(|error| {
                    let (message, name) =
                        (format!("{error:#}"), format!("{}: ", input.path.display()));
                    context.warn(&input.path, message.strip_prefix(&name).unwrap_or(&message));
                });
                let mut queue = queue.lock().unwrap_or_else(PoisonError::into_inner);
                context.progress.inc(1);
                queue.put(index, result.ok());
                if queue.stopped.is_some() {
                    return;
                }
            }
        };
        // One input can keep only a few threads busy, and starting more would slow a short clip.
        self.threads.start(8 * workers)?;
        rayon::scope(|scope| {
            (1..workers).for_each(|_| scope.spawn(|_| work_through()));
            work_through();
        });
        context.progress.finish_and_clear();
        let queue = queue.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let Some(error) = queue.stopped {
            return Err(error);
        }
        let failures = queue.failures + inputs.problems.len();
        if failures > 0 && count + inputs.problems.len() > 1 {
            note(format_args!(
                "{failures} of {} inputs failed",
                count + inputs.problems.len()
            ));
        }
        Ok(if failures == 0 {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }
}
