//! Networks joined to the front end that their model file names.
