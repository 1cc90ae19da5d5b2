//! LegalBot screens the four translators, before it knows any and after it has dealt with one.

use anyhow::Result;
use counterfoil_client::{Client, Command, Enrol, RegistryMessage, ScreeningRequest};
use counterfoil_reputation::SecurityLevel;
use counterfoil_testkit::acnbp::Cast;

use super::stage::{Stage, accepted, scene};
use crate::shortlist;

pub async fn before(stage: &Stage, requester: &Client, cast: &Cast) -> Result<()> {
    for (translator, record) in cast.translators.iter().zip(Cast::records()) {
        let enrol = Enrol::new(translator.did().clone());
        accepted(&stage.operator, Command::Enrol(enrol)).await?;
        let translator = requester.acting_as(translator.clone());
        accepted(&translator, RegistryMessage::register(record)).await?;
    }
    scene(
        "Whom to trust",
        "Four translators are in the registry. LegalBot asks for French, prefers legal\n\
         training, and requires basic security. None has a record yet.",
    );
    show(requester, cast).await
}

pub async fn after(requester: &Client, cast: &Cast, title: &str, lead: &str) -> Result<()> {
    scene(title, lead);
    show(requester, cast).await
}

async fn show(requester: &Client, cast: &Cast) -> Result<()> {
    let mut request: ScreeningRequest = Cast::screening();
    request.security.min_level = SecurityLevel::Basic;
    let answer = requester.screen(&request).await?;
    shortlist::print(&answer.screening, |did| {
        let mut translators = cast.translators.iter();
        let rank = translators.position(|it| it.did().as_str() == did);
        rank.map_or(did, |rank| Cast::TRANSLATORS[rank])
    });
    Ok(())
}
