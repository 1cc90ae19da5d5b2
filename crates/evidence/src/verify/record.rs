//! A protocol's own record of a deal, which involves no log.

use counterfoil_rules::profiles;
use counterfoil_session::{Given, Unverified};
use serde_json::Value;

use super::{Trust, Verification, documents::Documents};
use crate::{Doubt, Failure, Refusal};

pub(super) fn verify(record: &Value, trust: &Trust) -> Result<Verification, Failure> {
    let documents = Documents::read(&trust.documents)?;
    let given = Given {
        documents: &documents.0,
        initiator: None,
        responder: trust.responder.as_ref(),
    };
    let checked = profiles().find_map(|it| (it.check_record)(record, given));
    let unknown = || {
        Refusal::Unrecognised("it has no \"proof\", and no protocol knows it as a record".into())
    };
    let checked = checked.ok_or_else(unknown)?;
    trust.refuse_unused("record", false)?;
    let checked = checked.map_err(|cause| match cause {
        Unverified::Refused(_) => Failure::from(Refusal::Record(cause)),
        Unverified::Undecided(_) => Doubt::Record(cause).into(),
    })?;
    let mut said = Verification::of("record");
    said.facts = checked.facts;
    checked.checked.iter().for_each(|it| said.check(*it));
    checked.on_trust.iter().for_each(|it| said.trust(*it));
    Ok(said)
}
