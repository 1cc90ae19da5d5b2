//! The folder in which the command line keeps things between runs.

use std::path::PathBuf;

use counterfoil_statement::Digest;

/// `None` if the user has no home.
pub fn folder(name: &str) -> Option<PathBuf> {
    let data = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from);
    let data = data.filter(|it| it.is_absolute());
    let data = data.or_else(|| Some(std::env::home_dir()?.join(".local/share")))?;
    Some(data.join("counterfoil").join(name))
}

/// A name that is safe on any file system, and that no other text has.
pub fn file_name(text: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
    let start: String = text.chars().map(safe).take(64).collect();
    let [a, b, c, d, ..] = Digest::of_bytes(text.as_bytes()).0;
    format!("{start}-{:08x}", u32::from_be_bytes([a, b, c, d]))
}
