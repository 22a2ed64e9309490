//! Lists: their filters, their order and their pages.

use serde_json::{Value, json};

use super::error::{Result, require};
use crate::wire::Request;

const DEFAULT_PAGE_SIZE: usize = 20;
const LARGEST_PAGE_SIZE: usize = 100;
const ORDERS: [&str; 5] = ["created_at", "updated_at", "name", "status", "version"];

#[derive(Clone, Copy, Default)]
pub struct Paging {
    /// Makes every page shorter than was asked for.
    pub cap: Option<usize>,
}

impl Paging {
    /// The page that the request asks for, with its length in the parameter `size_name`.
    pub fn page<T>(self, request: &Request, size_name: &str, default: usize, items: Vec<T>) -> Result<Vec<T>> {
        let number = |name, default| request.query_value(name).map_or(default, |text| text.parse().unwrap_or(0));
        let (page, size) = (number("page", 1), number(size_name, default));
        require(page > 0, "page", "must be at least 1")?;
        require((1..=LARGEST_PAGE_SIZE).contains(&size), size_name, "must be between 1 and 100")?;
        let size = size.min(self.cap.unwrap_or(size));
        Ok(items.into_iter().skip((page - 1).saturating_mul(size)).take(size).collect())
    }

    /// The answer to a list call, with the items under `key`.
    pub fn list(self, request: &Request, key: &str, mut items: Vec<Value>) -> Result<Value> {
        let text = |item: &Value, field: &str| item[field].as_str().unwrap_or_default().to_owned();
        for (name, wanted) in request.query_pairs() {
            match name.as_str() {
                "name" => items.retain(|item| text(item, "name").contains(&wanted)),
                "status" if wanted == "unknown" => {}
                "status" | "pool_id" | "project_id" => items.retain(|item| item[&name] == wanted),
                _ => {}
            }
        }
        let order = request.query_value("order_by").unwrap_or("created_at_asc".to_owned());
        let (field, direction) = order.rsplit_once('_').unwrap_or_default();
        require(ORDERS.contains(&field) && ["asc", "desc"].contains(&direction), "order_by", "is not an order")?;
        items.sort_by_cached_key(|item| text(item, field));
        if direction == "desc" {
            items.reverse();
        }
        let total = items.len();
        Ok(json!({"total_count": total, key: self.page(request, "page_size", DEFAULT_PAGE_SIZE, items)?}))
    }
}
