//! Names every dependency, so that selecting it beside one crate reuses the workspace's builds.
