//! endive
