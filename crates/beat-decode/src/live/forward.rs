//! The default causal decoder: when to give out a beat, and what a tap does.

use std::ops::RangeInclusive;

use beat_core::{
    Activation, Beat, Decoder, Error, Hints, Lookahead, Pulse, Result, Spec, Summary, Tap,
};
use fearless_simd::{Level, Simd, dispatch};

use super::{
    clock::Clock,
    evidence::{Evidence, Observer, Probabilities},
    filter::Filter,
    model::{Model, Slot},
    search::Search,
    smoother::Smoother,
};

/// Seconds by which a beat may be off and still be heard as that beat.
const TOLERANCE: f32 = 0.07;
/// The probability, within the tolerance, at which a beat is worth giving out.
const WORTH: f32 = 0.3;
/// No beat is given out sooner than this share of a period after the last.
const REFRACTORY: f32 = 0.4;
/// Whatever is expected, there is no beat where the activation stays below this.
const AUDIBLE: f32 = 0.02;
/// The first beat after a rest needs this confidence, and this probability for its tempo, so that
/// neither noise nor one sound alone starts a pulse.
const FIRST_CONFIDENCE: f32 = 0.25;
const FIRST_TEMPO: f32 = 0.2;
/// Seconds for which a tapped beat is kept up without any evidence for it.
const TAP_TRUST: f64 = 8.0;

/// Forward filtering on the bar-pointer model, with downbeats where the source has them.
///
/// It keeps the probability of every tempo, phase and place in the bar, and of there being no
/// music. A beat is given out when the probabilities of all states that would put one within 70 ms
/// add up to enough, so there are none in silence, and few while the evidence is unclear.
///
/// It searches 55 to 215 BPM and bars of 3 and 4 unless the hints say otherwise, and refuses
/// anchors and [`Hints::level`]. After [`Decoder::prepare`] it never allocates.
///
/// A [`Tap`] moves the beat or the bar, which then holds for as long as the music gives it enough
/// support that no beat is missed. Two taps in a row also set the tempo.
#[derive(Debug, Clone)]
pub struct Forward {
    latency: f64,
    state: Option<Box<State>>,
}

impl Default for Forward {
    /// Gives out each beat within 0.1 s.
    fn default() -> Self {
        Self::with_latency(0.1)
    }
}

impl Forward {
    /// The latencies that [`Forward::with_latency`] takes, in seconds.
    pub const LATENCY: RangeInclusive<f64> = 0.0..=5.0;

    /// Gives out each beat at most `seconds` after it, and uses that time to be surer of it.
    ///
    /// The source's look-ahead counts towards this time; what is left is the decoder's fixed lag.
    /// With a source that needs longer, the lag is one frame.
    pub fn with_latency(seconds: f64) -> Self {
        Self {
            latency: seconds,
            state: None,
        }
    }

    fn state(&mut self) -> Result<&mut State> {
        self.state.as_deref_mut().ok_or(Error::Unprepared)
    }
}

impl Decoder for Forward {
    fn prepare(&mut self, spec: &Spec, hints: &Hints) -> Result<()> {
        self.state = None;
        if !Self::LATENCY.contains(&self.latency) {
            return Err(Error::Setting(format!(
                "cannot work with a latency of {} s; give one from {} to {}",
                self.latency,
                Self::LATENCY.start(),
                Self::LATENCY.end()
            )));
        }
        let model = Model::new(&Search::new(spec, hints, &[3, 4])?, spec.fps);
        let lag = match spec.lookahead {
            Lookahead::Seconds(spent) if spent > self.latency => 1.0,
            Lookahead::Seconds(spent) => (self.latency - spent.max(0.0)) * spec.fps,
            Lookahead::WholeInput => self.latency * spec.fps,
        };
        self.state = Some(Box::new(State::new(model, spec, lag)));
        Ok(())
    }

    fn push(&mut self, activations: &[Activation], out: &mut Vec<Beat>) -> Result<()> {
        let state = self.state()?;
        state.spec.check_activations(state.frames, activations)?;
        dispatch!(state.level, simd => state.push(simd, activations, out));
        Ok(())
    }

    fn finish(&mut self, out: &mut Vec<Beat>) -> Result<Summary> {
        let state = self.state()?;
        dispatch!(state.level, simd => state.smooth(simd));
        let mut lag = state.lag - 1.0;
        while lag > -1.0 && state.frames > 0 {
            out.extend(state.decide(lag.max(0.0)));
            lag -= 1.0;
        }
        Ok(state.clock.summary())
    }

    fn reset(&mut self) {
        if let Some(state) = &mut self.state {
            state.reset();
        }
    }

    fn lookahead(&self) -> Lookahead {
        let lag = self.state.as_ref().map(|state| state.lag / state.spec.fps);
        Lookahead::Seconds(lag.unwrap_or(self.latency))
    }

    fn pulse(&self) -> Option<Pulse> {
        self.state.as_ref()?.pulse()
    }

    fn tap(&mut self, tap: Tap) -> Result<()> {
        let state = self.state()?;
        dispatch!(state.level, simd => state.tap(simd, tap));
        Ok(())
    }
}

/// What a listener's taps have fixed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Hold {
    Nothing,
    Beat,
    Bar,
}

#[derive(Debug, Clone)]
struct State {
    level: Level,
    spec: Spec,
    model: Model,
    /// In frames, as is `tolerance`.
    lag: f64,
    tolerance: f64,
    probabilities: Probabilities,
    observer: Observer,
    filter: Filter,
    /// Needed only where the lag is long enough to hold another beat.
    smoother: Option<Smoother>,
    clock: Clock,
    /// Beat probabilities as they came from the source, by age.
    heard: Vec<f32>,
    frames: u64,
    /// The frame, with its fraction, of the last beat given out.
    last_beat: f64,
    /// The weight of each tempo at that beat.
    tempo_chances: Vec<f32>,
    /// How many frames had come at the last tap.
    last_tap: Option<u64>,
    hold: Hold,
}

impl State {
    fn new(model: Model, spec: &Spec, lag: f64) -> Self {
        let tolerance = (f64::from(TOLERANCE) * spec.fps)
            .min(0.35 * model.shortest as f64)
            .max(0.75);
        let memory = (lag + tolerance) as usize + 2;
        Self {
            level: Level::new(),
            spec: spec.clone(),
            lag,
            tolerance,
            probabilities: Probabilities::new(spec),
            observer: Observer::new(spec),
            filter: Filter::new(&model, memory),
            smoother: (memory > model.shortest).then(|| Smoother::new(&model, memory)),
            clock: Clock::default(),
            heard: vec![0.0; memory],
            frames: 0,
            last_beat: f64::NEG_INFINITY,
            tempo_chances: vec![1.0; model.tempi.len()],
            last_tap: None,
            hold: Hold::Nothing,
            model,
        }
    }

    fn reset(&mut self) {
        self.probabilities.reset();
        self.observer.reset();
        self.filter.reset();
        self.clock = Clock::default();
        self.heard.fill(0.0);
        self.frames = 0;
        self.last_beat = f64::NEG_INFINITY;
        self.tempo_chances.fill(1.0);
        (self.last_tap, self.hold) = (None, Hold::Nothing);
    }

    /// The newest frame.
    fn now(&self) -> f64 {
        self.frames.saturating_sub(1) as f64
    }

    #[inline(always)]
    fn push<S: Simd>(&mut self, simd: S, activations: &[Activation], out: &mut Vec<Beat>) {
        // Revising a few times per lag loses little, and keeps the cost from growing with the lag.
        let stride = (self.lag as u64 / 4).max(1);
        for &activation in activations {
            let probability = self.probabilities.of(activation);
            self.heard.rotate_right(1);
            self.heard[0] = probability.beat;
            let evidence = self.observer.weigh(probability);
            self.frames += 1;
            let evidence = self.respect_tap(evidence);
            self.filter.step(simd, &self.model, evidence);
            if self.frames.is_multiple_of(stride) {
                self.smooth(simd);
            }
            out.extend(self.decide(self.lag));
        }
    }

    #[inline(always)]
    fn smooth<S: Simd>(&mut self, simd: S) {
        if let Some(smoother) = &mut self.smoother {
            // Nothing that came before a tap is revised.
            let since = self.frames - self.last_tap.unwrap_or(0);
            let depth = since.min(self.heard.len() as u64) as usize;
            smoother.revise(simd, &self.model, &mut self.filter, depth);
        }
    }

    /// The ages within the tolerance of `centre`, each with the share of its frame that is inside.
    /// Negative ages lie in the future.
    fn window(&self, centre: f64) -> impl Iterator<Item = (isize, f32)> + Clone + use<> {
        let reach = self.tolerance + 0.5;
        let ages = (centre - reach).floor() as isize + 1..(centre + reach).ceil() as isize;
        ages.map(move |age| (age, (reach - (age as f64 - centre).abs()).min(1.0) as f32))
    }

    /// The probability of a beat within the tolerance of the age `centre`, and its mean age.
    fn gather(&self, centre: f64) -> (f32, f64) {
        let (mut mass, mut moment) = (0.0, 0.0);
        for (age, share) in self.window(centre) {
            let chance = match usize::try_from(age) {
                Ok(age) => self.filter.beat_chance(&self.model, age),
                Err(_) => *self.filter.future.get(age.unsigned_abs()).unwrap_or(&0.0),
            };
            mass += share * chance;
            moment += share * chance * age as f32;
        }
        (mass, f64::from(moment / mass))
    }

    /// Gives out a beat if it is likely, and would be older than `lag` by the next frame.
    fn decide(&mut self, lag: f64) -> Option<Beat> {
        let (mass, age) = self.gather(lag);
        if !(mass > WORTH && age > lag - 1.0) {
            return None;
        }
        let frame = (self.now() - age.clamp(0.0, lag)).max(0.0);
        let since = frame - self.last_beat;
        let past = self
            .window(lag)
            .filter_map(|(age, _)| usize::try_from(age).ok());
        let peak = past.clone().map(|age| self.heard[age]).fold(0.0, f32::max);
        if since < 2.0 * self.tolerance || peak < AUDIBLE {
            return None;
        }

        self.tempo_chances.fill(1e-12);
        for age in past.clone() {
            (self.filter).add_tempo_chances(&self.model, age, &mut self.tempo_chances);
        }
        let (interval, tempo_chance) = self.likeliest_interval();
        // The filter alone is too sure of itself; on real music this product is near the truth.
        let confidence = mass.min(1.0) * peak.sqrt();
        // With a long lag, the beats that follow have already spoken for a first one.
        let first = since > 4.5 * interval && self.lag < self.model.longest as f64;
        let doubtful = first && (confidence < FIRST_CONFIDENCE || tempo_chance < FIRST_TEMPO);
        if doubtful || since < f64::from(REFRACTORY) * interval {
            return None;
        }
        let chance = |slot: usize| -> f32 {
            let at = |age| self.filter.slot_chances(&self.model, age)[slot];
            past.clone().map(at).sum()
        };
        let slot = (0..self.model.slots.len()).max_by(|&a, &b| chance(a).total_cmp(&chance(b)))?;
        let beat = self.beat(frame, self.model.slots[slot], confidence);
        self.last_beat = frame;
        // A long lag gives out beats from before a tap, which must not undo it.
        if frame + self.tolerance + 1.0 >= self.last_tap.unwrap_or(0) as f64 {
            self.clock.tick(beat, interval / self.spec.fps);
        }
        Some(beat)
    }

    fn beat(&self, frame: f64, slot: Slot, confidence: f32) -> Beat {
        Beat::at(self.spec.time_of(frame))
            .with_position(slot.position)
            .with_beats_per_bar(slot.beats_per_bar)
            .with_confidence(confidence)
    }

    /// The mean interval, in frames, of the heaviest run of neighbouring tempi, and its share.
    fn likeliest_interval(&self) -> (f64, f32) {
        let span = self.tempo_chances.len().min(7);
        let runs = (self.tempo_chances.windows(span)).zip(self.model.tempi.windows(span));
        let (mut most, mut interval) = (0.0, self.model.tempi[0].interval);
        for (chances, tempi) in runs {
            let mass: f32 = chances.iter().sum();
            if mass > most {
                let weighted = chances
                    .iter()
                    .zip(tempi)
                    .map(|(c, tempo)| c * tempo.interval);
                (most, interval) = (mass, weighted.sum::<f32>() / mass);
            }
        }
        (
            interval.into(),
            most / self.tempo_chances.iter().sum::<f32>(),
        )
    }

    fn pulse(&self) -> Option<Pulse> {
        let time = |age| self.spec.time_of(self.now() - age);
        self.clock.pulse(time(0.0), time(self.lag))
    }

    fn tap<S: Simd>(&mut self, simd: S, tap: Tap) {
        let pulse = self.pulse();
        let nearest = pulse.and_then(|pulse| match pulse.phase < 0.5 {
            true => pulse.position,
            false => pulse.next.position,
        });
        let length = pulse.and_then(|pulse| pulse.next.beats_per_bar);
        let position = nearest.filter(|_| tap == Tap::Beat).map_or(1, u8::from);
        let fits = |slot: &Slot| {
            slot.position == position && length.is_none_or(|n| n.get() == slot.beats_per_bar)
        };
        let slot = self.model.slots.iter().rposition(fits).unwrap_or(0);

        let intervals = self.model.shortest as u64..=self.model.longest as u64;
        let tapped = (self.last_tap.map(|frames| self.frames - frames))
            .filter(|frames| tap == Tap::Beat && intervals.contains(frames));
        if let Some(tapped) = tapped {
            for (chance, tempo) in self.tempo_chances.iter_mut().zip(&self.model.tempi) {
                // People tap an interval to within about 4%.
                let deviations = (tempo.interval / tapped as f32).ln() / 0.04;
                *chance = (-0.5 * deviations.powi(2)).exp().max(1e-12);
            }
        }
        (self.filter).force(simd, &self.model, slot, &self.tempo_chances);
        self.last_tap = Some(self.frames);

        let period = tapped.map(|frames| frames as f64 / self.spec.fps);
        if let Some(period) = period.or(pulse.map(|pulse| 60.0 / pulse.bpm)) {
            let beat = self.beat(self.now(), self.model.slots[slot], 1.0);
            self.clock.restart(beat, period);
            self.hold = self.hold.max(match tap {
                Tap::Beat => Hold::Beat,
                Tap::Downbeat => Hold::Bar,
            });
        }
    }

    /// Discounts the evidence against a tap, which would otherwise undo it within a few beats.
    fn respect_tap(&mut self, evidence: Evidence) -> Evidence {
        let held = self.last_tap.filter(|_| self.hold != Hold::Nothing);
        let Some((tap, pulse)) = held.and_then(|tap| Some((tap, self.pulse()?))) else {
            self.hold = Hold::Nothing;
            return evidence;
        };
        let phase = f64::from(pulse.phase);
        let off = phase.min(1.0 - phase) * 60.0 / pulse.bpm * self.spec.fps / self.tolerance;
        let any_beat = 0.25 * evidence.downbeat + 0.75 * evidence.other_beat;
        let allowed = if off > 1.0 {
            any_beat.min(0.01)
        } else if ((self.frames - tap) as f64) < TAP_TRUST * self.spec.fps {
            any_beat + 4.0 * (1.0 - off as f32).powi(2)
        } else {
            any_beat
        };
        let weigh = |likelihood: f32| match self.hold {
            Hold::Bar => allowed,
            _ => allowed * likelihood / any_beat,
        };
        Evidence {
            downbeat: weigh(evidence.downbeat),
            other_beat: weigh(evidence.other_beat),
            ..evidence
        }
    }
}
