//! What the ledger tells of an agent's identity, and of its own keys.

use counterfoil_session::{
    Agent, AgentStatus, Confidant, Contact, Invitation, Moment, Role, Source, World, access::Reach,
};
use counterfoil_statement::{Did, EntryIndex, PublicKey};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::officers::OfficerView;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AgentView {
    pub did: Did,
    pub standing: AgentStatus,
    /// When it was revoked or put in quarantine.
    pub since: Option<Moment>,
    pub enrolled: bool,
    /// Shown to the agent, its officers and auditors, and the operator.
    pub organisation: Option<String>,
    /// Shown to the same, and an arbiter's to all.
    pub role: Option<Role>,
    /// As the operator gave it. Shown like `role`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// If the DID is an invitation's one-time key. Shown to that key and the operator.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invitation: Option<Invitation>,
    /// Whom it lets speak for it. Shown like `organisation`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub officers: Vec<OfficerView>,
    /// Where it has asked to be told. Shown to itself and the operator.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contact: Option<Contact>,
    /// With whom it shares its experience: DIDs, or `*`. Shown to itself alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub shares_with: Vec<Confidant>,
    /// Those in force first.
    pub keys: Vec<KeyView>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = AgentKey)]
pub struct KeyView {
    pub id: String,
    /// The key itself, written as a did:key.
    pub key: Did,
    /// Null for a did:key, which proves itself.
    pub source: Option<Source>,
    /// The entry of the last document that lists it.
    pub document: Option<EntryIndex>,
    /// When its owner's document ceased to list it.
    pub retired: Option<Moment>,
    pub revoked: Option<Moment>,
}

/// The log's key, and the announcements that lead to it from each earlier one.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct LogKeyChain {
    pub log_key: String,
    /// Signed notes, oldest first.
    pub rotations: Vec<String>,
}

impl AgentView {
    pub fn new(world: &dyn World, did: &Did, reader: &Reach) -> Self {
        let (agent, standing) = (world.agent(did), world.standing(did));
        let enrolment = agent.as_ref().and_then(|agent| agent.enrolment.as_ref());
        let covered = reader.covers(world, did);
        // The parties must see whom they are asked to accept.
        let private = enrolment.filter(|it| covered || it.role == Role::Arbiter);
        let invitation = agent.as_ref().and_then(|it| it.invitation.as_deref());
        let is_itself =
            matches!(reader, Reach::Own(own) | Reach::Organisation(own, _) if own == did);
        let is_own = is_itself || *reader == Reach::Everyone;
        let shown = |may: bool| agent.as_deref().filter(|_| may);
        Self {
            did: did.clone(),
            officers: shown(covered).map_or_else(Vec::new, |it| OfficerView::all(world, it)),
            contact: shown(is_own).and_then(|it| Some(it.contact.clone()?.0)),
            shares_with: shown(is_itself).map_or_else(Vec::new, |it| it.shares_with.clone()),
            standing: world.status(did),
            since: standing
                .as_ref()
                .and_then(|it| it.revoked.or(it.quarantined)),
            enrolled: enrolment.is_some(),
            organisation: private.and_then(|it| it.organisation.clone()),
            role: private.map(|it| it.role),
            name: private.and_then(|it| it.name.clone()),
            invitation: invitation.filter(|_| covered).cloned(),
            keys: keys(did, standing.as_deref()),
        }
    }
}

fn keys(did: &Did, agent: Option<&Agent>) -> Vec<KeyView> {
    let bare = |key: PublicKey| KeyView {
        id: match did.is_key() {
            true => did.first_key(),
            false => key.key_id(),
        }
        .to_string(),
        key: key.key_id().did().clone(),
        source: None,
        document: None,
        retired: None,
        revoked: agent.and_then(|agent| agent.revocation_of(key)),
    };
    let mut views: Vec<KeyView> = Vec::new();
    if let Some(agent) = agent {
        let retired = agent.retired.iter().rev();
        let retired = retired.map(|old| (&old.document, Some(old.until)));
        for (known, retired) in agent.document.iter().map(|it| (it, None)).chain(retired) {
            for (id, key) in known.keys.methods() {
                let view = KeyView {
                    id: id.to_string(),
                    source: Some(known.source),
                    document: Some(known.entry),
                    retired,
                    ..bare(key)
                };
                let is_same = |it: &KeyView| it.id == view.id && it.key == view.key;
                if !views.iter().any(is_same) {
                    views.push(view);
                }
            }
        }
    }
    // Those that no document at hand lists.
    let spelled = PublicKey::from_did(did).into_iter().flatten();
    let revoked = agent.into_iter().flat_map(|it| it.revoked_keys.iter());
    for view in spelled.chain(revoked.map(|it| it.key)).map(bare) {
        if !views.iter().any(|it| it.key == view.key) {
            views.push(view);
        }
    }
    views
}
