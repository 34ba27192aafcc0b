//! Saving a file so that an interruption leaves no part of it.

use std::{
    fs::File,
    io::BufWriter,
    path::Path,
    sync::{
        Arc, LazyLock, Mutex, PoisonError,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use beat_io::Existing;
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag, low_level,
};

/// Holds back signals while a draft is on the disk. It needs no thread of its own.
struct Signals {
    /// While set, a signal ends the process at once.
    idle: Arc<AtomicBool>,
    pending: Arc<AtomicUsize>,
    drafts: Mutex<usize>,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals {
        idle: Arc::new(true.into()),
        pending: Arc::default(),
        drafts: Mutex::new(0),
    };
    for signal in [SIGINT, SIGTERM] {
        // Without a handler the output is still whole or absent; only a hidden draft may stay.
        let _ = flag::register_conditional_default(signal, signals.idle.clone())
            .and_then(|_| flag::register_usize(signal, signals.pending.clone(), signal as usize));
    }
    signals
});

impl Signals {
    fn count_draft(&self, change: isize) {
        let mut drafts = self.drafts.lock().unwrap_or_else(PoisonError::into_inner);
        *drafts = drafts.saturating_add_signed(change);
        self.idle.store(*drafts == 0, SeqCst);
        if let (0, signal @ 1..) = (*drafts, self.pending.load(SeqCst)) {
            let _ = low_level::emulate_default_handler(signal as i32);
        }
    }
}

/// As [`beat_io::write_file`]. Ctrl-C waits until the file is complete.
pub fn save(
    path: &Path,
    existing: Existing,
    write: impl FnOnce(&mut BufWriter<&File>) -> beat_io::Result<()>,
) -> beat_io::Result<()> {
    uninterrupted(|| beat_io::write_file(path, existing, write))
}

/// Makes Ctrl-C wait for `write`, which saves a file.
pub fn uninterrupted<T>(write: impl FnOnce() -> T) -> T {
    // After a signal, no new draft may keep the process alive.
    while SIGNALS.pending.load(SeqCst) != 0 {
        std::thread::park();
    }
    SIGNALS.count_draft(1);
    let result = write();
    SIGNALS.count_draft(-1);
    result
}
