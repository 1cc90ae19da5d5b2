//! Reading alerts. Each is shown to whoever may read its entry.

use std::collections::BTreeSet;

use actix_web::web::{Data, Json, Query};
use counterfoil_custody::{Sessions, have_parted};
use counterfoil_governance::{
    Acknowledge, Acknowledgement, Alert, AlertId, AlertIncident, AlertPage, AlertQuery,
    AlertSettlement, AlertStatus, AlertView,
};
use counterfoil_ledger::{Error, View};
use counterfoil_session::access::Reach;
use counterfoil_statement::{EntryIndex, LATEST_RULES, Protocol, Statement};

use super::sessions::page_size;
use crate::{caller::Caller, problem::Failure, service::Service};

/// The alerts that the caller may read. To acknowledge one, deposit an `acknowledge`.
#[utoipa::path(get, path = "/v1/alerts", params(AlertQuery), security(("token" = [])),
    responses((status = 200, body = AlertPage)))]
pub(super) async fn list_alerts(
    service: Data<Service>,
    caller: Caller,
    Query(query): Query<AlertQuery>,
) -> Result<Json<AlertPage>, Failure> {
    let limit = page_size(query.limit, 50)?;
    service
        .turns
        .of(caller.holder()?)
        .run(move || {
            let view = &caller.view;
            let reach = caller.ask(Reach::of)?;
            let found = view.alerts(&reach, &query, limit)?.ok_or_else(|| {
                Failure::bad_request(
                    "the alert at which this list went on is gone, so list them from the start",
                )
            })?;
            let alerts = found
                .alerts
                .into_iter()
                .map(|one| shown(&caller, &reach, one));
            Ok(Json(AlertPage {
                alerts: alerts.collect::<Result<_, _>>()?,
                next: found.next,
            }))
        })
        .await?
}

fn shown(
    Caller { view, did, .. }: &Caller,
    reach: &Reach,
    (id, alert, status): (AlertId, Alert, AlertStatus),
) -> Result<AlertView, Error> {
    let ruling = view.ruling(id.entry())?;
    let finding = (1..)
        .zip(&ruling.findings)
        .find(|(number, _)| *number == id.finding());
    let (_, finding) =
        finding.ok_or_else(|| Error::Damaged(format!("alert {id} has no finding")))?;
    let (closings, session) = view.consult(|world| {
        let closings: BTreeSet<_> = alert
            .within(world, reach)
            .flat_map(|concern| concern.closed.into_iter().chain(concern.seen))
            .collect();
        (closings, alert.session.and_then(|key| world.session(key)))
    })?;
    let mut acknowledgements = Vec::new();
    for index in closings {
        let made = acknowledgement(view, index)?;
        // An agent takes its alerts to a new organisation, but not the old one's notes.
        let is_others = view.consult(|world| have_parted(world, &made.signer, did))?;
        acknowledgements.extend((!is_others || *reach == Reach::Everyone).then_some(made));
    }
    let message_if = |is_wanted: bool| {
        let entry = (is_wanted && ruling.protocol == Protocol::Ledger && ruling.accepted())
            .then(|| view.entry(id.entry()).map(|(_, statement)| statement));
        entry.transpose()
    };
    let claim = message_if(ruling.kind == "claim")?;
    let incident = message_if(ruling.kind.starts_with("incident"))?;
    let settlement = |(entry, detail): (EntryIndex, &str)| {
        view.ruling(entry).map(|ruling| AlertSettlement {
            entry,
            time_ms: ruling.time_ms,
            detail: detail.into(),
        })
    };
    // The deposit of an acknowledgement would itself raise the log to the latest rules.
    let may_sign = view.consult(|world| Acknowledge::may_be_signed_by(world, did, LATEST_RULES))?;
    Ok(AlertView {
        id,
        hash: Some(alert.hash),
        status,
        severity: alert.severity,
        title: alert.title(),
        of_dispute: alert.is_of_dispute(),
        incident: incident.as_ref().and_then(incident_in),
        settled: alert
            .settled
            .zip(alert.ending())
            .map(settlement)
            .transpose()?,
        can_acknowledge: may_sign && status == AlertStatus::Open,
        code: alert.code,
        detail: finding.detail.clone(),
        entry: id.entry(),
        time_ms: ruling.time_ms,
        protocol: ruling.protocol,
        kind: ruling.kind,
        signer: ruling.signer,
        session: alert.session,
        parties: session.map(|session| session.parties.clone()),
        claim: claim.map(|statement| statement.message().clone()),
        acknowledgements,
    })
}

fn incident_in(statement: &Statement) -> Option<AlertIncident> {
    serde_json::from_value(statement.message().clone()).ok()
}

fn acknowledgement(view: &View, index: EntryIndex) -> Result<Acknowledgement, Error> {
    let (entry, statement) = view.entry(index)?;
    Ok(Acknowledgement {
        entry: index,
        time_ms: entry.ruling.time_ms,
        signer: entry.ruling.signer,
        note: statement.message()["note"].as_str().map(String::from),
    })
}
