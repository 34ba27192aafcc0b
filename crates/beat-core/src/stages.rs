//! The four streaming traits.
//!
//! In all of them `push` and `finish` append to `out`. After `finish` or an error, call `reset`.

use crate::{
    Activation, Beat, Error, FeatureSpec, Hints, Lookahead, Pulse, Result, Spec, Summary, Tap,
    Track,
};

/// Turns input into feature frames for a network.
pub trait Frontend: Send {
    /// A sample of mono audio, or a pose.
    type Input;

    /// Describes the frames.
    fn spec(&self) -> FeatureSpec;

    /// Takes more input, and appends whole frames of [`FeatureSpec::width`] values.
    fn push(&mut self, input: &[Self::Input], out: &mut Vec<f32>) -> Result<()>;

    /// Ends the input, and appends the remaining frames.
    fn finish(&mut self, out: &mut Vec<f32>) -> Result<()>;

    /// Forgets all input.
    fn reset(&mut self);

    /// The most frames that one `push` of `inputs` items can append.
    fn max_output(&self, inputs: usize) -> usize;

    /// The frames of a whole input, whatever was pushed before.
    fn features(&mut self, input: &[Self::Input]) -> Result<Vec<f32>> {
        let mut out = Vec::new();
        self.reset();
        self.push(input, &mut out)?;
        self.finish(&mut out)?;
        Ok(out)
    }
}

/// Turns input into the evidence for a beat in each frame.
pub trait ActivationSource: Send {
    /// A sample of mono audio, or a pose.
    type Input;

    /// Describes the activations.
    fn spec(&self) -> Spec;

    /// Takes more input, and appends the frames that it completes.
    fn push(&mut self, input: &[Self::Input], out: &mut Vec<Activation>) -> Result<()>;

    /// Ends the input, and appends the remaining frames.
    fn finish(&mut self, out: &mut Vec<Activation>) -> Result<()>;

    /// Forgets all input.
    fn reset(&mut self);

    /// The most frames that one `push` of `inputs` items can append.
    fn max_output(&self, inputs: usize) -> usize;

    /// The activations of a whole input, whatever was pushed before.
    fn activations(&mut self, input: &[Self::Input]) -> Result<Vec<Activation>> {
        let mut out = Vec::new();
        self.reset();
        self.push(input, &mut out)?;
        self.finish(&mut out)?;
        Ok(out)
    }
}

/// Turns activations into beats.
pub trait Decoder: Send {
    /// Gets ready for activations of this kind, and forgets any earlier ones.
    ///
    /// `hints` are the user's; [`Hints::or`] adds those that the source suggests.
    fn prepare(&mut self, spec: &Spec, hints: &Hints) -> Result<()>;

    /// Takes more frames, and appends the beats that are now certain.
    fn push(&mut self, activations: &[Activation], out: &mut Vec<Beat>) -> Result<()>;

    /// Ends the input, and appends the remaining beats.
    fn finish(&mut self, out: &mut Vec<Beat>) -> Result<Summary>;

    /// Forgets all activations, and stays prepared.
    fn reset(&mut self);

    /// The activations needed after a beat before it is given out.
    fn lookahead(&self) -> Lookahead {
        Lookahead::WholeInput
    }

    /// The most beats that one `push` of `frames` frames can append.
    ///
    /// The default suits a decoder that never gives out more than a beat a frame.
    fn max_output(&self, frames: usize) -> usize {
        frames
    }

    /// Where the music is now; `None` while there is no beat, and from an offline decoder.
    fn pulse(&self) -> Option<Pulse> {
        None
    }

    /// Moves the beat, or the bar, to the latest frame.
    fn tap(&mut self, _tap: Tap) -> Result<()> {
        Err(no_taps())
    }

    /// The beats of a whole input, whatever was pushed before.
    fn decode(&mut self, activations: &[Activation], spec: &Spec, hints: &Hints) -> Result<Track> {
        let mut beats = Vec::new();
        self.prepare(spec, hints)?;
        self.push(activations, &mut beats)?;
        let summary = self.finish(&mut beats)?;
        Ok(Track { beats, summary })
    }
}

/// Turns input into beats.
pub trait Tracker: Send {
    /// A sample of mono audio, or a pose.
    type Input;

    /// Takes more input, and appends the beats that are now certain.
    fn push(&mut self, input: &[Self::Input], out: &mut Vec<Beat>) -> Result<()>;

    /// Ends the input, and appends the remaining beats.
    fn finish(&mut self, out: &mut Vec<Beat>) -> Result<Summary>;

    /// Forgets all input.
    fn reset(&mut self);

    /// The input needed after a beat before it is given out.
    fn lookahead(&self) -> Lookahead;

    /// The most beats that one `push` of `inputs` items can append.
    fn max_output(&self, inputs: usize) -> usize;

    /// Where the music is now; `None` while there is no beat, and from an offline tracker.
    fn pulse(&self) -> Option<Pulse> {
        None
    }

    /// Moves the beat, or the bar, to the latest input.
    fn tap(&mut self, _tap: Tap) -> Result<()> {
        Err(no_taps())
    }

    /// The beats of a whole input, whatever was pushed before.
    fn track(&mut self, input: &[Self::Input]) -> Result<Track> {
        let mut beats = Vec::new();
        self.reset();
        self.push(input, &mut beats)?;
        let summary = self.finish(&mut beats)?;
        Ok(Track { beats, summary })
    }
}

fn no_taps() -> Error {
    Error::Setting("this decoder takes no taps; use the live tracker, or give anchors".into())
}

/// Implements a trait for boxes of it, so that a stage chosen at run time fits any generic slot.
macro_rules! forward_through_box {
    ($stage:ident $(, $input:ident)?;
     $(fn $reader:ident(&self $(, $r:ident: $rt:ty)*) -> $rr:ty;)* ;
     $(fn $writer:ident(&mut self $(, $w:ident: $wt:ty)*) $(-> $wr:ty)?;)*) => {
        impl<T: $stage + ?Sized> $stage for Box<T> {
            $(type $input = T::$input;)?
            $(fn $reader(&self $(, $r: $rt)*) -> $rr { (**self).$reader($($r),*) })*
            $(fn $writer(&mut self $(, $w: $wt)*) $(-> $wr)? { (**self).$writer($($w),*) })*
        }
    };
}

forward_through_box! { Frontend, Input;
    fn spec(&self) -> FeatureSpec;
    fn max_output(&self, inputs: usize) -> usize;
    ;
    fn push(&mut self, input: &[T::Input], out: &mut Vec<f32>) -> Result<()>;
    fn finish(&mut self, out: &mut Vec<f32>) -> Result<()>;
    fn reset(&mut self);
}

forward_through_box! { ActivationSource, Input;
    fn spec(&self) -> Spec;
    fn max_output(&self, inputs: usize) -> usize;
    ;
    fn push(&mut self, input: &[T::Input], out: &mut Vec<Activation>) -> Result<()>;
    fn finish(&mut self, out: &mut Vec<Activation>) -> Result<()>;
    fn reset(&mut self);
}

forward_through_box! { Decoder;
    fn lookahead(&self) -> Lookahead;
    fn max_output(&self, frames: usize) -> usize;
    fn pulse(&self) -> Option<Pulse>;
    ;
    fn prepare(&mut self, spec: &Spec, hints: &Hints) -> Result<()>;
    fn push(&mut self, activations: &[Activation], out: &mut Vec<Beat>) -> Result<()>;
    fn finish(&mut self, out: &mut Vec<Beat>) -> Result<Summary>;
    fn reset(&mut self);
    fn tap(&mut self, tap: Tap) -> Result<()>;
}

forward_through_box! { Tracker, Input;
    fn lookahead(&self) -> Lookahead;
    fn max_output(&self, inputs: usize) -> usize;
    fn pulse(&self) -> Option<Pulse>;
    ;
    fn push(&mut self, input: &[T::Input], out: &mut Vec<Beat>) -> Result<()>;
    fn finish(&mut self, out: &mut Vec<Beat>) -> Result<Summary>;
    fn reset(&mut self);
    fn tap(&mut self, tap: Tap) -> Result<()>;
}
