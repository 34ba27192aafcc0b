//! Files of pose estimators and motion capture.
