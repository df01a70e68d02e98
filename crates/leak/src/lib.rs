//! Finds private prompts in what a model wrote.
