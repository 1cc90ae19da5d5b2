mod allegations;
mod determinism;
mod history;
mod privacy;
mod screening;
mod story;
mod voices;
