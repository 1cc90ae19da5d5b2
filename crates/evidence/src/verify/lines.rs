//! Splits a member into lines as it is unpacked.

use std::io::{self, Write};

use crate::Refusal;

/// Several times the longest entry.
const LONGEST: usize = 4 << 20;

pub(super) type Parse<T> = fn(&str) -> Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// After the first fault it only lets the rest go by, so that the member's hash can still be checked.
pub(super) struct Lines<'a, T> {
    member: &'a str,
    parse: Parse<T>,
    take: &'a mut dyn FnMut(T) -> Result<(), Refusal>,
    line: Vec<u8>,
    number: usize,
    fault: Option<Refusal>,
}

impl<'a, T> Lines<'a, T> {
    pub fn new(
        member: &'a str,
        parse: Parse<T>,
        take: &'a mut dyn FnMut(T) -> Result<(), Refusal>,
    ) -> Self {
        Self {
            member,
            parse,
            take,
            line: Vec::new(),
            number: 0,
            fault: None,
        }
    }

    fn end_line(&mut self) {
        self.number += 1;
        let parsed = match str::from_utf8(&self.line) {
            _ if self.line.len() > LONGEST => Err("it is longer than any entry".into()),
            Ok(line) => (self.parse)(line),
            Err(cause) => Err(cause.into()),
        };
        self.line.clear();
        let malformed =
            |cause| Refusal::malformed(format!("line {} of {}", self.number, self.member), cause);
        self.fault = parsed.map_err(malformed).and_then(&mut self.take).err();
    }

    pub fn finish(mut self) -> Result<(), Refusal> {
        if !self.line.is_empty() {
            self.end_line();
        }
        self.fault.map_or(Ok(()), Err)
    }
}

impl<T> Write for Lines<'_, T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut rest = bytes;
        while self.fault.is_none() && !rest.is_empty() {
            io::BufRead::read_until(&mut rest, b'\n', &mut self.line)?;
            if self.line.ends_with(b"\n") || self.line.len() > LONGEST {
                self.end_line();
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
