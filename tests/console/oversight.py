"""Holds, erasure, systems and incidents through the screens. tests/e2e/oversight.rs sets up, and checks the results."""

import json
import os
import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from browser import (
    accepts,
    browsing,
    downloads,
    looks,
    loses_replies,
    opens,
    sees_page,
    signs_in,
)
from command import URL, counterfoil, invite
from playwright.sync_api import Locator, Page, expect

# The browser inherits it. Its offset would show a time that is taken for UTC, and it has no summer time.
ZONE = os.environ["TZ"] = "America/Bogota"
AWARE = datetime.now(ZoneInfo(ZONE)).replace(second=0, microsecond=0) - timedelta(hours=5)


def typed(time: datetime) -> str:
    return time.strftime("%Y-%m-%dT%H:%M")


def button(within: Page | Locator, name: str) -> Locator:
    return within.get_by_role("button", name=name, exact=True)


def row(page: Page, text: str) -> Locator:
    return page.get_by_role("row").filter(has_text=text)


def fills(page: Page, fields: dict[str, str], *ticked: str) -> None:
    dialog = page.get_by_role("dialog")
    for label, value in fields.items():
        dialog.get_by_label(re.compile(f"^{label}")).fill(value)
    for label in ticked:
        dialog.get_by_label(re.compile(f"^{label}")).check()


def signs(page: Page, confirm: str, outcome: str) -> None:
    """Also waits until the page has been read again."""
    title = page.locator("h1").element_handle()
    button(page.get_by_role("dialog"), confirm).click()
    expect(page.get_by_text(f"{outcome}, in entry")).to_be_visible()
    title.wait_for_element_state("hidden")


def is_refused(page: Page, confirm: str, cause: str) -> None:
    button(page.get_by_role("dialog"), confirm).click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text(cause)


def opens_session(page: Page, session: str) -> None:
    opens(page, "Sessions")
    page.get_by_role("link", name=session, exact=True).click()
    sees_page(page, session)


def holds(page: Page, ground: str) -> None:
    button(page, "Place a hold").click()
    fills(page, {"Ground": ground})
    signs(page, "Sign the hold", "The hold is placed")


def the_officer_holds_and_releases(officer: Page) -> None:
    opens_session(officer, "doomed")
    holds(officer, "Audit 9")
    opens_session(officer, "kept")
    holds(officer, "Claim <b>114</b>")
    holds(officer, "A slip")
    button(row(officer, "A slip"), "Release").click()
    signs(officer, "Sign the release", "The hold is released")
    expect(row(officer, "A slip")).to_have_count(0)


def the_officer_requests_erasure_and_withdraws(officer: Page) -> None:
    button(officer, "Request erasure").click()
    expect(officer.get_by_role("dialog")).to_contain_text("cannot be undone")
    signs(officer, "Sign the request", "Erasure is requested")
    expect(officer.get_by_text("But for the hold, it would be erased at")).to_be_visible()
    expect(row(officer, "Request for erasure").locator(".badge")).to_have_text("By an officer")
    officer.get_by_text("The agreed terms").click()
    expect(row(officer, "Total value")).to_contain_text("105,000")
    looks(officer, "session-held")
    button(officer, "Withdraw the request").click()
    signs(officer, "Sign the withdrawal", "The request is withdrawn")


def an_open_session_says_why_it_stays_and_shows_no_type_name(officer: Page) -> None:
    opens_session(officer, "haggling")
    expect(officer.get_by_text("It cannot be erased while it is still open.")).to_be_visible()
    expect(button(officer, "Request erasure")).to_have_count(0)
    expect(row(officer, "Refused")).to_contain_text("It is not in the form that its protocol requires.")
    expect(officer.locator("main")).not_to_contain_text(re.compile("[a-z]_[a-z]|`"))
    looks(officer, "session-open")


def the_officer_declares_a_system_and_an_intervention(officer: Page) -> None:
    opens(officer, "AI systems")
    expect(officer.locator("tbody tr")).to_have_count(1)
    officer.get_by_role("link", name="Not declared").click()
    button(officer, "Declare the system").click()
    fills(officer, {"Name": "Procurement", "Version": "2.1"}, "Deployer", "Yes")
    signs(officer, "Sign the declaration", "The system is declared")
    sees_page(officer, "Procurement")
    button(officer, "Record an intervention").click()
    fills(officer, {"Person": "Shift lead", "Session": "theirs"}, "Stopped")
    is_refused(officer, "Sign the record", 'no session with the id or key "theirs"')
    fills(officer, {"Session": "kept"})
    # The ledger takes two stops in a row for two, so sending it again must not sign it again.
    loses_replies(officer, 1)
    signs(officer, "Sign the record", "The intervention is recorded")
    expect(row(officer, "Shift lead").get_by_role("link", name="kept")).to_be_visible()


def the_officer_states_corrects_and_partly_reports_an_incident(officer: Page) -> None:
    button(officer, "State an incident").click()
    fills(
        officer,
        {"Reference": "INC-17", "Aware": typed(AWARE + timedelta(days=2)), "Sessions": "kept\nasked"},
        "A person",
    )
    is_refused(officer, "Sign the incident", "The time of awareness is in the future")
    fills(officer, {"Aware": typed(AWARE)})
    looks(officer, "incident-form")
    signs(officer, "Sign the incident", "The incident is stated")
    expect(officer.locator("main .badge")).to_have_text("Not yet reported")
    [system] = json.loads(counterfoil("incident", "list", "--organisation", "TechCorp", "--data", "data", "--json"))
    assert system["incidents"][0]["aware_ms"] == AWARE.timestamp() * 1000

    button(officer, "Correct").click()
    officer.get_by_role("checkbox", name="asked").uncheck()
    fills(officer, {"Causal link": typed(datetime.now(ZoneInfo(ZONE)))})
    signs(officer, "Sign the correction", "The incident is corrected")
    expect(officer.locator("main .badge.bad")).to_have_text("Due now")
    button(officer, "Add a note").click()
    fills(officer, {"Note": "The agent is paused."})
    signs(officer, "Sign the note", "The note is added")
    button(officer, "Record a report").click()
    fills(officer, {"Recipient": "BNetzA"}, "Partial")
    signs(officer, "Sign the record", "The report is recorded")
    expect(officer.locator("main .badge.doubt")).to_have_text("Reported in part")
    looks(officer, "system")


def the_auditor_reads_all_of_it_and_exports(auditor: Page) -> None:
    acts = auditor.get_by_role(
        "button", name=re.compile("hold|Release|rasure|Erase|Declare|Record|State an|Correct|note")
    )
    opens(auditor, "Holds and erasure")
    expect(row(auditor, "kept")).to_contain_text("Claim <b>114</b>")
    expect(acts).to_have_count(0)
    auditor.get_by_role("link", name="asked", exact=True).click()
    expect(auditor.get_by_text("It will be erased at")).to_be_visible()
    expect(acts).to_have_count(0)
    opens(auditor, "AI systems")
    expect(row(auditor, "INC-17")).to_contain_text("Reported in part")
    looks(auditor, "systems")
    auditor.get_by_role("link", name="INC-17").click()
    expect(auditor.get_by_text("The agent is paused.")).to_be_visible()
    expect(acts).to_have_count(0)
    auditor.goto(f"{URL}/console/#/systems/did:web:seller.example")
    sees_page(auditor, "No such system")

    opens(auditor, "Export")
    expect(auditor.get_by_text("A session counts if one of its entries arrived in the period")).to_be_visible()
    expect(auditor.get_by_label("Time zone")).to_have_value(ZONE)
    auditor.get_by_label("From").fill("2026-03-01")
    looks(auditor, "export")
    said = counterfoil("verify", downloads(auditor, "Download export"), "--key", "data/log.vkey", "--json")
    assert dict(json.loads(said)["facts"])["From"] == "2026-03-01T00:00:00-05:00"


def the_officer_completes_the_report_and_objects(officer: Page) -> None:
    button(officer, "Record a report").click()
    fills(officer, {}, "Complete")
    signs(officer, "Sign the record", "The report is recorded")
    expect(officer.locator("main .badge.good")).to_have_text("Reported in time")
    opens(officer, "Holds and erasure")
    looks(officer, "retention")
    button(row(officer, "asked"), "Object to erasure").click()
    fills(officer, {"Ground": "The warranty still runs"})
    signs(officer, "Sign the objection", "Your objection is logged")
    expect(officer.get_by_text("No request is pending")).to_be_visible()


def the_operator_exports_declares_and_erases(operator: Page) -> None:
    opens(operator, "Export")
    expect(operator.locator("#organisations option")).to_have_count(3)
    operator.get_by_label("Organisation").fill("Globex")
    operator.get_by_label("Include prices").check()
    said = counterfoil("verify", downloads(operator, "Download export"), "--key", "data/log.vkey", "--json")
    assert {"Of": "Globex", "Terms": "included"}.items() <= dict(json.loads(said)["facts"]).items()

    opens(operator, "AI systems")
    looks(operator, "systems-operator")
    operator.get_by_role("link", name="TechCorp", exact=True).click()
    operator.get_by_role("link", name="Procurement").click()
    button(operator, "Declare a new version").click()
    fills(operator, {"Version": "2.2"})
    signs(operator, "Sign the declaration", "The system is declared")

    opens_session(operator, "doomed")
    expect(operator.get_by_text("It cannot be erased until each hold is released.")).to_be_visible()
    button(operator, "Release").click()
    signs(operator, "Sign the release", "The hold is released")
    button(operator, "Erase this session").click()
    expect(operator.get_by_role("dialog")).to_contain_text("This cannot be undone")
    fills(operator, {"Ground": "Ticket 481"}, "I understand")
    looks(operator, "erase-form")
    signs(operator, "Erase for ever", "The session is erased")
    sees_page(operator, "This session has been erased")

    opens(operator, "Holds and erasure")
    operator.get_by_label("Agent").fill("leaver.example")
    button(operator, "See what would go").click()
    expect(operator.get_by_role("link", name="theirs", exact=True)).to_be_visible()
    looks(operator, "erase-agent")
    button(operator, "Erase this agent").click()
    fills(operator, {"Ground": "Ticket 482"}, "I understand")
    signs(operator, "Erase for ever", "The agent is erased")
    expect(row(operator, "An agent")).to_contain_text("Ticket 482")
    looks(operator, "retention-operator")


with browsing(URL) as profile:
    techcorp = accepts(profile(), invite("officer", "--organisation", "TechCorp", "--name", "Ada Obi")["link"])
    the_officer_holds_and_releases(techcorp)
    the_officer_requests_erasure_and_withdraws(techcorp)
    an_open_session_says_why_it_stays_and_shows_no_type_name(techcorp)
    the_officer_declares_a_system_and_an_intervention(techcorp)
    the_officer_states_corrects_and_partly_reports_an_incident(techcorp)
    the_auditor_reads_all_of_it_and_exports(accepts(profile(), invite("auditor", "--organisation", "TechCorp")["link"]))
    the_officer_completes_the_report_and_objects(techcorp)
    the_operator_exports_declares_and_erases(signs_in(profile(), URL, "data/operator.jwk"))
