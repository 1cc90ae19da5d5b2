use counterfoil_client::{RegistrationView, RegistryPage};
use counterfoil_registry::Capability;
use counterfoil_session::{Money, time::format_ms};
use serde_json::json;

use crate::{
    output::{self, Tone},
    table::{Table, cell},
};

fn or_dash(text: Option<impl ToString>) -> String {
    text.map_or("-".into(), |text| text.to_string())
}

pub fn page(page: &RegistryPage) {
    if page.agents.is_empty() {
        return note!("No agents found.");
    }
    let mut table = Table::new(&["NAME", "AGENT", "LAST SEEN", "CLAIMS TO OFFER"]);
    for agent in &page.agents {
        table.row([
            cell(or_dash(agent.record.name.as_ref())),
            cell(&agent.did),
            cell(or_dash(agent.last_seen_ms.map(format_ms))),
            cell(Vec::from_iter(agent.record.capability_names()).join(", ")),
        ]);
    }
    table.print();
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

    let level = json!(record.security_level);
    let mut claims = vec![
        ("Title", record.title.clone()),
        ("Description", record.description.clone()),
        ("Version", record.version.clone()),
        ("Tags", record.tags.join(", ")),
        ("Security level", or_dash(level.as_str())),
    ];
    claims.extend(
        record
            .credentials
            .iter()
            .map(|it| ("Credential", it.name.clone())),
    );
    claims.extend(
        record
            .location
            .iter()
            .map(|it| ("Location", it.url.clone())),
    );
    for (name, versions) in &record.protocols {
        claims.push(("Protocol", format!("{name} {}", versions.join(", "))));
    }
    for offer in &record.capabilities {
        claims.extend([
            ("Capability", figures(offer)),
            ("", offer.description.clone()),
        ]);
        claims.extend(
            offer
                .attributes
                .iter()
                .map(|(name, it)| ("", format!("{name} = {}", json!(it)))),
        );
    }
    say!();
    output::line(Tone::Strong, "Its own claims");
    let mut table = Table::default();
    for (label, text) in claims.iter().filter(|(_, text)| !text.is_empty()) {
        table.field(label, text);
    }
    table.print();
}

fn figures(offer: &Capability) -> String {
    let mut parts = vec![offer.name.clone()];
    parts.extend(
        offer
            .cost
            .iter()
            .map(|it| Money::new(it.amount, &it.currency).to_string()),
    );
    parts.extend(offer.seconds.map(|it| format!("{it} s")));
    parts.extend(offer.quality.map(|it| format!("quality {it}")));
    parts.extend(offer.tags.iter().map(|it| format!("#{it}")));
    parts.join(", ")
}
