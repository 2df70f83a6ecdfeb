//! A k-way merge of runs.

use anyhow::Result;

use super::cursor::Step;
use super::merge_key::{MergeKey, MergeKeyEncoder};
use super::{Cursor, KeyRange, Run};
use crate::key_order::{KeyOrder, common_prefix_len};

/// The items of several runs in order of key. For one key, earlier runs come first.
///
/// It is a loser tree. Each node stores the loser of its comparison, so a new item needs one
/// comparison at each level, and most comparisons are of two integers.
pub(crate) struct Merge<'a, 'order> {
    cursors: Vec<Cursor<'a>>,
    /// The children of node `n` are `2n` and `2n + 1`; cursor `c` is leaf `losers.len() + c`. All
    /// leaves are at one depth, so that the branch predictor learns the length of the path to the
    /// root.
    losers: Vec<MergeKey>,
    pub(super) winner: MergeKey,
    /// Whether any merge key so far has been truncated.
    has_truncated_keys: bool,
    pub(super) encoder: MergeKeyEncoder,
    pub order: &'a mut KeyOrder<'order>,
}

/// How a [`Merge`]'s new item relates to the one before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Next {
    SameKey,
    OtherKey,
    /// The prefixes tie, so the caller must compare the keys.
    Unknown,
    End,
}

impl<'a, 'order> Merge<'a, 'order> {
    /// The maximum number of runs in one merge.
    pub const MAX_RUNS: usize = 4096;

    /// A merge at the first item of `range`, if the partition has one there.
    pub fn new(
        runs: &'a [Run],
        partition: u32,
        range: KeyRange<'a>,
        order: &'a mut KeyOrder<'order>,
    ) -> Result<Option<Self>> {
        let shared_len =
            range.start.zip(range.end).map_or(0, |(start, end)| common_prefix_len(start, end));
        let encoder = MergeKeyEncoder {
            cursor_index: 0,
            shared_len: order.is_bytewise().then_some(shared_len),
        };
        let mut cursors = Vec::new();
        for run in runs {
            if let Some(segment) = run.find_segment(partition) {
                let encoder = MergeKeyEncoder { cursor_index: cursors.len() as u16, ..encoder };
                cursors.extend(Cursor::with_range(run, segment, range, encoder)?);
            }
        }
        if cursors.is_empty() {
            return Ok(None);
        }
        let has_truncated_keys = cursors.iter().any(|cursor| cursor.has_truncated_keys);
        let losers = vec![MergeKey::EXHAUSTED; cursors.len().next_power_of_two()];
        let winner = MergeKey::EXHAUSTED;
        let mut merge = Self { cursors, losers, winner, has_truncated_keys, encoder, order };
        merge.winner = merge.build_subtree(1)?;
        Ok(Some(merge))
    }

    /// The cursor at the current item.
    #[inline(always)]
    pub fn head(&self) -> &Cursor<'a> {
        &self.cursors[self.winner.cursor_index()]
    }

    /// Whether the current item is in the group of `previous`, the different key before it.
    #[inline(never)]
    pub fn is_head_in_group(&mut self, previous: &[u8]) -> Result<bool> {
        self.order.is_same_group(previous, self.cursors[self.winner.cursor_index()].key().bytes())
    }

    #[inline(always)]
    pub fn advance(&mut self) -> Result<Next> {
        let previous = self.winner;
        let cursor = &mut self.cursors[previous.cursor_index()];
        let mut winner = match cursor.advance()? {
            Step::SameKey => return Ok(Next::SameKey),
            Step::NextKey => cursor.item().merge_key,
            Step::End => MergeKey::EXHAUSTED,
        };
        self.has_truncated_keys |= cursor.has_truncated_keys;
        let losers = &mut self.losers[..];
        let mut node = (losers.len() + previous.cursor_index()) / 2;
        if self.has_truncated_keys {
            while node > 0 {
                (winner, losers[node]) =
                    compare_merge_keys(winner, losers[node], &self.cursors, self.order)?;
                node /= 2;
            }
        }
        while node > 0 {
            (winner, losers[node]) = winner.min_max(losers[node]);
            node /= 2;
        }
        self.winner = winner;
        Ok(match previous.is_tied_with(winner) {
            _ if winner == MergeKey::EXHAUSTED => Next::End,
            false => Next::OtherKey,
            true if winner.is_truncated() => Next::Unknown,
            true => Next::SameKey,
        })
    }

    fn build_subtree(&mut self, node: usize) -> Result<MergeKey> {
        if let Some(cursor) = node.checked_sub(self.losers.len()) {
            return Ok(self
                .cursors
                .get(cursor)
                .map_or(MergeKey::EXHAUSTED, |cursor| cursor.item().merge_key));
        }
        let (left, right) = (self.build_subtree(2 * node)?, self.build_subtree(2 * node + 1)?);
        let winner;
        (winner, self.losers[node]) = compare_merge_keys(left, right, &self.cursors, self.order)?;
        Ok(winner)
    }
}

/// Returns the lesser and the greater of `a` and `b`, comparing the full keys if their prefixes
/// tie.
#[inline(always)]
fn compare_merge_keys(
    a: MergeKey,
    b: MergeKey,
    cursors: &[Cursor],
    order: &mut KeyOrder,
) -> Result<(MergeKey, MergeKey)> {
    if !(a.is_tied_with(b) && a.is_truncated()) {
        return Ok(a.min_max(b));
    }
    let (a_key, b_key) = (cursors[a.cursor_index()].key(), cursors[b.cursor_index()].key());
    let is_a_first = order
        .compare(a_key.bytes(), b_key.bytes())?
        .then(a.cursor_index().cmp(&b.cursor_index()))
        .is_lt();
    Ok(if is_a_first { (a, b) } else { (b, a) })
}
