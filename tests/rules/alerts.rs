//! For whom an acknowledgement closes an alert, and which later entries settle one.
