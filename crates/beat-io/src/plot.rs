//! A picture of the input, the activations, the beats and the tempo.

use std::{io::Write, ops::Range};

use beat_core::{Activation, Beat, Scale, Spec};

use crate::{Result, error::refuse, export::xml_text};

const LEFT: f64 = 44.0;
const WIDTH: f64 = 900.0;
const LANE: f64 = 84.0;
/// Room above a lane, for its name.
const GAP: f64 = 28.0;
const STYLE: &str = "text{font:12px sans-serif;fill:#555}.title{font-size:14px;font-weight:bold;fill:#222}\
.end{text-anchor:end}.mid{text-anchor:middle}path{fill:none;stroke-linejoin:round}.lane{fill:#f5f6f8}\
.signal{fill:#aab4c2}.beat{stroke:#1f6fd0}.downbeat{stroke:#d9480f}.wide{stroke-width:1.8}.rule{stroke:#d5d9e0}\
.reference{stroke:#2b8a3e}text.beat{fill:#1f6fd0}text.downbeat{fill:#d9480f}text.reference{fill:#2b8a3e}text[class]{stroke:none}";

/// How strong the input is over time: the peaks of a waveform, or the speed of a dancer.
#[derive(Debug, Clone, PartialEq)]
pub struct Envelope {
    /// What the values are, to head their lane.
    pub name: String,
    /// Values a second, the first at time 0.
    pub rate: f64,
    /// From 0 up, in any unit.
    pub values: Vec<f32>,
}

/// What to draw. The size of the picture does not grow with the length of the input.
#[derive(Debug, Clone)]
pub struct Plot<'a> {
    /// Any text.
    pub title: &'a str,
    /// The seconds to show.
    pub span: Range<f64>,
    /// The input.
    pub envelope: &'a Envelope,
    /// The activations, if the tracker has any.
    pub activations: Option<(&'a [Activation], &'a Spec)>,
    /// The beats that were found.
    pub beats: &'a [Beat],
    /// Annotated beats to compare them with.
    pub reference: Option<&'a [Beat]>,
}

impl Plot<'_> {
    /// Writes an SVG file.
    pub fn write_svg(&self, out: &mut dyn Write) -> Result<()> {
        let Range { start, end } = self.span;
        if !(0.0 <= start && start + 1e-3 <= end && end < 1e9) {
            return refuse(format!(
                "has nothing to draw from {start} s to {end} s; give a start before the end of the input"
            ));
        }
        let lanes = 2.0 + f64::from(self.activations.is_some());
        let (width, height) = (
            LEFT + WIDTH + 16.0,
            lanes * (GAP + LANE) + if self.reference.is_some() { 74.0 } else { 56.0 },
        );
        writeln!(
            out,
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}">"#
        )?;
        writeln!(
            out,
            r##"<style>{STYLE}</style><rect width="100%" height="100%" fill="#fff"/>"##
        )?;
        text(out, "title", LEFT, 20.0, self.title)?;
        let mut top = self.draw_input(out, 24.0 + GAP)? + GAP;
        if let Some((frames, spec)) = self.activations {
            self.draw_activations(out, top, frames, spec)?;
            top += LANE + GAP;
        }
        self.draw_tempo(out, top)?;
        self.draw_axis(out, top + LANE)?;
        Ok(writeln!(out, "</svg>")?)
    }

    fn x(&self, time: f64) -> f64 {
        LEFT + WIDTH * (time - self.span.start) / (self.span.end - self.span.start)
    }

    /// The points in view, at most one for each unit of width: the highest.
    fn peaks(&self, points: impl Iterator<Item = (f64, f64)>) -> Vec<(f64, f64)> {
        let mut peaks: Vec<(f64, f64)> = Vec::new();
        for (time, value) in
            points.filter(|(time, value)| self.span.contains(time) && value.is_finite())
        {
            let x = self.x(time);
            match peaks.last_mut() {
                Some(last) if last.0.floor() == x.floor() => {
                    *last = if value > last.1 { (x, value) } else { *last }
                }
                _ => peaks.push((x, value)),
            }
        }
        peaks
    }

    /// The envelope under the beats, and the reference below it. Returns where they end.
    fn draw_input(&self, out: &mut dyn Write, top: f64) -> Result<f64> {
        lane(out, top, &self.envelope.name)?;
        let values = self.envelope.values.iter().enumerate();
        let peaks = self
            .peaks(values.map(|(index, &value)| (index as f64 / self.envelope.rate, value.into())));
        let (middle, scale) = (top + LANE / 2.0, 0.48 * LANE / highest(&peaks));
        let edge = |side: f64| {
            peaks
                .iter()
                .map(move |&(x, value)| (x, middle + side * scale * value))
        };
        line(out, "signal", edge(-1.0).chain(edge(1.0).rev()))?;
        self.draw_beats(
            out,
            self.beats,
            ["beat", "downbeat wide"],
            [top + 14.0, top],
            [top + LANE - 14.0, top + LANE],
        )?;
        text(out, "end beat", LEFT + WIDTH - 76.0, top - 6.0, "beats")?;
        text(out, "end downbeat", LEFT + WIDTH, top - 6.0, "downbeats")?;
        let Some(reference) = self.reference else {
            return Ok(top + LANE);
        };
        text(
            out,
            "end reference",
            LEFT + WIDTH - 122.0,
            top - 6.0,
            "reference",
        )?;
        let below = top + LANE + 3.0;
        self.draw_beats(
            out,
            reference,
            ["reference", "reference wide"],
            [below; 2],
            [below + 8.0, below + 15.0],
        )?;
        Ok(top + LANE + 18.0)
    }

    /// Each pair is for beats, then downbeats. Lines too close to tell apart are left out.
    fn draw_beats(
        &self,
        out: &mut dyn Write,
        beats: &[Beat],
        classes: [&str; 2],
        tops: [f64; 2],
        bottoms: [f64; 2],
    ) -> Result<()> {
        for kind in 0..2 {
            let shown = beats.iter().filter(|beat| {
                self.span.contains(&beat.time) && usize::from(beat.is_downbeat()) == kind
            });
            if shown.clone().count() as f64 <= WIDTH / 3.0 {
                let strokes: String = shown
                    .map(|beat| {
                        format!("M{:.1} {}V{}", self.x(beat.time), tops[kind], bottoms[kind])
                    })
                    .collect();
                writeln!(out, r#"<path class="{}" d="{strokes}"/>"#, classes[kind])?;
            }
        }
        Ok(())
    }

    fn draw_activations(
        &self,
        out: &mut dyn Write,
        top: f64,
        frames: &[Activation],
        spec: &Spec,
    ) -> Result<()> {
        lane(out, top, "activation")?;
        let curve = |value: fn(&Activation) -> f32| {
            self.peaks(
                frames
                    .iter()
                    .enumerate()
                    .map(|(index, frame)| (spec.time_of(index as f64), value(frame).into())),
            )
        };
        let curves = [
            ("beat", curve(|frame| frame.beat)),
            ("downbeat", curve(|frame| frame.downbeat)),
        ];
        let is_probability = spec.scale == Scale::Probability;
        let full = if is_probability {
            1.0
        } else {
            highest(&curves[0].1)
        };
        for (class, peaks) in curves.iter().take(1 + usize::from(spec.downbeats)) {
            line(
                out,
                class,
                peaks
                    .iter()
                    .map(|&(x, value)| (x, top + LANE * (1.0 - value / full))),
            )?;
        }
        text(
            out,
            "end",
            LEFT - 6.0,
            top + 9.0,
            if is_probability { "1" } else { "max" },
        )?;
        text(out, "end", LEFT - 6.0, top + LANE, "0")
    }

    fn draw_tempo(&self, out: &mut dyn Write, top: f64) -> Result<()> {
        lane(out, top, "tempo (BPM)")?;
        // Over four beats, which hides the jitter of single ones.
        let curve = |beats: &[Beat]| {
            let steps = beats.len().saturating_sub(1).clamp(1, 4);
            let point = |run: &[Beat]| {
                (
                    run[0].time.midpoint(run[steps].time),
                    60.0 * steps as f64 / (run[steps].time - run[0].time),
                )
            };
            self.peaks(beats.windows(steps + 1).map(point))
        };
        let curves = [
            ("reference wide", curve(self.reference.unwrap_or_default())),
            ("beat wide", curve(self.beats)),
        ];
        let tempi = || {
            curves
                .iter()
                .flat_map(|(_, points)| points)
                .map(|point| point.1)
        };
        let (Some(slowest), Some(fastest)) = (tempi().reduce(f64::min), tempi().reduce(f64::max))
        else {
            return Ok(());
        };
        let step = round_step((fastest - slowest).max(8.0) / 3.0);
        let (low, high) = (
            (slowest / step - 0.4).floor(),
            (fastest / step + 0.4).ceil(),
        );
        let y = |bpm: f64| top + LANE * (high - bpm / step) / (high - low);
        for bpm in (0..=(high - low).min(10.0) as u8).map(|tick| (low + f64::from(tick)) * step) {
            line(
                out,
                "rule",
                [(LEFT, y(bpm)), (LEFT + WIDTH, y(bpm))].into_iter(),
            )?;
            text(out, "end", LEFT - 6.0, y(bpm) + 4.0, &bpm.to_string())?;
        }
        curves.iter().try_for_each(|(class, points)| {
            line(out, class, points.iter().map(|&(x, bpm)| (x, y(bpm))))
        })
    }

    fn draw_axis(&self, out: &mut dyn Write, top: f64) -> Result<()> {
        let step = round_step((self.span.end - self.span.start) / 12.0);
        let ticks = ((self.span.start / step).ceil() as u64..).map(|tick| tick as f64 * step);
        for time in ticks.take_while(|&time| time <= self.span.end) {
            line(
                out,
                "rule",
                [(self.x(time), top), (self.x(time), top + 5.0)].into_iter(),
            )?;
            text(
                out,
                "mid",
                self.x(time),
                top + 19.0,
                &format!("{} s", (time * 1e4).round() / 1e4),
            )?;
        }
        Ok(())
    }
}

/// The least of 1, 2 and 5 times a power of ten that is at least `size`.
fn round_step(size: f64) -> f64 {
    let power = 10f64.powf(size.log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .find(|factor| factor * power >= size)
        .unwrap_or(10.0)
        * power
}

fn highest(points: &[(f64, f64)]) -> f64 {
    points
        .iter()
        .fold(1e-30, |highest, point| point.1.max(highest))
}

fn lane(out: &mut dyn Write, top: f64, name: &str) -> Result<()> {
    writeln!(
        out,
        r#"<rect class="lane" x="{LEFT}" y="{top}" width="{WIDTH}" height="{LANE}"/>"#
    )?;
    text(out, "name", LEFT, top - 6.0, name)
}

fn text(out: &mut dyn Write, class: &str, x: f64, y: f64, words: &str) -> Result<()> {
    Ok(writeln!(
        out,
        r#"<text class="{class}" x="{x:.1}" y="{y:.1}">{}</text>"#,
        xml_text(words)
    )?)
}

fn line(out: &mut dyn Write, class: &str, points: impl Iterator<Item = (f64, f64)>) -> Result<()> {
    let points: Vec<String> = points.map(|(x, y)| format!("{x:.1} {y:.1}")).collect();
    if !points.is_empty() {
        writeln!(out, r#"<path class="{class}" d="M{}"/>"#, points.join(" "))?;
    }
    Ok(())
}
