"""People at the console. tests/e2e/console.rs sets the ledger up, and runs this in its folder."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from browser import accepts, browsing, downloads, opens, sees_page
from command import URL, counterfoil, invite
from playwright.sync_api import Page, expect

HOSTILE, DEAL, OTHERS_DEAL = sys.argv[1:]
# The console spells out a character that would reverse the text after it.
SHOWN = HOSTILE.replace("\u202e", "\\u202e")

READ_THE_KEY = """async () => {
  const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const database = await done(indexedDB.open("counterfoil"));
  const [kept] = await done(database.transaction("keys").objectStore("keys").getAll());
  return crypto.subtle.exportKey("jwk", kept.signer.key).then(() => "read", (error) => error.name);
}"""


def shows_hostile_text_as_text(page: Page) -> None:
    expect(page.locator("main")).to_contain_text(SHOWN)
    assert page.locator("main :is(img, script)").count() == 0
    assert page.evaluate("window.harmed") is None


def an_officer_signs_in_once_with_a_key_that_cannot_be_read(profile: Callable[[], Page]) -> Page:
    link = invite("officer", "--organisation", "TechCorp")["link"]
    officer = accepts(profile(), link)
    secret = link.rsplit("/", 1)[1]
    assert secret not in officer.url
    assert officer.evaluate(READ_THE_KEY) == "InvalidAccessError"
    officer.reload()
    sees_page(officer, "Overview")

    latecomer = profile()
    latecomer.goto(link)
    sees_page(latecomer, "This invitation has been used")
    latecomer.goto(link[:-5])
    sees_page(latecomer, "This link is incomplete")
    cancelled = invite("auditor", "--organisation", "TechCorp")
    counterfoil("agent", "revoke", cancelled["invitation"], "--data", "data")
    latecomer.goto(cancelled["link"])
    sees_page(latecomer, "This invitation was cancelled")
    latecomer.goto(URL)
    sees_page(latecomer, "Sign in")
    return officer


def another_organisations_session_is_neither_listed_nor_shown(officer: Page) -> None:
    opens(officer, "Sessions")
    expect(officer.locator("tbody tr")).to_have_count(1)
    shows_hostile_text_as_text(officer)
    officer.get_by_label("Search for").fill(OTHERS_DEAL)
    officer.keyboard.press("Enter")
    expect(officer.get_by_text("No session matches")).to_be_visible()
    officer.goto(f"{URL}/console/#/sessions/{OTHERS_DEAL}")
    sees_page(officer, "No such session")


def the_operator_sees_it_with_a_key_file(operator: Page) -> None:
    operator.goto(URL)
    operator.get_by_role("button", name="Sign in with a key file").click()
    for file in ["data/log.vkey", "data/operator.jwk"]:
        operator.get_by_label("Private key").set_input_files(file)
        operator.get_by_role("button", name="Sign in", exact=True).click()
        if file.endswith("vkey"):
            expect(operator.get_by_role("alert")).to_contain_text("not a private key")
    sees_page(operator, "Overview")
    operator.goto(f"{URL}/console/#/sessions/{OTHERS_DEAL}")
    sees_page(operator, "theirs")


def an_arbiter_rules_by_keyboard_once_both_parties_accept(arbiter: Page) -> None:
    accepts(arbiter, invite("arbiter", "--name", HOSTILE)["link"])
    did = arbiter.locator("main code").inner_text()
    counterfoil("dispute", "refer", DEAL, did, "--signer", "buyer.jwk")
    arbiter.goto(f"{URL}/console/#/disputes/{DEAL}")
    sees_page(arbiter, "No such session")

    counterfoil("dispute", "accept", DEAL, did, "--signer", "seller.jwk")
    opens(arbiter, "Disputes")
    arbiter.keyboard.press("Tab")
    arbiter.keyboard.press("Enter")
    sees_page(arbiter, f"Dispute over {SHOWN}")
    shows_hostile_text_as_text(arbiter)
    assert Path(downloads(arbiter, "Download")).read_text() == HOSTILE
    arbiter.get_by_role("button", name="Rule on this dispute").press("Enter")
    expect(arbiter.get_by_role("radio").first).to_be_focused()
    arbiter.keyboard.press("Space")
    arbiter.keyboard.press("Tab")
    arbiter.keyboard.type("Forty seats were never issued.")
    for _ in ("remedy", "submit"):
        arbiter.keyboard.press("Tab")
    arbiter.keyboard.press("Enter")
    expect(arbiter.get_by_text("Upheld", exact=True)).to_be_visible()


def the_officer_downloads_a_bundle_that_verifies(officer: Page) -> None:
    opens(officer, "Disputes")
    officer.get_by_role("link", name=SHOWN).click()
    expect(officer.get_by_text("Forty seats were never issued.").last).to_be_visible()
    officer.get_by_role("link", name="Timeline and record").click()
    expect(officer.get_by_role("img", name="Offers in USD: 95,000; 105,000")).to_be_visible()
    for message, mark in [("Consent to negotiate", "Asserted"), ("Counteroffer", "Signed")]:
        expect(officer.get_by_role("row").filter(has_text=message).locator(".badge")).to_have_text(mark)
    officer.get_by_text("Request to negotiate").click()
    shows_hostile_text_as_text(officer)
    counterfoil("verify", downloads(officer, "Download evidence"), "--key", "data/log.vkey")


def the_officer_acknowledges_an_alert(officer: Page) -> None:
    opens(officer, "Alerts")
    officer.get_by_role("button", name="Acknowledge").click()
    officer.get_by_label("Note").fill("Counsel has been told.")
    officer.get_by_role("button", name="Sign and acknowledge").click()
    expect(officer.get_by_text("No open alerts")).to_be_visible()
    assert "Counsel has been told." in counterfoil("alerts", "--acknowledged", "--json", "--signer", "buyer.jwk")


def the_officer_downloads_an_export_that_verifies(officer: Page) -> None:
    counterfoil("system", "declare", HOSTILE, "2.1", "--role", "deployer", "--signer", "buyer.jwk")
    opens(officer, "AI systems")
    shows_hostile_text_as_text(officer)
    opens(officer, "Export")
    officer.get_by_label("From").fill("2026-03-01")
    officer.get_by_label("Time zone").fill("CST")
    officer.get_by_role("button", name="Download export").click()
    expect(officer.get_by_role("alert")).to_contain_text("names no one time zone")
    officer.get_by_label("Time zone").fill("Europe/Berlin")
    said = counterfoil("verify", downloads(officer, "Download export"), "--key", "data/log.vkey", "--json")
    facts = dict(json.loads(said)["facts"])
    wanted = {"Of": "TechCorp", "From": "2026-03-01T00:00:00+01:00", "Terms": "left out", "Sessions": "1"}
    assert wanted.items() <= facts.items(), facts


def a_long_timeline_says_what_it_leaves_out_and_is_marked_by_all_of_it(officer: Page) -> None:
    officer.goto(f"{URL}/console/#/sessions/{DEAL}")
    rows = officer.locator("tbody tr")
    consent = rows.filter(has_text="Consent to negotiate").first
    consent.locator("summary").click()
    ack = json.loads(consent.locator("pre").inner_text())
    expect(officer.get_by_role("button", name="Show all")).to_have_count(0)
    total = rows.count() + 61

    objections = [{"type": "objection", "text": f"Point {n}"} for n in range(60)]
    Path("late.json").write_text(json.dumps([*objections, ack]))
    counterfoil("submit", "late.json", "--session", DEAL, "--signer", "seller.jwk")
    officer.reload()
    expect(officer.get_by_text(f"Only the first 50 of {total} entries are shown.")).to_be_visible()
    expect(rows).to_have_count(50)
    mark = consent.get_by_text("corroborated by entry").inner_text()

    # In Firefox, a key presses a button only in the window that is in front.
    officer.bring_to_front()
    officer.get_by_role("button", name=f"Show all {total} entries").press("Enter")
    expect(rows).to_have_count(total)
    expect(rows.nth(50)).to_be_focused()
    expect(officer.get_by_text("Only the first")).to_have_count(0)
    expect(rows.locator("blockquote", has_text="Point ")).to_have_text([it["text"] for it in objections])
    expect(rows.last.get_by_role("cell").first).to_have_text(mark.split()[-1])


def a_page_whose_module_did_not_arrive_opens_after_a_reload(officer: Page) -> None:
    officer.route("**/pages/agents.js", lambda route: route.fulfill(status=404, content_type="text/javascript"))
    officer.get_by_role("navigation").get_by_role("link", name="Agents").click()
    sees_page(officer, "This page could not be loaded")
    officer.unroute_all()
    officer.get_by_role("button", name="Reload").click()
    sees_page(officer, "Agents")


with browsing(URL, tolerating="status of 4|pages/agents.js") as new_profile:
    techcorp = an_officer_signs_in_once_with_a_key_that_cannot_be_read(new_profile)
    another_organisations_session_is_neither_listed_nor_shown(techcorp)
    the_operator_sees_it_with_a_key_file(new_profile())
    an_arbiter_rules_by_keyboard_once_both_parties_accept(new_profile())
    the_officer_downloads_a_bundle_that_verifies(techcorp)
    the_officer_acknowledges_an_alert(techcorp)
    the_officer_downloads_an_export_that_verifies(techcorp)
    a_long_timeline_says_what_it_leaves_out_and_is_marked_by_all_of_it(techcorp)
    a_page_whose_module_did_not_arrive_opens_after_a_reload(techcorp)
