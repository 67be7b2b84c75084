//! What all controllers share: caches, leadership, status, Events and certificates.
