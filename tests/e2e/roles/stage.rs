//! A ledger with something behind every route, and a caller in every role.

use counterfoil_client::{
    Client, Command, Deposit, Protocol, RegistryMessage, Role, SessionKey, SessionRef,
};
use counterfoil_custody::FileHash;
use counterfoil_session::time;
use serde_json::{Value, json};

use crate::{
    harness::{Ledger, accepted, completed_deal, now, stranger},
    registry::offering,
};

#[derive(Debug, Clone, Copy, PartialEq, strum::VariantArray)]
pub enum Who {
    Anonymous,
    /// Has a key, and nothing else.
    Outsider,
    /// Enrolled, for another organisation.
    Stranger,
    /// An agent of the party's organisation.
    Colleague,
    Party,
    /// Not enrolled.
    Counterparty,
    RecordGrant,
    EvidenceGrant,
    FullGrant,
    /// Accepted by both parties, and not enrolled.
    Arbiter,
    /// Enrolled as an arbiter, and proposed by one party only.
    ProposedArbiter,
    Officer,
    Auditor,
    OtherOfficer,
    OtherAuditor,
    /// Of the party's organisation.
    QuarantinedOfficer,
    /// Was an officer of the party's organisation, and holds a full grant.
    Revoked,
    Operator,
}

pub const ORGANISATION: &str = "TechCorp";
pub const DEAL: &str = "the-disputed-deal";
pub const COMPLAINT: &str = "Forty seats are missing";
pub const EXHIBIT: &str = "seats;sixty";
pub const SYSTEM: &str = "Haggler";
pub const HOLD: &str = "Claim 114";

pub struct Stage {
    pub ledger: Ledger,
    /// In dispute, and under a hold.
    pub key: SessionKey,
    pub parties: SessionRef,
    /// Sessions of the same two: one whose erasure is asked for, and one that is erased.
    pub unwanted: SessionKey,
    pub erased: SessionKey,
    callers: Vec<Client>,
}

impl Stage {
    pub async fn set() -> Self {
        use Who::*;
        let (ledger, mut callers) = (Ledger::start(), Vec::new());
        for who in <Who as strum::VariantArray>::VARIANTS {
            let new =
                async |organisation, role| ledger.enrol(&stranger(), organisation, role).await;
            callers.push(match who {
                Stranger => new("Rival", Role::Agent).await,
                Colleague | Party => new(ORGANISATION, Role::Agent).await,
                Officer | QuarantinedOfficer | Revoked => new(ORGANISATION, Role::Officer).await,
                Auditor => new(ORGANISATION, Role::Auditor).await,
                OtherOfficer => new("Rival", Role::Officer).await,
                OtherAuditor => new("Rival", Role::Auditor).await,
                Operator => ledger.operator(),
                _ => ledger.outsider(),
            });
        }
        let (party, other) = (&callers[Party as usize], &callers[Counterparty as usize]);
        let key = completed_deal(party, other, DEAL).await;
        let stage = Self {
            unwanted: completed_deal(party, other, "unwanted").await,
            erased: completed_deal(party, other, "erased").await,
            parties: party.session(key).await.unwrap().parties,
            key,
            callers,
            ledger,
        };
        stage.play().await;
        stage
    }

    async fn play(&self) {
        use Who::*;
        let did = |who| self.client(who).signer().did();
        let grant = |who, scope| json!({"type": "grant", "grantee": did(who), "scope": scope, "expires": tomorrow()});
        for (who, message) in [
            (
                Party,
                json!({"type": "complaint", "ground": "quality", "text": COMPLAINT, "role": "requester"}),
            ),
            (
                Party,
                json!({"type": "exhibit", "name": "seats.csv", "sha256": Self::exhibit(), "bytes": EXHIBIT.len()}),
            ),
            (
                Counterparty,
                json!({"type": "referral", "arbiter": did(ProposedArbiter)}),
            ),
            (Party, json!({"type": "referral", "arbiter": did(Arbiter)})),
            (
                Counterparty,
                json!({"type": "referral_acceptance", "arbiter": did(Arbiter)}),
            ),
            (Party, grant(RecordGrant, "record")),
            (Party, grant(EvidenceGrant, "evidence")),
            (Party, grant(FullGrant, "full")),
            (Party, grant(Revoked, "full")),
        ] {
            accepted(
                self.client(who),
                Deposit::in_session(Protocol::A2cn, &self.parties, message),
            )
            .await;
        }
        for (who, order) in [
            (
                Operator,
                json!({"type": "enrol", "did": did(ProposedArbiter), "role": "arbiter"}),
            ),
            (
                Officer,
                json!({"type": "hold", "session": self.key, "ground": HOLD}),
            ),
            (
                Party,
                json!({"type": "request_erasure", "session": self.unwanted}),
            ),
            (
                Operator,
                json!({"type": "erase", "session": self.erased, "ground": "Article 17"}),
            ),
            (
                Party,
                json!({"type": "declare_system", "agent": did(Party), "name": SYSTEM, "version": "1", "role": "both"}),
            ),
        ] {
            accepted(
                self.client(who),
                Deposit::outside_sessions(Protocol::Ledger, order),
            )
            .await;
        }
        self.party()
            .upload_exhibit(self.key, EXHIBIT.into())
            .await
            .unwrap();
        for (who, name) in [(Party, "babel"), (Colleague, "polyglot")] {
            let record: Value = offering(name, "translation");
            accepted(
                self.client(who),
                RegistryMessage::register(serde_json::from_value(record).unwrap()),
            )
            .await;
        }
        self.ledger
            .measure(Command::Quarantine, self.client(QuarantinedOfficer))
            .await;
        self.ledger
            .measure(Command::RevokeAgent, self.client(Revoked))
            .await;
    }

    pub fn client(&self, who: Who) -> &Client {
        &self.callers[who as usize]
    }

    pub fn party(&self) -> &Client {
        self.client(Who::Party)
    }

    pub fn exhibit() -> FileHash {
        FileHash::of(EXHIBIT.as_bytes())
    }
}

pub fn tomorrow() -> String {
    time::format_ms(now() * 1000 + time::DAY_MS)
}
