//! Delivers timer ticks, watch events and queue messages.
