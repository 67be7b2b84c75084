//! Packs and unpacks zip archives within limits.
