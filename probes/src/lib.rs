//! GPU memory-pool probes that confirm or refute a firstfault verdict.
