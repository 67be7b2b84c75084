//! The operator: every controller, the allocator and the webhook in one program.
