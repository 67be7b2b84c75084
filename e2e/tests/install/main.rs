//! Each way to install, and to remove. These need a cluster with the images and no Fissile, and take turns on it.
#![allow(clippy::panic, clippy::unwrap_used, reason = "a test's helpers fail it by panicking")]

mod helm;
mod kustomize;
mod namespaces;
mod olm;
mod takeover;
mod tenant;
mod upgrade;
