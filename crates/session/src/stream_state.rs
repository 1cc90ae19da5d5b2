//! The state of a stream, of a type that only a crate further up may be able to name.

use std::{any::Any, fmt::Debug, sync::Arc};

pub trait StreamState: Any + Debug + Send + Sync {
    /// What a crate that cannot name the whole may read of it.
    fn parts(&self) -> Vec<&dyn Any> {
        Vec::new()
    }
}

impl dyn StreamState {
    pub fn part<T: Any>(&self) -> Option<&T> {
        self.parts()
            .into_iter()
            .find_map(|part| part.downcast_ref())
    }
}

/// Cheap to clone. It is empty until an entry has changed its stream.
#[derive(Debug, Clone, Default)]
pub struct AnyState(Option<Arc<dyn StreamState>>);

impl AnyState {
    pub fn new(state: Arc<impl StreamState>) -> Self {
        Self(Some(state))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn get<T: StreamState>(&self) -> Option<Arc<T>> {
        let any: Arc<dyn Any + Send + Sync> = self.0.clone()?;
        any.downcast().ok()
    }

    pub fn part<T: Any>(&self) -> Option<&T> {
        self.0.as_ref()?.part()
    }

    /// The state for an entry to change. `first` makes it, if that entry can begin the stream.
    pub fn change<T: StreamState + Clone>(
        &mut self,
        first: impl FnOnce() -> Option<T>,
    ) -> Result<&mut T, String> {
        let state = match self.0 {
            Some(_) => self.get(),
            None => first().map(Arc::new),
        };
        let mut state = state.ok_or("it does not belong in its stream")?;
        // Dropped first, so that a state which no reader shares is not copied.
        self.0 = None;
        Arc::make_mut(&mut state);
        let own: &mut dyn Any = Arc::get_mut(self.0.insert(state)).expect("nothing shares it");
        Ok(own.downcast_mut().expect("it was stored as this type"))
    }
}
