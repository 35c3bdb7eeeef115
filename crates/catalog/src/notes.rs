//! Small pieces of state under a name.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;
use crate::database::{Session, fields};

impl Session {
    pub async fn note<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        self.first("SELECT value FROM notes WHERE name = ?", fields![name]).await?.map(|row| row.json(0)).transpose()
    }

    pub async fn set_note(&mut self, name: &str, value: &impl Serialize) -> Result<()> {
        let row = fields![name, serde_json::to_string(value)?];
        self.insert("notes", vec![row], "ON CONFLICT (name) DO UPDATE SET value = excluded.value").await
    }
}
