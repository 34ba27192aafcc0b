//! The bundled models. Their cards are in `docs/models`.
//!
//! ```
//! let model = beat_track::bundled::default_model()?;
//! let silence = beat_track::network::source(&model, 44_100)?.activations(&[0.0; 44_100])?;
//! assert!(silence.iter().all(|frame| frame.beat < 0.1));
//! # Ok::<(), beat_track::Error>(())
//! ```

use std::sync::OnceLock;

use beat_core::{Error, Result};
use beat_nn::Model;

/// The network behind the default tracker. It streams, some seconds behind its input.
pub fn default_model() -> Result<Model> {
    static MODEL: OnceLock<Model> = OnceLock::new();
    parse_once(&MODEL, include_bytes!("../models/default.safetensors"))
}

/// The causal network behind the live tracker. It needs 63 ms of audio after each frame.
pub fn live_model() -> Result<Model> {
    static MODEL: OnceLock<Model> = OnceLock::new();
    parse_once(&MODEL, include_bytes!("../models/live.safetensors"))
}

/// The network behind the dance tracker.
pub fn dance_model() -> Result<Model> {
    static MODEL: OnceLock<Model> = OnceLock::new();
    parse_once(&MODEL, include_bytes!("../models/dance.safetensors"))
}

/// The causal network behind the live dance tracker.
pub fn live_dance_model() -> Result<Model> {
    static MODEL: OnceLock<Model> = OnceLock::new();
    parse_once(&MODEL, include_bytes!("../models/dance-live.safetensors"))
}

/// Every tracker then shares one copy of the weights.
fn parse_once(parsed: &OnceLock<Model>, bytes: &[u8]) -> Result<Model> {
    if let Some(model) = parsed.get() {
        return Ok(model.clone());
    }
    let model = Model::from_bytes(bytes).map_err(|error| Error::Other(error.into()))?;
    Ok(parsed.get_or_init(|| model).clone())
}
