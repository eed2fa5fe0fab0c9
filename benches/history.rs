//! Times `report` over large stores.

fn main() {}
