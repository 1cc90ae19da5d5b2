//! Depositing one message.

use counterfoil_rules::{Command, INSIST};
use counterfoil_statement::{Did, Draft, Protocol, SessionKey, SessionRef, Statement, Voice};
use reqwest::{Method, header::CONTENT_TYPE};
use serde_json::Value;

use crate::{
    CheckedReceipt, Client, Error, Verbatim,
    client::now,
    kind::{Kind, Sender},
    voices::held_back,
};

/// A message and where it goes. It is signed only as it is sent, so it cannot go stale while it waits.
#[derive(Debug, Clone, PartialEq)]
pub struct Deposit {
    pub protocol: Protocol,
    pub session: Option<SessionRef>,
    pub message: Verbatim,
    /// The handshake that a deal rests on.
    pub handshake: Option<SessionKey>,
    voice: Voicing,
    authorisation: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Voicing {
    /// The caller has said nothing.
    Usual,
    Given(Voice),
    /// That of a statement which stated none. No voice means quite the same.
    Unstated,
}

impl Deposit {
    /// A [`Verbatim`] message keeps digits that a `Value` would round.
    pub fn new(protocol: Protocol, session: Option<&SessionRef>, message: Verbatim) -> Self {
        Self {
            protocol,
            session: session.cloned(),
            message,
            handshake: None,
            voice: Voicing::Usual,
            authorisation: Vec::new(),
        }
    }

    pub fn in_session(protocol: Protocol, session: &SessionRef, message: Value) -> Self {
        Self::new(protocol, Some(session), message.into())
    }

    /// For `registry` and `ledger`, which have no sessions.
    pub fn outside_sessions(protocol: Protocol, message: Value) -> Self {
        Self::new(protocol, None, message.into())
    }

    /// What `statement` deposits, under the voice that its ruling read.
    pub(crate) fn of(statement: &Statement, voice: Option<Voice>) -> Self {
        Self {
            handshake: statement.handshake(),
            authorisation: statement.authorisation().map(Into::into).collect(),
            voice: voice.map_or(Voicing::Unstated, Voicing::Given),
            ..Self::new(
                statement.protocol(),
                statement.session(),
                Verbatim::of(statement),
            )
        }
    }

    /// Cites the parties' completed handshake. A deal's opening message is the one that needs it.
    pub fn citing(self, handshake: SessionKey) -> Self {
        let handshake = Some(handshake);
        Self { handshake, ..self }
    }

    /// For an officer who speaks for a party. [`Client::speakers`] gives the `authorisation`.
    pub fn under(self, authorisation: Vec<String>) -> Self {
        Self {
            authorisation,
            ..self
        }
    }

    /// For an order that is to stand although the ledger does not know what it names.
    pub fn insisting(self) -> Self {
        let mut order = Value::clone(&self.message);
        if let Some(members) = order.as_object_mut() {
            members.insert(INSIST.into(), true.into());
        }
        let message = order.into();
        Self { message, ..self }
    }

    /// Without this a message is the signer's own word, unless it is one of A2CN's that name no
    /// sender. Those may as well be the other party's, and are only filed.
    pub fn voiced(self, voice: Voice) -> Self {
        let voice = Voicing::Given(voice);
        Self { voice, ..self }
    }

    /// The voice in which `signer` would deposit it.
    pub fn voice(&self, signer: &Did) -> Option<Voice> {
        let is_ruling =
            |kind| kind == Kind::Resolution && self.message["resolver_did"] == signer.as_str();
        match self.voice {
            Voicing::Given(voice) => Some(voice),
            Voicing::Unstated => None,
            Voicing::Usual
                if self
                    .kind()
                    .is_some_and(|it| it.names_no_sender() && !is_ruling(it)) =>
            {
                Some(Voice::Filed)
            }
            Voicing::Usual => Some(Voice::Own),
        }
    }

    fn kind(&self) -> Option<Kind> {
        (self.protocol == Protocol::A2cn).then(|| Kind::of(&self.message))?
    }

    /// Whether, with no voice, it would be taken as `signer`'s word although it is not meant so.
    fn needs_voice(&self, signer: &Did) -> bool {
        let sender = || {
            Some(
                self.kind()?
                    .sender(&self.message, self.session.as_ref()?, signer),
            )
        };
        match self.voice(signer) {
            Some(Voice::Filed) => !matches!(sender(), Some(Sender::Other | Sender::Signatures)),
            voice => voice == Some(Voice::Refused),
        }
    }

    pub(crate) fn draft(&self, signer: &Did) -> Draft<'_, Verbatim> {
        Draft {
            protocol: self.protocol,
            session: self.session.as_ref(),
            message: &self.message,
            handshake: self.handshake,
            voice: self.voice(signer),
        }
    }
}

impl From<Command> for Deposit {
    fn from(command: Command) -> Self {
        Self::outside_sessions(Protocol::Ledger, command.to_value())
    }
}

impl Client {
    /// A refused message is recorded too, so it also gives a receipt: see [`CheckedReceipt::accepted`].
    pub async fn deposit(&self, deposit: &Deposit) -> Result<CheckedReceipt, Error> {
        self.knows_voices().await?;
        self.submit(&self.sign(deposit)).await
    }

    /// The statement of a deposit, good for the next 300 s. Until [`Self::knows_voices`] has said
    /// yes, it states a voice only if it would mean something else without one.
    pub fn sign(&self, deposit: &Deposit) -> String {
        let signer = self.signer().did();
        let mut draft = deposit.draft(signer);
        draft.voice = draft
            .voice
            .filter(|_| self.has_seen_voices() || deposit.needs_voice(signer));
        draft.sign_under(
            &deposit.authorisation,
            self.signer(),
            self.key().origin(),
            now(),
        )
    }

    /// Sends a statement that is already signed, by anyone.
    pub async fn submit(&self, statement: &str) -> Result<CheckedReceipt, Error> {
        if self.would_be_misread(statement) && !self.knows_voices().await? {
            return Err(held_back().into());
        }
        let request = self
            .request(Method::POST, "/v1/statements")
            .header(CONTENT_TYPE, "application/jose")
            .body(statement.to_owned());
        let answer = self.exchange(request).await?;
        let receipt = match answer.status {
            200 | 201 => answer.json()?,
            422 => answer.json().map_err(|_| answer.failure())?,
            _ => return Err(answer.failure()),
        };
        self.check(receipt, statement, &mut None).await
    }
}
