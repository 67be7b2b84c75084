//! The sidecar of a function pod and the driver of a build pod.
