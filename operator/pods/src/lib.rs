//! What function, build and download pods have in common. Nothing here does I/O.
//!
//! A pod is made in layers, and each later one wins:
//!
//! 1. Fissile's own [`Template`], which is put together from [`parts`].
//! 2. The install's defaults, by [`PodRules::apply_defaults`].
//! 3. The user's settings, by [`overlay`].
//!
//! [`PodRules::finish`] then fills in what the namespace requires and nobody has set.

mod account;
mod collisions;
mod confinement;
mod defaults;
mod merge;
pub mod parts;
mod resources;
mod rules;
mod secret_sources;
pub mod status;
mod template;

pub use self::{
    collisions::keep_names_apart,
    confinement::{Confinement, agent_security_context},
    defaults::PodDefaults,
    merge::{merge, overlay},
    resources::ResourceRules,
    rules::PodRules,
    secret_sources::SecretSources,
    template::Template,
};

#[cfg(test)]
fn parse<T: serde::de::DeserializeOwned>(value: serde_json::Value) -> T {
    serde_json::from_value(value).unwrap()
}
