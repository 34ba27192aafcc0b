//! MIDI output ports.

use anyhow::{Context, Result, anyhow};
use midir::{MidiOutput, MidiOutputPort};

use super::{choose, session::MidiPort};

fn ports() -> Result<(MidiOutput, Vec<MidiOutputPort>, Vec<String>)> {
    let output = MidiOutput::new("beat").context("cannot reach the system's MIDI service")?;
    let named = |port: MidiOutputPort| Some((port.clone(), output.port_name(&port).ok()?));
    let (ports, names) = output.ports().into_iter().filter_map(named).unzip();
    Ok((output, ports, names))
}

pub fn names() -> Result<Vec<String>> {
    Ok(ports()?.2)
}

pub fn open(wanted: &str) -> Result<MidiPort> {
    let (output, ports, mut names) = ports()?;
    let index = choose(&names, wanted, "--list-midi")?;
    let name = names.swap_remove(index);
    let mut connection = (output.connect(&ports[index], "clock"))
        .map_err(|error| anyhow!("cannot open the MIDI port {name}: {error}"))?;
    Ok(Box::new(move |message| {
        (connection.send(&[message as u8]))
            .with_context(|| format!("lost the MIDI port {name}; reconnect it and start again"))
    }))
}
