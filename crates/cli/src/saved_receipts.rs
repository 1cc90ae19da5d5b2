//! Receipts as people keep them: JSON, JSON lines, an array, or a folder of such files.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use counterfoil_statement::{Receipt, json};

use crate::input;

/// At least one. None is checked.
pub fn read(given: &Path) -> Result<Vec<Receipt>> {
    let mut receipts = Vec::new();
    let walk = walkdir::WalkDir::new(given).follow_links(true);
    for found in walk.sort_by_file_name() {
        let found = found?;
        let path = found.path();
        let is_json = path
            .extension()
            .is_some_and(|it| it == "json" || it == "jsonl");
        if found.file_type().is_dir() || (found.depth() > 0 && !is_json) {
            continue;
        }
        for (line, value) in input::json_values(path)? {
            let place = || format!("line {line} of {} is not a receipt", path.display());
            for one in input::items(value.with_context(place)?) {
                let receipt = json::view(&one).map_err(anyhow::Error::msg);
                receipts.push(receipt.with_context(place)?);
            }
        }
    }
    ensure!(!receipts.is_empty(), "{} holds no receipt", given.display());
    Ok(receipts)
}
