//! The month's agents. Their did:web names resolve nowhere, so the operator pins their documents.

use counterfoil_client::{Algorithm, Command, Enrol, Signer};
use itertools::chain;

use crate::commands::demo::stage::{BUYER, SELLER};

pub struct Firm {
    pub name: &'static str,
    pub agent: Signer,
    /// What it sells in A2CN, if anything.
    pub product: &'static str,
}

pub struct Cast {
    pub buyers: [Firm; 3],
    /// The last is the least reliable.
    pub sellers: [Firm; 4],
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
        let seller = |name, host, product| Firm {
            name,
            agent: named(host),
            product,
        };
        let firm = |name, host| seller(name, host, "");
        Self {
            buyers: [
                firm(BUYER, "buying.techcorp"),
                firm("Brightwater", "brightwater"),
                firm("Marlow Freight", "marlow-freight"),
            ],
            sellers: [
                seller(SELLER, "sales.acme", "Analytics platform"),
                seller("Halden", "halden", "Payroll service"),
                seller("Oakline", "oakline", "Help desk"),
                seller("Corvid Cloud", "corvid-cloud", "Backup and archive"),
            ],
            legal: firm(BUYER, "legal.techcorp"),
            translators: [firm("Lingua", "lingua"), firm("Rapidword", "rapidword")],
            absent: seller("Tessel", "tessel", "Design suite"),
            approver: named("finance.techcorp"),
            arbiter: named("arbitration"),
        }
    }

    pub fn introductions(&self) -> impl Iterator<Item = Command> {
        let firms = chain!(&self.buyers, &self.sellers, &self.translators);
        let enrolled = firms.chain([&self.legal]).map(|Firm { name, agent, .. }| {
            Command::Enrol(Enrol {
                organisation: Some(name.to_string()),
                document: Some(agent.document().into()),
                anchor: Some(true),
                ..Enrol::new(agent.did().clone())
            })
        });
        let pinned = [&self.absent.agent, &self.approver, &self.arbiter].map(|signer| {
            Command::Pin(counterfoil_client::Pin {
                did: signer.did().clone(),
                document: signer.document().into(),
            })
        });
        enrolled.chain(pinned)
    }
}
