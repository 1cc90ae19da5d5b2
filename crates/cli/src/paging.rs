//! The flags and the output of a list of holds, requests or erasures.

use anyhow::Result;
use counterfoil_client::{RetentionPage, RetentionQuery};
use counterfoil_statement::EntryIndex;
use serde::Serialize;

use crate::{
    exit::Exit,
    flags::ReadArgs,
    table::{self, Table},
};

#[derive(clap::Args)]
pub struct Paging {
    /// How many to list
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
    /// Go on from the `next` of an earlier list
    #[arg(long)]
    cursor: Option<u64>,
    /// List every one
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    #[command(flatten)]
    pub read: ReadArgs,
}

impl Paging {
    pub fn query(&self) -> RetentionQuery {
        RetentionQuery {
            cursor: self.cursor.map(EntryIndex),
            limit: (!self.all).then_some(self.limit),
        }
    }

    pub fn show<T: Serialize>(
        &self,
        page: &RetentionPage<T>,
        what: &str,
        fill: impl Fn(&mut Table, &T),
    ) -> Result<Exit> {
        self.read.print(page, |page| {
            if page.items.is_empty() {
                return note!("No {what}.");
            }
            table::list(&page.items, fill);
            if let Some(cursor) = page.next {
                note!("There are more: add --all, or --cursor {cursor}");
            }
        })
    }
}
