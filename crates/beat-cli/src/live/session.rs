//! The loop from input to outputs.

use std::{
    io::{self, ErrorKind},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::Result;
use beat_core::{Beat, Tracker};
use beat_track::live::{ClockMessage, Cues, LiveTracker, MidiClock, extrapolate};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};

use super::{input::Input, output::Output};

/// Seconds of audio between two looks at the outputs, when it comes faster than it plays.
const STEP: f64 = 0.005;
/// The longest that the wall clock stands in for audio that is late.
const BRIDGE: f64 = 0.25;

pub type MidiPort = Box<dyn FnMut(ClockMessage) -> Result<()>>;

pub struct Midi {
    port: MidiPort,
    clock: MidiClock,
    offset: f64,
}

impl Midi {
    pub fn new(port: MidiPort, offset: f64) -> Self {
        Self {
            port,
            clock: MidiClock::default(),
            offset,
        }
    }
}

impl Drop for Midi {
    fn drop(&mut self) {
        // The session may be ending because the port is gone.
        drop((self.port)(ClockMessage::Stop));
    }
}

pub struct Session {
    tracker: LiveTracker,
    /// With these, predicted beats are written in place of heard ones.
    cues: Option<Cues>,
    midi: Option<Midi>,
    output: Output,
    heard: Vec<Beat>,
    written: u64,
    /// The present on the audio's clock; it never runs backwards.
    now: f64,
}

impl Session {
    pub fn new(
        tracker: LiveTracker,
        cues: Option<Cues>,
        midi: Option<Midi>,
        output: Output,
    ) -> Self {
        Self {
            tracker,
            cues,
            midi,
            output,
            heard: Vec::new(),
            written: 0,
            now: 0.0,
        }
    }

    pub fn run(mut self, input: &mut dyn Input) -> Result<()> {
        let (name, rate, channels) = (input.name(), input.sample_rate(), input.channels());
        let plural = if channels == 1 { "" } else { "s" };
        (self.output).say(&format!(
            "listening to {name}: {rate} Hz, {channels} channel{plural}"
        ));
        let closed = |error: &anyhow::Error| {
            (error.downcast_ref::<io::Error>()).is_some_and(|io| io.kind() == ErrorKind::BrokenPipe)
        };
        let end = match self.follow(input) {
            Ok(end) => end,
            Err(error) if closed(&error) => "the output was closed",
            Err(error) => return Err(error),
        };
        let (seconds, beats) = (self.tracker.time(), self.written);
        (self.output).say(&format!("{end} after {seconds:.1} s and {beats} beats"));
        Ok(())
    }

    /// Returns why it ended.
    fn follow(&mut self, input: &mut dyn Input) -> Result<&'static str> {
        // A first signal ends the loop, so that MIDI followers are stopped; a second, the process.
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, interrupted.clone())?;
            flag::register(signal, interrupted.clone())?;
        }
        let timed = self.cues.is_some() || self.midi.is_some();
        let wait = Duration::from_millis(if timed { 1 } else { 20 });
        let step = (STEP * f64::from(input.sample_rate())).ceil() as usize * input.channels();
        let mut arrived = Instant::now();
        while let Some(block) = input.read(wait)? {
            if interrupted.load(Ordering::Relaxed) {
                return Ok("interrupted");
            }
            if block.is_empty() {
                self.serve(arrived.elapsed().as_secs_f64().min(BRIDGE))?;
                continue;
            }
            arrived = Instant::now();
            for samples in block.chunks(step) {
                self.tracker.push(samples, &mut self.heard)?;
                self.serve(0.0)?;
            }
        }
        self.tracker.finish(&mut self.heard)?;
        self.serve(0.0)?;
        Ok("the input ended")
    }

    /// Sends whatever is due, `ahead` seconds after the latest audio.
    fn serve(&mut self, ahead: f64) -> Result<()> {
        self.now = self.now.max(self.tracker.time() + ahead);
        let pulse = self
            .tracker
            .pulse()
            .map(|pulse| extrapolate(&pulse, self.now));
        if let Some(midi) = &mut self.midi {
            while let Some(message) = midi.clock.poll(pulse, self.now - midi.offset) {
                (midi.port)(message)?;
            }
        }
        if let Some(cues) = &mut self.cues {
            self.heard.clear();
            self.heard.extend(cues.poll(pulse, self.now));
        }
        for beat in self.heard.drain(..) {
            self.output.beat(beat, pulse.map(|pulse| pulse.bpm))?;
            self.written += 1;
        }
        self.output.show(pulse);
        Ok(())
    }
}
