//! The resource types of fission.io/v1 and their validation.
