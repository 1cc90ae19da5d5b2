//! The month's agents. Their did:web names resolve nowhere, so the operator pins their documents.

use counterfoil_client::{Algorithm, Command, Enrol, Signer};

use crate::commands::demo::stage::{BUYER, SELLER};

pub struct Firm {
    pub name: &'static str,
    pub agent: Signer,
}

pub struct Cast {
    pub buyers: [Firm; 3],
    /// Each with what it sells. The last is the least reliable.
    pub sellers: [(Firm, &'static str); 4],
    /// A second agent of the first buyer's.
    pub legal: Firm,
    /// The last is the least careful.
    pub translators: [Firm; 2],
    /// A seller that does not use the ledger.
    pub absent: Firm,
    /// Approves the first buyer's large offers.
    pub approver: Signer,
    /// Has ruled on a dispute.
    pub arbiter: Signer,
}

fn named(host: &str) -> Signer {
    let kid = format!("did:web:{host}.example#key-1").parse();
    Signer::generate(Algorithm::EdDsa).named(kid.expect("it is a DID URL"))
}

impl Cast {
    pub fn generate() -> Self {
        let firm = |name, host| Firm {
            name,
            agent: named(host),
        };
        Self {
            buyers: [
                firm(BUYER, "buying.techcorp"),
                firm("Brightwater", "brightwater"),
                firm("Marlow Freight", "marlow-freight"),
            ],
            sellers: [
                (firm(SELLER, "sales.acme"), "Analytics platform"),
                (firm("Halden", "halden"), "Payroll service"),
                (firm("Oakline", "oakline"), "Help desk"),
                (firm("Corvid Cloud", "corvid-cloud"), "Backup and archive"),
            ],
            legal: firm(BUYER, "legal.techcorp"),
            translators: [firm("Lingua", "lingua"), firm("Rapidword", "rapidword")],
            absent: firm("Tessel", "tessel"),
            approver: named("finance.techcorp"),
            arbiter: named("arbitration"),
        }
    }

    pub fn introductions(&self) -> impl Iterator<Item = Command> {
        let sellers = self.sellers.iter().map(|(firm, _)| firm);
        let firms = self.buyers.iter().chain(sellers).chain(&self.translators);
        let enrolled = firms.chain([&self.legal]).map(|Firm { name, agent }| {
            Command::Enrol(Enrol {
                organisation: Some(name.to_string()),
                document: Some(agent.document()),
                ..Enrol::new(agent.did().clone())
            })
        });
        let pinned = [&self.absent.agent, &self.approver, &self.arbiter].map(|signer| {
            Command::Pin(counterfoil_client::Pin {
                did: signer.did().clone(),
                document: signer.document(),
            })
        });
        enrolled.chain(pinned)
    }
}
