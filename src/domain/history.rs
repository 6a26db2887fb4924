//! Questions about the past, and their answers.
