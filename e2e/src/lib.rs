//! Cluster tests and the benchmark.
