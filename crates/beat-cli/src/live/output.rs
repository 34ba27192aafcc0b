//! What `beat live` writes: beats, and a pulse on the terminal.

use std::{
    io::{self, Write},
    time::{Duration, Instant},
};

use anyhow::Result;
use beat_core::{Beat, Pulse};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::osc::Osc;
use crate::console::note;

const REDRAW: Duration = Duration::from_millis(25);

#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    /// Time, a tab, and the position in the bar
    #[default]
    Text,
    /// One object a line, with the tempo, the confidence and the predicted next beat
    #[value(alias = "jsonl")]
    Json,
}

#[derive(serde::Serialize)]
struct Record {
    #[serde(flatten)]
    beat: Beat,
    bpm: Option<f64>,
    next: Option<f64>,
}

pub struct Output {
    format: Format,
    osc: Option<Osc>,
    osc_works: bool,
    /// Hidden unless standard error is a terminal.
    meter: ProgressBar,
    drawn: Instant,
}

impl Output {
    pub fn new(format: Format, osc: Option<Osc>) -> Self {
        let style = ProgressStyle::with_template("{wide_msg}").expect("the template is valid");
        let meter = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr_with_hz(60));
        Self {
            format,
            osc,
            osc_works: true,
            meter: meter
                .with_style(style)
                .with_finish(ProgressFinish::AndClear),
            drawn: Instant::now(),
        }
    }

    pub fn beat(&mut self, beat: Beat, bpm: Option<f64>) -> io::Result<()> {
        if let Some(osc) = &self.osc {
            // A network that drops out must not end the show, nor fill the screen.
            let sent = osc.send(&beat, bpm);
            if let (Err(error), true) = (&sent, self.osc_works) {
                self.say(&format!("{error:#}; trying again at each beat"));
            }
            self.osc_works = sent.is_ok();
        }
        let mut line = Vec::new();
        match self.format {
            Format::Text => beat_io::write_beats(&mut line, &[beat]).map_err(io::Error::other)?,
            Format::Json => {
                let next = bpm.map(|bpm| beat.time + 60.0 / bpm);
                serde_json::to_writer(&mut line, &Record { beat, bpm, next })?;
                line.push(b'\n');
            }
        }
        let mut stdout = io::stdout();
        (self.meter).suspend(|| stdout.write_all(&line).and_then(|()| stdout.flush()))
    }

    pub fn show(&mut self, pulse: Option<Pulse>) {
        if !self.meter.is_hidden() && self.drawn.elapsed() >= REDRAW {
            self.drawn = Instant::now();
            self.meter
                .set_message(pulse.map_or("listening…".into(), |pulse| meter(&pulse)));
        }
    }

    pub fn say(&self, message: &str) {
        self.meter.suspend(|| note(message));
    }
}

fn meter(pulse: &Pulse) -> String {
    let lit = pulse.position.map_or(1, u8::from);
    let lamp = |place| match (place == lit, pulse.phase < 0.35) {
        (true, true) => "● ",
        (true, false) => "○ ",
        (false, _) => "· ",
    };
    let lamps: String = (1..=pulse.next.beats_per_bar.map_or(1, u8::from))
        .map(lamp)
        .collect();
    format!(
        "{lamps} {:5.1} BPM  confidence {:.2}",
        pulse.bpm, pulse.confidence
    )
}

pub fn list(names: &[String], kind: &str) -> Result<()> {
    anyhow::ensure!(!names.is_empty(), "there are no {kind}; connect one");
    Ok(writeln!(io::stdout(), "{}", names.join("\n"))?)
}
