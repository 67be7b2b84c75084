//! Turns Packages into verified artifacts.
