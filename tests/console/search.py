"""An officer finds sessions and agents, in the ledger that tests/e2e/search.rs has filled."""

import json
import zipfile
from datetime import UTC, datetime, timedelta

from browser import accepts, browsing, downloads, looks, opens, sees_page
from command import URL, counterfoil, invite
from playwright.sync_api import Locator, Page, expect


def rows(page: Page) -> Locator:
    return page.locator("tbody tr")


def submits(page: Page, button: str, **fields: str) -> None:
    """Waits for the page that answers, since the one before may hold the same words."""
    for label, value in fields.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(value)
    follows(page, page.get_by_role("button", name=button, exact=True))


def follows(page: Page, control: Locator) -> None:
    page.evaluate("document.querySelector('h1').dataset.before = ''")
    control.click()
    expect(page.locator("h1[data-before]")).to_have_count(0)


def finds_sessions(page: Page) -> None:
    opens(page, "Sessions")
    total = page.locator("main").get_by_role("status")
    expect(total).to_contain_text("32 sessions. Not counted: 1 superseded session")
    looks(page, "search-all")
    for text, found in [("po-2026-4117", "order-17"), ("MULLER 4109", "order-9"), ("Fallen.example", "good-job")]:
        submits(page, "Search", Search_for=text)
        expect(rows(page)).to_have_count(1)
        expect(rows(page).get_by_role("link", name=found, exact=True)).to_be_visible()
    submits(page, "Search", Search_for="sohne 4130")
    expect(rows(page)).to_contain_text("Müller & Söhne")
    expect(rows(page)).to_contain_text("PO-2026-4130")
    looks(page, "search-one")
    submits(page, "Search", Search_for="Acme Ltd.")
    expect(page.get_by_text("No session matches")).to_be_visible()
    looks(page, "search-none")
    submits(page, "Search", Search_for="???")
    expect(page.get_by_role("alert")).to_contain_text("needs a letter or a digit")


def keeps_its_place(page: Page) -> None:
    submits(page, "Search", Search_for="creme brulee")
    expect(rows(page)).to_have_count(25)
    page.get_by_role("button", name="Show more").click()
    link = page.get_by_role("link", name="order-2", exact=True)
    link.scroll_into_view_if_needed()
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    scrolled = page.evaluate("scrollY")
    assert scrolled > 500, scrolled
    link.click()
    sees_page(page, "order-2")
    assert page.evaluate("scrollY") == 0
    page.evaluate("history.back()")
    sees_page(page, "Sessions")
    expect(page.get_by_label("Search for")).to_have_value("creme brulee")
    expect(rows(page)).to_have_count(30)
    assert abs(page.evaluate("scrollY") - scrolled) < 2


def counts_as_the_export_does(page: Page) -> None:
    now = datetime.now(UTC)
    days = {"From": f"{now - timedelta(days=2):%F}", "To": f"{now + timedelta(days=2):%F}", "Time_zone": "Asia/Tokyo"}
    submits(page, "Search", Search_for="", **days)
    expect(page.get_by_text("in Asia/Tokyo, and is counted as an export")).to_be_visible()
    expect(page.locator("main").get_by_role("status")).to_contain_text("32 sessions.")
    looks(page, "search-period")
    follows(page, page.get_by_role("link", name="1 superseded session"))
    expect(rows(page)).to_have_count(1)

    opens(page, "Export")
    for label, value in days.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(value)
    with zipfile.ZipFile(downloads(page, "Download export")) as export:
        assert json.loads(export.read("summary.json"))["sessions"] == 32


def tells_agents_apart(page: Page) -> None:
    opens(page, "Agents")
    fallen = rows(page).filter(has_text="fallen.example")
    expect(fallen).to_contain_text("Revoked")
    expect(fallen).not_to_contain_text("Favourable")
    looks(page, "agents")
    submits(page, "Look up", Agent="https://FALLEN.example/")
    sees_page(page, "fallen.example")
    expect(page.get_by_text("This agent is revoked")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("Favourable")
    looks(page, "agent-revoked")
    assert "revoked" in counterfoil("verify", downloads(page, "Download the signed score"))

    for typed, said in [("falen.example", "Check the spelling"), ("Acme Ltd", "no DID"), ("did:web:Tools.Example", "Capitals")]:
        opens(page, "Agents")
        submits(page, "Look up", Agent=typed)
        sees_page(page, "Unknown agent")
        expect(page.locator("main")).to_contain_text(said)
    looks(page, "agent-unknown")
    page.get_by_role("link", name="did:web:tools.example").click()
    sees_page(page, "tools.example")
    page.get_by_text("Your stake, only some deals").click()
    submits(page, "Show", At_stake="2500", Currency="chf")
    expect(page.get_by_text("This is for a stake of CHF 2,500.")).to_be_visible()
    looks(page, "agent-staked")
    submits(page, "Show", Capability="welding", As_of_this_many_entries="3")
    expect(page.get_by_role("heading", name="Score on")).to_be_visible()
    looks(page, "agent-earlier")


def sets_condition(page: Page, legend: str, attribute: str, value: str) -> None:
    conditions = page.get_by_role("group", name=legend)
    conditions.get_by_role("button", name="Add a condition").click()
    conditions.get_by_label("Attribute").fill(attribute)
    conditions.get_by_label("Value").fill(value)


def searches_the_registry(page: Page) -> None:
    opens(page, "Agents")
    follows(page, page.get_by_role("link", name="Registry", exact=True))
    expect(rows(page)).to_have_count(4)
    sets_condition(page, "An offer must meet", "legal", "true")
    submits(page, "Search", Words="TRADUCCION")
    expect(rows(page)).to_contain_text(["Traducción C", "Traducción A"])
    expect(rows(page)).to_have_count(2)
    looks(page, "registry")
    rows(page).first.get_by_role("link").click()
    expect(page.get_by_role("heading", name="In the registry")).to_be_visible()
    looks(page, "agent-listed")


def screens(page: Page) -> None:
    opens(page, "Agents")
    follows(page, page.get_by_role("link", name="Screening", exact=True))
    looks(page, "screening-blank")
    page.get_by_text("Requirements and weights").click()
    page.get_by_label("Least security level").select_option(label="Basic")
    sets_condition(page, "An offer must meet", "to", "fr")
    submits(page, "Screen", Capability="DocumentTranslation", Highest_price="1200", Currency="EUR")
    for table, length in zip(page.get_by_role("table").all(), [2, 2], strict=True):
        expect(table.locator("tbody tr")).to_have_count(length)
    looks(page, "screening")
    assert counterfoil("verify", downloads(page, "Download the signed answer")).count("did:key:") >= 2

    follows(page, page.get_by_role("link", name="Screening", exact=True))
    submits(page, "Screen", Capability="poem translating", At_stake="80")
    follows(page, page.get_by_role("link", name="DocumentTranslation"))
    expect(rows(page)).to_have_count(4)
    expect(rows(page).first).to_contain_text("EUR 100")
    expect(rows(page).first).to_contain_text("No outcome of a deal counts")
    looks(page, "screening-staked")

    follows(page, page.get_by_role("link", name="Screening", exact=True))
    submits(page, "Screen", Only_these_agents="tools.example, fallen.example, did:web:TOOLS.example")
    expect(page.get_by_text("Left out as revoked: 1 agent")).to_be_visible()
    expect(rows(page).filter(has_text="TOOLS.example").filter(has_text="Unknown to the ledger")).to_have_count(1)
    looks(page, "screening-named")


with browsing(URL) as profile:
    officer = accepts(profile(), invite("officer", "--organisation", "TechCorp")["link"])
    finds_sessions(officer)
    keeps_its_place(officer)
    counts_as_the_export_does(officer)
    tells_agents_apart(officer)
    searches_the_registry(officer)
    screens(officer)
