//! Whole lists from pages, with an end whatever the server says of the next one.

use futures::future::try_join_all;
use nodegroup_group::{Error, Result};

const MOST_PAGES: usize = 1000;

fn too_many() -> Error {
    Error::refused(format!("a list from the cloud is over the limit of {MOST_PAGES} pages"))
}

/// A list in which each page has the token of the next. The first is asked for with none.
pub async fn linked_pages<T, F>(page: impl Fn(Option<String>) -> F) -> Result<Vec<T>>
where
    F: Future<Output = Result<(Vec<T>, Option<String>)>>,
{
    let (mut all, mut token) = (Vec::new(), None);
    for _ in 0..MOST_PAGES {
        let (items, next) = page(token.clone()).await?;
        all.extend(items);
        match next.filter(|next| !next.is_empty()) {
            None => return Ok(all),
            next if next == token => return Err(Error::refused("a list from the cloud repeats a page")),
            next => token = next,
        }
    }
    Err(too_many())
}

/// A list whose pages count from 1. Once one tells how many items there are in all, the rest are asked for at once.
pub async fn numbered_pages<T, F>(page: impl Fn(usize) -> F) -> Result<Vec<T>>
where
    F: Future<Output = Result<(Vec<T>, Option<usize>)>>,
{
    let (mut all, mut total) = page(1).await?;
    let (size, mut last, mut has_ended) = (all.len(), 1_usize, all.is_empty());
    while !has_ended && total.is_none_or(|total| all.len() < total) {
        let first = last + 1;
        last = last.saturating_add(total.map_or(1, |total| (total - all.len()).div_ceil(size)));
        if last > MOST_PAGES {
            return Err(too_many());
        }
        for (items, told) in try_join_all((first..=last).map(&page)).await? {
            (has_ended, total) = (items.is_empty(), told);
            all.extend(items);
        }
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn numbered_pages_give_each_item_once_whether_or_not_the_total_is_told() {
        for (count, size, is_told) in (0..12).flat_map(|n| (1..5).flat_map(move |s| [(n, s, true), (n, s, false)])) {
            let page = |number: usize| async move {
                Ok(((0..count).skip((number - 1) * size).take(size).collect(), is_told.then_some(count)))
            };
            assert_eq!(numbered_pages(page).now_or_never().unwrap().unwrap(), (0..count).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_list_without_an_end_is_refused() {
        let linked = linked_pages(|token| async move { Ok((vec![()], Some(token.unwrap_or_default() + "x"))) });
        let numbered = numbered_pages(|_| async { Ok((vec![()], Some(usize::MAX))) });
        for outcome in [linked.now_or_never(), numbered.now_or_never()] {
            assert!(outcome.unwrap().unwrap_err().message.contains("1000 pages"));
        }
    }
}
