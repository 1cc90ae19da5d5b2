//! Receipts as people keep them: JSON, JSON lines, an array, or a folder of such files.

use std::path::Path;

use anyhow::{Result, ensure};
use counterfoil_statement::Receipt;
use counterfoil_verdict::given;
use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use crate::input;

/// At least one. None is checked.
pub fn read(given: &Path) -> Result<Vec<Receipt>> {
    let receipts: Vec<_> = each(given).try_collect()?;
    ensure!(!receipts.is_empty(), "{} holds no receipt", given.display());
    Ok(receipts)
}

/// It goes on past what cannot be read.
pub fn each(given: &Path) -> impl Iterator<Item = Result<Receipt>> + use<> {
    let is_wanted = |found: &DirEntry| {
        let is_json = found
            .path()
            .extension()
            .is_some_and(|it| it == "json" || it == "jsonl");
        !found.file_type().is_dir() && (found.depth() == 0 || is_json)
    };
    let walk = WalkDir::new(given).follow_links(true).sort_by_file_name();
    let files = walk.into_iter().filter_ok(is_wanted);
    files
        .map(|found| in_file(found?.path()))
        .flat_map(|read| read.unwrap_or_else(|error| vec![Err(error)]))
}

fn in_file(path: &Path) -> Result<Vec<Result<Receipt>>> {
    Ok(given::receipts(
        &path.to_string_lossy(),
        &input::text(path)?,
    ))
}
