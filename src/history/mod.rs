//! Turns many jobs into rows and families.
