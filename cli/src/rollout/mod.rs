//! Waits for a change to take effect, and says why if it does not.

pub mod alias;
pub mod build;
pub mod load;
