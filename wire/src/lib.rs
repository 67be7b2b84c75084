//! What Fissile's processes say to each other, and how they prove who they are.
