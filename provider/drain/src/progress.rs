//! Tells the user how a drain is going. In CI each message is a line, so there are few.

use std::time::Duration;

use nodegroup_plugin::Context;
use tokio::time::Instant;

use crate::some_of;

/// How long nothing may move before the reason is shown. It doubles each time that one is.
const FIRST_PATIENCE: Duration = Duration::from_secs(5);
/// Into how many parts the pods are divided for reporting.
const PARTS: usize = 4;

pub struct Progress<'a> {
    pub context: &'a Context,
    most: usize,
    left: Option<usize>,
    reasons: Vec<String>,
    last_news: Instant,
    patience: Duration,
}

impl<'a> Progress<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, most: 0, left: None, reasons: Vec::new(), last_news: Instant::now(), patience: FIRST_PATIENCE }
    }

    pub fn reasons(&self) -> String {
        some_of(self.reasons.iter().cloned(), "; ")
    }

    /// Records why nothing moves, and says so once that has lasted.
    pub fn wait(&mut self, reasons: Vec<String>) {
        self.reasons = reasons;
        if let Some(first) = self.reasons.first().filter(|_| self.last_news.elapsed() > self.patience) {
            self.context.progress(format!("draining, waiting: {first}"));
            (self.last_news, self.patience) = (Instant::now(), self.patience * 2);
        }
    }

    pub fn update(&mut self, left: usize, reasons: Vec<String>) {
        self.most = self.most.max(left);
        let part = |left: usize| (left * PARTS).div_ceil(self.most.max(1));
        if self.most > 0 && self.left.map(part) != Some(part(left)) {
            self.context.progress(format!("draining: {left} of {} pods left", self.most));
        }
        if self.left.replace(left) != Some(left) {
            self.last_news = Instant::now();
        }
        self.wait(reasons);
    }
}
