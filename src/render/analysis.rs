//! One plan's findings for a terminal or a pull request.
