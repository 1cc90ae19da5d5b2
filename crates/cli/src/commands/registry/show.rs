use counterfoil_client::{AgentRecord, RegistrationView, RegistryPage};
use counterfoil_registry::Capability;
use counterfoil_session::{Money, time::format_ms};
use itertools::Itertools;
use serde_json::json;

use crate::table::{self, Table, or_dash};

pub fn page(page: &RegistryPage) {
    if page.agents.is_empty() {
        note!("No agents found.");
        for name in &page.suggestions {
            note!("Try --capability '{name}'");
        }
        return;
    }
    table::list(&page.agents, |row, agent| {
        row.column("NAME", or_dash(agent.record.name.as_ref()))
            .column("AGENT", &agent.did)
            .column("LAST SEEN", or_dash(agent.last_seen_ms.map(format_ms)))
            .column(
                "CLAIMS TO OFFER",
                agent.record.capability_names().join(", "),
            );
    });
    if let Some(next) = page.next {
        note!("There may be more: add --cursor {next}");
    }
}

pub fn one(agent: &RegistrationView) {
    let record = &agent.record;
    let mut table = Table::default();
    let updated = format!("{}, entry {}", format_ms(agent.updated_ms), agent.entry);
    table
        .field("Agent", &agent.did)
        .field("Name", or_dash(record.name.as_ref()))
        .field("ANS name", or_dash(agent.ans_name.as_ref()))
        .field("Updated", updated)
        .field("Expires", format_ms(agent.expires_ms))
        .field("Last seen", or_dash(agent.last_seen_ms.map(format_ms)));
    for (name, it) in &agent.attested {
        let state = match (it.revoked, it.expires_ms) {
            (true, _) => ": revoked".into(),
            (false, Some(end_ms)) => format!(": until {}", format_ms(end_ms)),
            (false, None) => String::new(),
        };
        table.field("Attested", format!("{name}{state}, entry {}", it.entry));
    }
    table.print();

    say!();
    say!(Strong, "Its own claims");
    print_claims(record);
}

fn print_claims(record: &AgentRecord) {
    let mut table = Table::default();
    let mut claim = |label, text: &str| {
        if !text.is_empty() {
            table.field(label, text);
        }
    };
    claim("Title", &record.title);
    claim("Description", &record.description);
    claim("Version", &record.version);
    claim("Tags", &record.tags.join(", "));
    let level = json!(record.security_level);
    claim("Security level", &or_dash(level.as_str()));
    for it in &record.credentials {
        claim("Credential", &it.name);
    }
    for it in &record.location {
        claim("Location", &it.url);
    }
    for (name, versions) in &record.protocols {
        claim("Protocol", &format!("{name} {}", versions.join(", ")));
    }
    for offer in &record.capabilities {
        claim("Capability", &figures(offer));
        claim("", &offer.description);
        for (name, it) in &offer.attributes {
            claim("", &format!("{name} = {}", json!(it)));
        }
    }
    table.print();
}

fn figures(offer: &Capability) -> String {
    let mut parts = vec![offer.name.clone()];
    let cost = offer.cost.as_ref();
    parts.extend(cost.map(|it| Money::new(it.amount, &it.currency).to_string()));
    parts.extend(offer.seconds.map(|it| format!("{it} s")));
    parts.extend(offer.quality.map(|it| format!("quality {it}")));
    parts.extend(offer.tags.iter().map(|it| format!("#{it}")));
    parts.join(", ")
}
