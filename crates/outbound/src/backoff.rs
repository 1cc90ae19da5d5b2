//! The waits between the attempts at one delivery.

use std::time::Duration;

const FIRST_WAIT: Duration = Duration::from_millis(500);

#[derive(Debug, Clone, Copy, Default)]
pub struct Backoff {
    pub failures: u32,
}

impl Backoff {
    /// Counts a failure, and gives the wait after it, which doubles up to `longest`.
    pub fn fail(&mut self, longest: Duration) -> Duration {
        let wait = FIRST_WAIT.saturating_mul(2u32.saturating_pow(self.failures));
        self.failures = self.failures.saturating_add(1);
        wait.min(longest)
    }
}
