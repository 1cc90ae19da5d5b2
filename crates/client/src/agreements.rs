//! Signing and reading the acts of an agreement.

use counterfoil_agreement::{Act, PROTOCOL};
use counterfoil_statement::{Finding, SessionKey, SessionRef, Verdict};
use serde_json::Value;

use crate::{Client, Deposit, Error, client::now};

/// In the session that it names. File the other party's with [`Deposit::voiced`].
impl From<&Act> for Deposit {
    fn from(act: &Act) -> Self {
        Self::in_session(PROTOCOL, &act.session, act.to_message())
    }
}

impl Client {
    /// Signs an act now, and sends nothing. `payload` has its `type` and its members.
    pub fn act(&self, session: &SessionRef, payload: Value) -> Result<Act, Finding> {
        Act::sign(self.signer(), session, now(), payload)
    }

    /// Those that the ledger has accepted, oldest first, on its word.
    pub async fn acts(&self, session: SessionKey) -> Result<Vec<Act>, Error> {
        let entries = self.entries(session).await?.into_iter();
        let accepted = entries.filter(|it| it.verdict == Verdict::Accepted);
        Ok(accepted
            .filter_map(|it| Act::read(it.message["jws"].as_str()?).ok())
            .collect())
    }
}
