//! Runs a command's work over many files: finds them, names their outputs, and reports failures.

mod beats;
mod inputs;
mod names;
mod run;
mod save;

use std::{
    io::{IsTerminal, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, bail};
use beat_io::Existing;
pub use beats::{FormatArgs, Found};
pub use inputs::{Walk, files_of};
pub use run::Context;
pub use save::{save, uninterrupted};

use crate::arguments::ThreadArgs;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// Files and folders; - is standard input
    #[arg(required_unless_present = "files_from")]
    files: Vec<PathBuf>,
    /// Also take the paths in this list, one a line or ended by NUL; - is standard input
    #[arg(long, value_name = "LIST")]
    files_from: Option<PathBuf>,
    #[command(flatten)]
    threads: ThreadArgs,
    /// Show no progress bar
    #[arg(short, long)]
    quiet: bool,
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct BatchArgs {
    /// Write a file for each input in this folder, which is created
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Keep each input's path below this folder in the name of its output
    #[arg(long, value_name = "DIR", requires = "output")]
    base: Option<PathBuf>,
    /// Replace outputs that exist
    #[arg(long)]
    force: bool,
    /// Pass over inputs whose outputs exist
    #[arg(long, requires = "output", conflicts_with = "force")]
    skip_existing: bool,
    #[command(flatten)]
    input: InputArgs,
}

/// The kind of file that a command makes for each input.
#[derive(Debug, Clone, Copy)]
pub struct Product {
    /// Follows the input's stem and a dot.
    pub extension: &'static str,
    /// Whether `-o` may also name the one file to write, by ending as such a file does.
    pub may_be_named: bool,
    /// What to print before several inputs' results, if they can follow one another in a stream.
    pub stream_header: Option<&'static str>,
    /// Whether it would garble a terminal.
    pub is_binary: bool,
}

/// What `--force`, or its absence, means for a file that is already there.
pub fn existing(force: bool) -> Existing {
    if force {
        Existing::Replace
    } else {
        Existing::Keep
    }
}

impl BatchArgs {
    fn existing(&self) -> Existing {
        existing(self.force)
    }

    /// The output, if `-o` names a file with the last part of this extension.
    fn named_file(&self, extension: &str) -> Option<&Path> {
        let wanted = extension.rsplit('.').next()?;
        self.output.as_deref().filter(|path| {
            path.extension()
                .is_some_and(|found| found.eq_ignore_ascii_case(wanted))
                && !path.is_dir()
        })
    }

    /// Whether there is a `-o`.
    pub fn writes_files(&self) -> bool {
        self.output.is_some()
    }

    /// Whether `-o` names a single file with this extension.
    pub fn names_file(&self, extension: &str) -> bool {
        self.named_file(extension).is_some()
    }

    /// Makes the bytes of a file for each input, and saves or prints them.
    ///
    /// `worker` is called once on each thread, so what it returns can keep its buffers.
    pub fn run<W>(
        &self,
        walk: Walk<'_>,
        product: Product,
        worker: impl Fn(&Context) -> W + Sync,
    ) -> Result<ExitCode>
    where
        W: FnMut(&Path, &Context) -> Result<Vec<u8>>,
    {
        if self.output.is_some() {
            return self.run_to_files(walk, product, |context| {
                let mut work = worker(context);
                move |input: &Path, output: &Path, existing, context: &Context| {
                    let bytes = work(input, context)?;
                    Ok(save(output, existing, |out| Ok(out.write_all(&bytes)?))?)
                }
            });
        }
        let inputs = self.input.find(walk)?;
        if inputs.found.len() > 1 && product.stream_header.is_none() {
            bail!(
                "there are {} inputs, and this format holds one; give -o DIR, or --format json where there is one",
                inputs.found.len()
            );
        }
        if product.is_binary && std::io::stdout().is_terminal() {
            bail!("this output is not text; give -o, or redirect it to a file");
        }
        std::io::stdout().write_all(product.stream_header.unwrap_or_default().as_bytes())?;
        self.input.print(&inputs, worker)
    }

    /// As [`BatchArgs::run`], for work that saves its own file. Needs `-o`.
    pub fn run_to_files<W>(
        &self,
        walk: Walk<'_>,
        product: Product,
        worker: impl Fn(&Context) -> W + Sync,
    ) -> Result<ExitCode>
    where
        W: FnMut(&Path, &Path, Existing, &Context) -> Result<()>,
    {
        let Some(folder) = &self.output else {
            bail!("this command writes files; give -o");
        };
        let inputs = self.input.find(walk)?;
        let outputs = match self
            .named_file(product.extension)
            .filter(|_| product.may_be_named)
        {
            Some(file) if inputs.found.len() > 1 => bail!(
                "{} can hold only one of the {} inputs; give a folder",
                file.display(),
                inputs.found.len()
            ),
            Some(file) => vec![file.to_owned()],
            None => {
                let names = names::assign(&inputs.found, self.base.as_deref(), product.extension)?;
                std::fs::create_dir_all(folder)
                    .map_err(|error| beat_io::Error::from(error).in_file(folder))?;
                names.into_iter().map(|name| folder.join(name)).collect()
            }
        };
        let worker = |context: &Context| {
            let (mut work, outputs) = (worker(context), &outputs);
            move |index: usize, input: &Path, context: &Context| {
                let output: &Path = &outputs[index];
                if output.exists() {
                    if self.skip_existing {
                        return Ok(());
                    } else if output.canonicalize().ok() == input.canonicalize().ok() {
                        bail!("its output would replace it; give another folder to -o");
                    }
                }
                self.existing().check(output)?;
                work(input, output, self.existing(), context)
            }
        };
        self.input.run(&inputs, worker, |()| Ok(()))
    }
}

impl InputArgs {
    /// Prints what `worker` makes of each input, in their order.
    pub fn print<W>(
        &self,
        inputs: &inputs::Inputs,
        worker: impl Fn(&Context) -> W + Sync,
    ) -> Result<ExitCode>
    where
        W: FnMut(&Path, &Context) -> Result<Vec<u8>>,
    {
        let worker = |context: &Context| {
            let mut work = worker(context);
            move |_, input: &Path, context: &Context| work(input, context)
        };
        self.run(inputs, worker, |bytes| {
            let mut out = std::io::stdout().lock();
            out.write_all(&bytes)?;
            Ok(out.flush()?)
        })
    }
}
