//! Recognises a tree's projects, and reads their settings.
