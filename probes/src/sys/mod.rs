//! Safe wrappers for the CUDA driver and the operating system. No other module has `unsafe` code.

#![allow(unsafe_code, reason = "this module is the foreign-function boundary")]

mod api;
mod gpu;
mod journal;
mod os;

pub(crate) use self::{
    gpu::{Block, Gpu, Pool, PoolKind},
    os::{Group, address_space_limit, isolate, kill, limit_address_space, limit_address_space_of},
};
