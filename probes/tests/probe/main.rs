//! Drives `firstfault-probe`: against a driver that misbehaves, around pytest, and on a real GPU.

#![cfg(test)]

#[cfg(any(target_os = "linux", windows))]
mod faults;
mod gpu;
#[cfg(any(target_os = "linux", windows))]
mod pytest;
mod support;
