//! Drives `firstfault-probe`: against a driver that misbehaves, around pytest, and on a real GPU.

#![cfg(test)]

#[cfg(target_os = "linux")]
mod faults;
mod gpu;
#[cfg(target_os = "linux")]
mod pytest;
mod support;
