//! Warm pools, the allocator and the life of a function's pods.
