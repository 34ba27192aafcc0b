//! Fast streaming neural networks for beat tracking: TCNs, LSTMs, CRNNs and ensembles.
//!
//! A [`Model`] is a [`Description`] with weights, and is stored as one safetensors file. A
//! [`Network`] joins it to any front end, which makes an activation source.
//!
//! ```
//! use beat_nn::{Builder, Conv, Description, Function, Model, Readout, Shape};
//!
//! let (mut net, input) = Builder::new(Shape::flat(8));
//! let hidden = net.conv("hidden", input, Conv::new(16).causal(5, 2).then(Function::Relu));
//! net.conv("head", hidden, Conv::new(2));
//! let description = Description {
//!     frontend: serde_json::Value::Null,
//!     fps: 50.0,
//!     architecture: net.finish(),
//!     readout: Readout::Sigmoid { downbeats: true },
//!     suggests: Default::default(),
//!     licence: "MIT".into(),
//!     origin: "random weights".into(),
//! };
//! let model = Model::random(description, 1)?;
//!
//! let features = [0.5; 100 * 8];
//! let activations = model.activations(&features);
//! assert_eq!(activations.len(), 100);
//! assert_eq!(Model::from_bytes(&model.to_bytes()?)?.activations(&features), activations);
//! # Ok::<(), beat_nn::Error>(())
//! ```

mod architecture;
mod builder;
pub mod engine;
mod error;
mod file;
mod initial;
mod model;
mod network;
pub mod published;
mod readout;
mod stream;
#[cfg(test)]
mod testing;

pub use architecture::{Architecture, Conv, Function, Layer, Op, Shape};
pub use builder::{Builder, Signal};
pub use error::{Error, Result};
pub use model::{Description, Model};
pub use network::Network;
pub use readout::Readout;
pub use stream::Stream;
