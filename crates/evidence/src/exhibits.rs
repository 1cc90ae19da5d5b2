//! The files of a dispute's exhibits, as members of a bundle: `exhibits/<entry>-<name>`.
//!
//! A file is optional, since its entry commits to its hash. One that is there must have that hash.

use std::collections::HashMap;

use counterfoil_custody::{Exhibit, FileHash, SessionFile};

use crate::Refusal;

/// For each signer, so that neither party's files can crowd out the other's or burst the zip.
const BYTES_PER_SIGNER: u64 = 64 << 20;

/// The end of a name is kept, since it has the extension.
const NAME_CHARS: usize = 100;

/// In ASCII, with no path, and the same on every file system.
pub(crate) fn member_name(exhibit: &Exhibit) -> String {
    let plain = |letter: char| match letter {
        '.' | '-' | '0'..='9' | 'A'..='Z' | 'a'..='z' => letter,
        _ => '_',
    };
    let name: String = exhibit.name.chars().map(plain).collect();
    let name = name[name.len().saturating_sub(NAME_CHARS)..].trim_end_matches('.');
    format!("exhibits/{}-{name}", exhibit.entry)
}

/// The files that the ledger held at the cut-off, in the order of their entries while there is room.
pub(crate) fn gather(
    session: &SessionFile,
    mut read: impl FnMut(FileHash) -> Option<Vec<u8>>,
) -> impl Iterator<Item = (String, Vec<u8>)> {
    let (held, mut used) = (
        session.exhibits().iter().filter(|it| it.held.is_some()),
        HashMap::new(),
    );
    held.filter_map(move |exhibit| {
        let used: &mut u64 = used.entry(&exhibit.by).or_default();
        let file = (exhibit.bytes <= BYTES_PER_SIGNER - *used).then(|| read(exhibit.sha256))?;
        let file = file.filter(|file| fits(exhibit, file))?;
        *used += exhibit.bytes;
        Some((member_name(exhibit), file))
    })
}

fn fits(exhibit: &Exhibit, file: &[u8]) -> bool {
    file.len() as u64 == exhibit.bytes && FileHash::of(file) == exhibit.sha256
}

/// Checks each of the exhibits' files that `read` finds, and gives their members' names.
pub(crate) fn check(
    session: &SessionFile,
    read: impl Fn(&str) -> Result<Option<Vec<u8>>, Refusal>,
) -> Result<Vec<String>, Refusal> {
    let mut enclosed = Vec::new();
    for exhibit in session.exhibits() {
        let name = member_name(exhibit);
        match read(&name)? {
            Some(file) if !fits(exhibit, &file) => {
                return Err(Refusal::OtherExhibit(name, exhibit.entry));
            }
            file => enclosed.extend(file.map(|_| name)),
        }
    }
    Ok(enclosed)
}
