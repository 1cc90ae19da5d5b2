"""The overview and the alerts. tests/e2e/overview.rs raises an overdue incident, an erasure and six disputes."""

import re
import sys

from browser import browsing, looks, opens, sees_page, signs_in
from command import URL, counterfoil
from playwright.sync_api import Locator, Page, expect

BUYER, OFFICER, SIZE = sys.argv[1:]


def card(page: Page, title: str) -> Locator:
    return page.locator("section").filter(has=page.get_by_role("heading", name=title))


def alert(page: Page, title: str) -> Locator:
    return page.get_by_role("row").filter(has_text=title)


def the_witnesses_are_shown_as_they_are(page: Page) -> None:
    checkpoint = card(page, "Checkpoint")
    expect(checkpoint).to_contain_text(f"A quorum has cosigned {SIZE} entries.")
    steady, fallen = (checkpoint.get_by_role("listitem").filter(has_text=name) for name in ("steady", "fallen"))
    expect(steady).to_contain_text("Signing")
    expect(fallen).to_contain_text("Failing")


def the_oldest_alert_is_first_since_it_is_the_worst(officer: Page) -> None:
    expect(officer.get_by_role("heading", level=2).first).to_have_text("Deadlines")
    expect(card(officer, "Deadlines").locator("tbody tr").first).to_contain_text("Overdue")
    rows = card(officer, "The 5 worst open alerts").locator("tbody tr")
    expect(rows).to_have_count(5)
    expect(rows.first).to_contain_text("Incident report overdue")
    assert not re.search(r"did:key|\dT\d", rows.first.inner_text())
    looks(officer, "overview")
    rows.first.get_by_role("link", name="Incident IR-17").click()
    expect(officer).to_have_url(re.compile("#/systems/"))
    expect(officer.locator("main")).to_contain_text("IR-17")
    opens(officer, "Alerts")
    officer.get_by_role("link", name="Dispute in order-6").click()
    expect(officer).to_have_url(re.compile("#/disputes/"))


def acknowledges(page: Page, title: str, promise: str, note: str) -> None:
    opens(page, "Alerts")
    alert(page, title).get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_role("dialog")).to_contain_text(promise)
    page.get_by_label("Note").fill(note)
    looks(page, "acknowledge")
    page.get_by_role("button", name="Sign and acknowledge").click()
    expect(alert(page, title)).to_have_count(0)


def lists_closed(page: Page) -> None:
    opens(page, "Alerts")
    page.get_by_label("Status").select_option(label="Acknowledged or settled")
    page.get_by_role("button", name="Filter").click()


def each_side_closes_its_own(operator: Page, seller: Page, officer: Page) -> None:
    acknowledges(operator, "Erasure requested", "The parties keep it", "For our eyes")
    acknowledges(seller, "Erasure requested", "for you only", "We agree")
    lists_closed(seller)
    expect(alert(seller, "Erasure requested")).to_contain_text("We agree")
    expect(seller.locator("main")).not_to_contain_text("For our eyes")
    opens(officer, "Alerts")
    expect(alert(officer, "Erasure requested").get_by_role("button", name="Acknowledge")).to_be_visible()
    assert not re.search("For our eyes|We agree", officer.locator("main").inner_text())
    looks(officer, "alerts")


def a_report_settles_the_incidents_alerts(officer: Page) -> None:
    counterfoil("incident", "report", "IR-17", "--recipient", "BNetzA", "--agent", BUYER, "--signer", "officer.jwk")
    lists_closed(officer)
    expect(alert(officer, "Incident report overdue")).to_contain_text("The incident has been reported.")
    looks(officer, "alerts-settled")


def an_officer_in_quarantine_is_not_told_that_all_is_well(officer: Page) -> None:
    counterfoil("agent", "quarantine", OFFICER, "--data", "data")
    for page in ("Overview", "Alerts"):
        officer.goto(f"{URL}/console/#/{page.lower()}")
        sees_page(officer, page)
        expect(officer.get_by_text("TechCorp may have open alerts and deadlines.")).to_be_visible()
        assert not re.search("No open|Nothing", officer.locator("main").inner_text())
        looks(officer, f"{page.lower()}-quarantined")


with browsing(URL) as profile:
    techcorp = signs_in(profile(), URL, "officer.jwk")
    the_witnesses_are_shown_as_they_are(techcorp)
    the_oldest_alert_is_first_since_it_is_the_worst(techcorp)
    each_side_closes_its_own(signs_in(profile(), URL, "data/operator.jwk"), signs_in(profile(), URL, "seller.jwk"), techcorp)
    a_report_settles_the_incidents_alerts(techcorp)
    an_officer_in_quarantine_is_not_told_that_all_is_well(techcorp)
