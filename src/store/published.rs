//! What `publish` last said, so that the next time it can say what is new.

use super::{error::Result, files, handle::Store, records::Published};

const FILE: &str = "published.json";

impl Store {
    /// What was last published. The default if nothing was, or if its record is damaged.
    pub fn published(&self) -> Published {
        files::read_json(&self.dir.join(FILE)).unwrap_or_default()
    }

    /// Replaces the record of what was last published.
    pub fn save_published(&self, published: &Published) -> Result<()> {
        self.write_json(&self.dir.join(FILE), published)
    }
}
