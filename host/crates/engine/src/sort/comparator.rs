//! Sorts that take a fallible comparator. The standard library's sorts cannot propagate its error,
//! and may panic if it is inconsistent. These still leave a permutation of the items.

use anyhow::Result;

/// Shorter slices use the merge sort, which needs fewer comparisons.
const MIN_QUICK_SORT_LEN: usize = 12;
/// The minimum length at which one extra comparison checks whether the halves are already in order.
const MIN_PRESORTED_HALF: usize = 8;

/// An unstable sort, for `items` of which no two are equal.
///
/// Unlike in a merge, comparisons with a pivot are independent, so the processor overlaps them.
/// `prefetch` is called with each item shortly before it is compared.
pub(crate) fn quick_sort<T: Copy>(
    items: &mut [T],
    is_after: &mut impl FnMut(T, T) -> Result<bool>,
    prefetch: impl Fn(T),
) -> Result<()> {
    let (mut scratch, depth_limit) = (Vec::new(), 2 * (items.len() + 1).ilog2());
    let mut pending = vec![(items, depth_limit)];
    while let Some((items, depth_limit)) = pending.pop() {
        if items.len() < MIN_QUICK_SORT_LEN || depth_limit == 0 {
            merge_sort(items, &mut scratch, is_after)?;
            continue;
        }
        let (len, sample_count) = (items.len(), items.len().ilog2() as usize | 1);
        (0..sample_count)
            .for_each(|sample| items.swap(sample, (2 * sample + 1) * len / (2 * sample_count)));
        merge_sort(&mut items[..sample_count], &mut scratch, is_after)?;
        let (pivot, mut end_of_lesser) = (items[sample_count / 2], sample_count / 2 + 1);
        for index in sample_count..len {
            items.get(index + 8).copied().into_iter().for_each(&prefetch);
            let is_lesser = is_after(pivot, items[index])?;
            items.swap(index, end_of_lesser);
            end_of_lesser += usize::from(is_lesser);
        }
        items.swap(sample_count / 2, end_of_lesser - 1);
        let (lesser, greater) = items.split_at_mut(end_of_lesser);
        pending.extend([
            (greater, depth_limit - 1),
            (&mut lesser[..end_of_lesser - 1], depth_limit - 1),
        ]);
    }
    Ok(())
}

/// A stable sort.
pub(crate) fn merge_sort<T: Copy>(
    items: &mut [T],
    scratch: &mut Vec<T>,
    is_after: &mut impl FnMut(T, T) -> Result<bool>,
) -> Result<()> {
    let middle = items.len() / 2;
    if middle == 0 {
        return Ok(());
    }
    merge_sort(&mut items[..middle], scratch, is_after)?;
    merge_sort(&mut items[middle..], scratch, is_after)?;
    if middle >= MIN_PRESORTED_HALF && !is_after(items[middle - 1], items[middle])? {
        return Ok(());
    }
    scratch.clear();
    scratch.extend_from_slice(&items[..middle]);
    let mut right = middle;
    for (left_index, &left) in scratch.iter().enumerate() {
        while right < items.len() && is_after(left, items[right])? {
            items[left_index + right - middle] = items[right];
            right += 1;
        }
        items[left_index + right - middle] = left;
    }
    Ok(())
}
