//! Commands that compare trackers.

mod stream_test;
mod tables;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Score trackers on annotated clips, alone and joined end to end as in a playlist
    StreamTest(stream_test::StreamTest),
}

impl Command {
    pub fn run(self) -> anyhow::Result<std::process::ExitCode> {
        match self {
            Self::StreamTest(command) => command.run(),
        }
    }
}
