//! Admission: checksums, references and pod safety.
