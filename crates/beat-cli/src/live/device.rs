//! Audio from a sound card.

use std::{
    mem::ManuallyDrop,
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use cpal::{
    BufferSize, Sample, SampleFormat, SizedSample, Stream, StreamConfig, StreamError,
    SupportedBufferSize,
    traits::{DeviceTrait, HostTrait, StreamTrait},
};
use rtrb::{Consumer, RingBuffer};

use super::{choose, input::Input};

/// Blocks a second to ask for; a device's own default can be ten times the tracker's latency.
const BLOCK_RATE: u32 = 200;
/// Seconds of audio that can wait for the tracker.
const BACKLOG: usize = 2;
/// A device that gives no samples for this long is lost. Not every driver says so itself.
const PATIENCE: Duration = Duration::from_secs(3);

fn devices() -> Result<Vec<cpal::Device>> {
    let devices = cpal::default_host().input_devices();
    Ok(devices.context("cannot list the input devices")?.collect())
}

/// The identifier is part of the name, as several devices may share a description.
fn name(device: &cpal::Device) -> String {
    let id = device.id().map(|id| id.to_string()).unwrap_or_default();
    match device.description() {
        Ok(description) => format!("{} [{id}]", description.name()),
        Err(_) => id,
    }
}

pub fn names() -> Result<Vec<String>> {
    Ok(devices()?.iter().map(name).collect())
}

pub fn open(
    wanted: Option<&str>,
    rate: Option<u32>,
    channels: Option<u16>,
) -> Result<Box<dyn Input>> {
    let device = match wanted {
        Some(wanted) => {
            let mut devices = devices()?;
            let names: Vec<_> = devices.iter().map(name).collect();
            devices.swap_remove(choose(&names, wanted, "--list-devices")?)
        }
        None => (cpal::default_host().default_input_device())
            .context("there is no default input device; see `beat live --list-devices`")?,
    };
    let listening = Listening::start(&device, rate, channels).with_context(|| {
        format!(
            "cannot listen to {}; see `beat live --list-devices`",
            name(&device)
        )
    })?;
    Ok(Box::new(listening))
}

struct Listening {
    name: String,
    config: StreamConfig,
    samples: Consumer<f32>,
    errors: Receiver<StreamError>,
    last_error: Option<StreamError>,
    last_samples: Instant,
    /// Left for the process's exit to close: dropping it waits for a driver that may have hung.
    stream: ManuallyDrop<Stream>,
    /// The stream starts at the first read, so that audio does not pile up while the model loads.
    playing: bool,
}

impl Listening {
    fn start(device: &cpal::Device, rate: Option<u32>, channels: Option<u16>) -> Result<Self> {
        let usual = device.default_input_config()?;
        let sample_rate = rate.unwrap_or(usual.sample_rate());
        let config = StreamConfig {
            channels: channels.unwrap_or(usual.channels()),
            sample_rate,
            buffer_size: match *usual.buffer_size() {
                SupportedBufferSize::Range { min, max } => {
                    BufferSize::Fixed((sample_rate / BLOCK_RATE).max(min).min(max))
                }
                SupportedBufferSize::Unknown => BufferSize::Default,
            },
        };
        match usual.sample_format() {
            SampleFormat::F32 => Self::with_samples::<f32>(device, config),
            SampleFormat::I32 => Self::with_samples::<i32>(device, config),
            SampleFormat::I24 => Self::with_samples::<cpal::I24>(device, config),
            _ => Self::with_samples::<i16>(device, config),
        }
    }

    fn with_samples<T: SizedSample>(device: &cpal::Device, config: StreamConfig) -> Result<Self>
    where
        f32: cpal::FromSample<T>,
    {
        let room = BACKLOG * config.sample_rate as usize * usize::from(config.channels);
        let (mut producer, samples) = RingBuffer::new(room);
        let (report, errors) = mpsc::sync_channel(16);
        let stream = device.build_input_stream(
            &config,
            move |block: &[T], _| {
                // A block that does not fit is dropped whole, so that the channels stay in order.
                if let Ok(chunk) = producer.write_chunk_uninit(block.len()) {
                    chunk.fill_from_iter(block.iter().map(|&sample| f32::from_sample(sample)));
                }
            },
            move |error| drop(report.try_send(error)),
            None,
        )?;
        Ok(Self {
            name: name(device),
            config,
            samples,
            errors,
            last_error: None,
            last_samples: Instant::now(),
            stream: ManuallyDrop::new(stream),
            playing: false,
        })
    }
}

impl Input for Listening {
    fn name(&self) -> &str {
        &self.name
    }

    fn sample_rate(&self) -> u32 {
        self.config.sample_rate
    }

    fn channels(&self) -> usize {
        self.config.channels.into()
    }

    fn read(&mut self, wait: Duration) -> Result<Option<Vec<f32>>> {
        if !std::mem::replace(&mut self.playing, true) {
            (self.stream.play()).with_context(|| format!("cannot start {}", self.name))?;
        }
        if self.samples.is_empty() {
            // The callback must not lock, so it cannot wake this thread.
            thread::sleep(wait.min(Duration::from_millis(1)));
        }
        let block: Vec<f32> = self
            .samples
            .read_chunk(self.samples.slots())?
            .into_iter()
            .collect();
        if !block.is_empty() {
            (self.last_samples, self.last_error) = (Instant::now(), None);
        }
        self.last_error = self.errors.try_recv().ok().or(self.last_error.take());
        let gone = matches!(
            self.last_error,
            Some(StreamError::DeviceNotAvailable | StreamError::StreamInvalidated)
        );
        if gone || self.last_samples.elapsed() > PATIENCE {
            let cause = (self.last_error.as_ref())
                .map_or("it gives no audio".into(), StreamError::to_string);
            bail!("lost {} ({cause}); reconnect it and start again", self.name);
        }
        Ok(Some(block))
    }
}
