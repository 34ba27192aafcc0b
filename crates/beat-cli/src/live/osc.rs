//! Beats as Open Sound Control messages.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};

use anyhow::{Context, Result};
use beat_core::Beat;
use rosc::{OscMessage, OscPacket, OscType};

pub fn resolve(text: &str) -> Result<SocketAddr, String> {
    let found = text.to_socket_addrs().map_err(|error| error.to_string());
    // Most receivers listen on IPv4 alone, though `localhost` may name ::1 first.
    let first = found.and_then(|all| {
        all.min_by_key(SocketAddr::is_ipv6)
            .ok_or("no such host".into())
    });
    let usable = first.and_then(|to| Some(to).filter(|to| to.port() > 0).ok_or("port 0".into()));
    usable.map_err(|cause| format!("{cause}; give a host and a port, such as 127.0.0.1:9000"))
}

pub fn check_path(text: &str) -> Result<String, &'static str> {
    rosc::address::verify_address(text)
        .map(|()| text.to_owned())
        .map_err(|_| "give a path such as /lights/beat, without spaces or any of #*,?[]{}")
}

pub struct Osc {
    socket: UdpSocket,
    to: SocketAddr,
    path: String,
}

impl Osc {
    pub fn new(to: SocketAddr, path: String) -> Result<Self> {
        let socket = match to {
            SocketAddr::V4(_) => UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))
                .and_then(|socket| socket.set_broadcast(true).map(|()| socket)),
            SocketAddr::V6(_) => UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0)),
        };
        let socket = socket.with_context(|| format!("cannot open a socket to send OSC to {to}"))?;
        Ok(Self { socket, to, path })
    }

    /// Only 32-bit arguments are sent, as every receiver reads those. Unknown values are 0.
    pub fn send(&self, beat: &Beat, bpm: Option<f64>) -> Result<()> {
        let packet = rosc::encoder::encode(&OscPacket::Message(OscMessage {
            addr: self.path.clone(),
            args: vec![
                OscType::Int(beat.position.map_or(0, |position| position.get().into())),
                OscType::Float(bpm.unwrap_or(0.0) as f32),
                OscType::Float(beat.confidence.unwrap_or(0.0)),
                OscType::Float(beat.time as f32),
            ],
        }))?;
        (self.socket.send_to(&packet, self.to))
            .with_context(|| format!("cannot send OSC to {}", self.to))?;
        Ok(())
    }
}
