//! Reports on routes, publishes them, and steps canaries.
