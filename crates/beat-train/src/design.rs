//! Untrained networks to start training from.

use beat_nn::published::{self, BockTcn, LstmStack};
use beat_nn::{Architecture, Description, Model, Readout};
use beat_odf::features::Features;
use beat_track::bundled;

use crate::Result;
use crate::dance::{paper::System, recipe};

/// A kind of network, with its front end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Design {
    /// That of the default music model.
    Music,
    /// That of the causal music model.
    MusicLive,
    /// Böck and Davies' TCN of 2020.
    BockTcn,
    /// BeatNet's CRNN.
    Beatnet,
    /// madmom's downbeat BLSTM.
    Blstm,
    /// That of the default dance model.
    Dance,
    /// That of the causal dance model.
    DanceLive,
    /// Pedersoli and Goto's causal TCN of 7 × 128.
    DanceTcn,
    /// Pedersoli and Goto's BLSTM of 4 × 128.
    DanceBlstm,
}

impl Design {
    /// A model with seeded random weights, no licence yet, and no suggestions for the decoder.
    pub fn untrained(self, seed: u64) -> Result<Model> {
        let bars = || Readout::Softmax {
            beat: vec![0.0, 1.0, 1.0],
            downbeat: vec![0.0, 0.0, 1.0],
        };
        let blstm = LstmStack {
            layers: 3,
            units: 25,
            bidirectional: true,
            peepholes: true,
        };
        let like = |model: Model| model.description().clone();
        let description = match self {
            Self::Music => like(bundled::default_model()?),
            Self::MusicLive => like(bundled::live_model()?),
            Self::BockTcn => for_audio(
                Features::MadmomTcn,
                BockTcn::Downbeats2020.architecture(),
                Readout::Sigmoid { downbeats: true },
            ),
            Self::Beatnet => for_audio(Features::Beatnet, published::beatnet(), bars()),
            Self::Blstm => for_audio(
                Features::MadmomDownbeats,
                blstm.architecture(Features::MadmomDownbeats.width(), 3),
                bars(),
            ),
            Self::Dance | Self::DanceLive => {
                like(recipe::untrained(self == Self::DanceLive, seed)?)
            }
            Self::DanceTcn => like(System::Tcn.untrained(seed)?),
            Self::DanceBlstm => like(System::Blstm.untrained(seed)?),
        };
        let Description {
            frontend,
            fps,
            architecture,
            readout,
            ..
        } = description;
        Ok(Model::random(
            describe(frontend, fps, architecture, readout),
            seed,
        )?)
    }
}

pub(crate) fn for_audio(
    features: Features,
    architecture: Architecture,
    readout: Readout,
) -> Description {
    describe(
        serde_json::json!(features),
        features.fps(),
        architecture,
        readout,
    )
}

pub(crate) fn for_poses(
    features: beat_pose::Features,
    architecture: Architecture,
    readout: Readout,
) -> Description {
    describe(
        serde_json::json!(features),
        features.fps,
        architecture,
        readout,
    )
}

pub(crate) fn describe(
    frontend: serde_json::Value,
    fps: f64,
    architecture: Architecture,
    readout: Readout,
) -> Description {
    let (licence, origin) = ("NOASSERTION".into(), "trained from random weights".into());
    Description {
        frontend,
        fps,
        architecture,
        readout,
        suggests: Default::default(),
        licence,
        origin,
    }
}
