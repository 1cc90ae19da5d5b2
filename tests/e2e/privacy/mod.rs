//! Nobody learns who dealt with whom, or anything else of a party that the API keeps from them.

mod answers;
