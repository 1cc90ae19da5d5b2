//! The tables, and how RocksDB keeps each.

use counterfoil_statement::EntryIndex;
use rocksdb::{
    BlockBasedIndexType, BlockBasedOptions, BlockBasedTablePinningTier, Cache, DBCompressionType,
    Options,
};
use strum::{IntoStaticStr, VariantArray};

use crate::Error;

/// All tables are flushed when one has this much, so it also bounds the replay after a crash.
const MEMTABLE_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Table {
    /// The head, the newest checkpoint that a later write could carry, and the marks of purges.
    #[strum(serialize = "default")]
    Meta,
    /// Index → the leaf, and the index of its stream's entry before it. Never erased.
    Leaves,
    /// Index → the ruling and the statement. Apart from the leaves, so that they can be erased.
    Bodies,
    /// Tile level and place → hash, from level 1 up. Level 0 is hashed from the leaves.
    Nodes,
    /// Stream → its end and its state.
    Streams,
    /// A keyed hash of signer and `jti` → the entry that used them.
    Nonces,
    /// Ordered rows that find things; see `indexes/rows.rs`.
    Index,
}

impl Table {
    /// These can be dropped and made again from the leaves and bodies.
    pub const DERIVED: [Self; 4] = [Self::Index, Self::Nodes, Self::Streams, Self::Nonces];

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub(super) fn lacks(self, index: EntryIndex) -> Error {
        Error::Damaged(format!("entry {index} is missing from {}", self.name()))
    }

    pub(super) fn options(self, cache: &Cache) -> Options {
        let (mut options, mut blocks) = (Options::default(), BlockBasedOptions::default());
        blocks.set_block_cache(cache);
        blocks.set_cache_index_and_filter_blocks(true);
        blocks.set_index_type(BlockBasedIndexType::TwoLevelIndexSearch);
        blocks.set_partition_pinning_tier(BlockBasedTablePinningTier::FlushAndSimilar);
        options.set_write_buffer_size(MEMTABLE_BYTES);
        options.set_compression_type(DBCompressionType::Lz4);
        // The keys of a projection are spread over its table, so each compaction rewrites much of it.
        options.set_level_zero_file_num_compaction_trigger(8);
        match self {
            // Most look-ups here are for a key that is new.
            Self::Streams | Self::Nonces => {
                blocks.set_bloom_filter(10.0, false);
                blocks.set_partition_filters(true);
                options.set_memtable_prefix_bloom_ratio(0.01);
                options.set_memtable_whole_key_filtering(true);
            }
            // Written once, in order, and never rewritten: compress well the first time.
            Self::Bodies => {
                blocks.set_block_size(32 << 10);
                options.set_compression_type(DBCompressionType::Zstd);
                options.set_compression_options(-14, 1, 0, 0);
            }
            _ => {}
        }
        options.set_block_based_table_factory(&blocks);
        options
    }
}
