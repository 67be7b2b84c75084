//! Archives by namespace and sha256, on a volume or in S3.
