//! A value that is worked out from the rest of a state, when it is first needed.

use std::{fmt, sync::OnceLock};

/// It is never stored or shown, so a state is the same with it and without it.
#[derive(Clone, derive_more::Deref, derive_more::From)]
pub struct Memo<T>(OnceLock<T>);

impl<T> Memo<T> {
    /// Call it when what the value rests on has changed.
    pub fn forget(&mut self) {
        self.0.take();
    }

    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.0.get_mut()
    }
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> fmt::Debug for Memo<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("_")
    }
}
