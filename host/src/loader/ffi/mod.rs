//! The host's side of the ABI. All `unsafe` that trusts a library is here.
//!
//! A library is native code with the user's rights, so its soundness cannot be checked: the
//! arguments below assume that it follows the contract in `mrhost_abi`.

#![allow(unsafe_code)]

mod calls;
mod host;
mod load;
mod sendable;

pub(super) use calls::{RawInstance, run_closure, run_tool};
use host::HOST;
pub(super) use host::{Call, Stream};
pub(super) use load::{Tables, link, load};
pub(super) use sendable::SendableInstance;
