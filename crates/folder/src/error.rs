use std::{io, path::PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("{} is not a ledger's data folder; `counterfoil init` makes one", .0.display())]
    NotALedger(PathBuf),
    #[error("{} is not empty, and nothing is ever overwritten", .0.display())]
    NotEmpty(PathBuf),
    #[error("{} is in use by another process; stop its server first", .0.display())]
    InUse(PathBuf),
    #[error(
        "the data folder is of format {found}, and this release reads format {known}; use a newer release"
    )]
    NewerFormat { found: u32, known: u32 },
    #[error("the data is damaged: FORMAT holds no known version")]
    UnknownFormat,
    #[error(
        "{} is damaged at byte {offset}, and the writes from there on may have had receipts. To go \
         on without them, run `counterfoil succeed`, which keeps that file in the folder `damaged`",
        file.display()
    )]
    BrokenWrites { file: PathBuf, offset: usize },
    #[error("the outside record needs another place (--outside DIR): {0}")]
    UnfitPlace(String),
}
