//! Depositing many messages, in order, in as few requests as the limits allow.

use std::{
    borrow::Cow,
    collections::{BTreeMap, VecDeque},
    time::Instant,
};

use counterfoil_statement::{BatchLine, Problem, limits};
use reqwest::{Method, header::CONTENT_TYPE};

use crate::{
    Answer, CheckedReceipt, Client, Deposit, Error,
    client::LEAST_WAIT,
    error::{asks_to_wait, malformed},
    voices::held_back,
};

/// What became of one statement among many: its receipt, or why it was not recorded.
pub type Outcome = Result<CheckedReceipt, Problem>;

impl Client {
    /// One outcome for each deposit, in order. After an error, it is safe to deposit them all again.
    pub async fn deposit_all(&self, deposits: &[Deposit]) -> Result<Vec<Outcome>, Error> {
        let mut outcomes = BTreeMap::new();
        let settled = |position, outcome| drop(outcomes.insert(position, outcome));
        self.deposit_each(deposits, settled).await?;
        Ok(outcomes.into_values().collect())
    }

    /// As [`Self::deposit_all`], but hands over each outcome as it comes, with its deposit's position.
    /// That of a message which waits comes last, since a later one may be what it waits for.
    pub async fn deposit_each(
        &self,
        deposits: &[Deposit],
        settled: impl FnMut(usize, Outcome),
    ) -> Result<(), Error> {
        self.knows_voices().await?;
        let statement = |position: usize| Cow::Owned(self.sign(&deposits[position]));
        self.until_settled(deposits.len(), statement, settled).await
    }

    /// As [`Self::deposit_each`], for statements that are already signed, by anyone.
    pub async fn submit_each(
        &self,
        statements: &[String],
        settled: impl FnMut(usize, Outcome),
    ) -> Result<(), Error> {
        if statements.iter().any(|it| self.would_be_misread(it)) {
            self.knows_voices().await?;
        }
        let statement = |position: usize| Cow::Borrowed(statements[position].as_str());
        self.until_settled(statements.len(), statement, settled)
            .await
    }

    /// Sends them all, and then again those that wait, which tells whether they have been taken up.
    async fn until_settled<'a>(
        &self,
        count: usize,
        statement: impl Fn(usize) -> Cow<'a, str>,
        mut settled: impl FnMut(usize, Outcome),
    ) -> Result<(), Error> {
        let (mut waiting, mut last_accepted) = (BTreeMap::new(), 0);
        let first = |position: usize, outcome: Outcome| match outcome {
            Ok(receipt) if receipt.waiting => drop(waiting.insert(position, receipt)),
            outcome => {
                if outcome.as_ref().is_ok_and(CheckedReceipt::accepted) {
                    last_accepted = position.max(last_accepted);
                }
                settled(position, outcome);
            }
        };
        let mut sent = self
            .in_batches((0..count).collect(), &statement, first)
            .await;
        if sent.is_ok() {
            let overtaken = waiting
                .range(..last_accepted)
                .map(|(position, _)| *position)
                .collect();
            let second = |position, outcome: Outcome| {
                if let Ok(receipt) = outcome
                    && !receipt.waiting
                {
                    waiting.insert(position, receipt.into_news());
                }
            };
            sent = self.in_batches(overtaken, &statement, second).await;
        }
        waiting
            .into_iter()
            .for_each(|(position, receipt)| settled(position, Ok(receipt)));
        sent
    }

    async fn in_batches<'a>(
        &self,
        mut unsettled: VecDeque<usize>,
        statement: impl Fn(usize) -> Cow<'a, str>,
        mut settled: impl FnMut(usize, Outcome),
    ) -> Result<(), Error> {
        let (mut last_checkpoint, mut progressed) = (None, Instant::now());
        let check = |line: &str| match self.would_be_misread(line) {
            true => Err(held_back()),
            false => check_is_one_line(line),
        };
        while let Some(&first) = unsettled.front() {
            let batch = match fill(unsettled.iter().copied().map(&statement), check) {
                Ok(batch) => batch,
                Err(problem) => {
                    settled(first, Err(problem));
                    unsettled.pop_front();
                    continue;
                }
            };
            let (answer, lines) = self.post_batch(&batch).await?;
            let positions: Vec<_> = unsettled.drain(..batch.len()).collect();
            let (mut put_off, mut kept) = (None, 0);
            for ((line, sent), position) in lines.into_iter().zip(batch).zip(positions) {
                let outcome = match line {
                    BatchLine::Recorded { receipt, .. } => {
                        Ok(self.check(receipt, &sent, &mut last_checkpoint).await?)
                    }
                    // The ledger puts off the rest of a signer's lines too, so their order is kept.
                    BatchLine::NotRecorded(problem) if asks_to_wait(&problem) => {
                        unsettled.insert(kept, position);
                        (put_off, kept) = (Some(problem), kept + 1);
                        continue;
                    }
                    BatchLine::NotRecorded(problem) => Err(problem),
                };
                settled(position, outcome);
                progressed = Instant::now();
            }
            if let Some(problem) = put_off {
                let wait = answer.retry_after().unwrap_or(LEAST_WAIT);
                if progressed.elapsed().saturating_add(wait) > self.patience {
                    return Err(problem.into());
                }
                tokio::time::sleep(wait).await;
            }
        }
        Ok(())
    }

    async fn post_batch(&self, batch: &[Cow<'_, str>]) -> Result<(Answer, Vec<BatchLine>), Error> {
        let request = self
            .request(Method::POST, "/v1/batches")
            .header(CONTENT_TYPE, "text/plain")
            .body(batch.join("\n"));
        let answer = self.send(request).await?;
        let lines = answer.lines(batch.len())?;
        Ok((answer, lines))
    }
}

/// The first statements that fit one batch, or why the very first can go in none.
fn fill<'a>(
    statements: impl Iterator<Item = Cow<'a, str>>,
    check: impl Fn(&str) -> Result<(), Problem>,
) -> Result<Vec<Cow<'a, str>>, Problem> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    for statement in statements.take(limits::BATCH_STATEMENTS) {
        bytes += statement.len() + 1;
        match check(&statement) {
            Ok(()) if bytes <= limits::BATCH_BYTES => batch.push(statement),
            Err(problem) if batch.is_empty() => return Err(problem),
            _ => break,
        }
    }
    Ok(batch)
}

/// An oversized statement would fail its whole batch. A blank or broken line would put the
/// answer's lines out of step with the statements.
fn check_is_one_line(statement: &str) -> Result<(), Problem> {
    use counterfoil_statement::Error::{Jws, TooLarge};
    if statement.len() > limits::STATEMENT_BYTES {
        Err(malformed(&TooLarge))
    } else if statement.trim().is_empty() || statement.contains('\n') {
        Err(malformed(&Jws("it must be one line".into())))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitting(lengths: impl IntoIterator<Item = usize>) -> Result<usize, String> {
        let statements = lengths.into_iter().map(|length| "a".repeat(length).into());
        let batch = fill(statements, check_is_one_line).map_err(|problem| problem.code)?;
        assert!(batch.join("\n").len() <= limits::BATCH_BYTES);
        Ok(batch.len())
    }

    #[test]
    fn a_batch_ends_at_either_limit() {
        assert_eq!(fitting([10; 1_001]), Ok(1_000));
        assert_eq!(fitting([limits::STATEMENT_BYTES; 70]), Ok(63));
    }

    #[test]
    fn a_statement_that_fits_no_batch_fails_alone() {
        let huge = limits::STATEMENT_BYTES + 1;
        assert_eq!(fitting([10, 10, huge, 10]), Ok(2));
        assert_eq!(fitting([huge, 10]), Err("STATEMENT_TOO_LARGE".into()));
        assert_eq!(fitting([0, 10]), Err("MALFORMED_JWS".into()));
    }
}
