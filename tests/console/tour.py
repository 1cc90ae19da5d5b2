"""Every page and dialog of `counterfoil demo --serve`, for each role, wide and narrow. Each must fit, and show no failure or code.

    [SCREENSHOTS=FOLDER] tour.py OPERATOR_KEY_FILE OFFICER_LINK AUDITOR_LINK ARBITER_LINK
"""

import re
import sys

from browser import accepts, browsing, looks, opens, sees_page, signs_in
from playwright.sync_api import Locator, Page, expect

OPERATOR_KEY, OFFICER, AUDITOR, ARBITER = sys.argv[1:]
URL = OFFICER.split("/console/")[0]
DISPUTED = "PO-4304"
COMMON = ["Overview", "Sessions", "Disputes", "Agents", "Alerts", "Holds and erasure", "AI systems", "Export", "People", "Policy"]
MENUS = {"officer": COMMON, "auditor": COMMON, "operator": COMMON, "arbiter": ["Sessions", "Disputes"]}

faults: list[str] = []
seen_dialogs: set[str] = set()


def settles(page: Page, name: str) -> None:
    """A fault does not end the tour, so that one run finds all."""
    try:
        looks(page, re.sub(r"\W+", "-", name.lower()))
    except AssertionError as fault:
        faults.append(str(fault))
    faults.extend(f"{name} says: {text}" for text in page.get_by_role("alert").all_inner_texts())


def inspects(page: Page, name: str) -> None:
    """The page, and each of its dialogs that the tour has not opened yet."""
    settles(page, name)
    openers = page.locator("main [aria-haspopup=dialog]:visible")
    for index, label in enumerate(openers.all_inner_texts()):
        if label not in seen_dialogs:
            seen_dialogs.add(label)
            openers.nth(index).click()
            settles(page, f"dialog {label}")
            page.keyboard.press("Escape")
            expect(page.get_by_role("dialog")).to_have_count(0)


def follows(page: Page, link: Locator, name: str) -> None:
    heading = page.get_by_role("heading", level=1).element_handle()
    link.click()
    assert heading
    heading.wait_for_element_state("hidden")
    inspects(page, name)


def tours(page: Page, role: str) -> None:
    """Each page of the menu, the first thing that it lists, and each of its tabs."""
    expect(page.get_by_role("navigation", name="Pages").get_by_role("link")).to_have_text([*MENUS[role], "Check evidence"])
    for label in MENUS[role]:
        opens(page, label)
        inspects(page, f"{role} {label}")
        place = page.url.split("#")[1]
        tabs = page.locator("main .tabs a")
        for index, tab in list(enumerate(tabs.all_inner_texts()))[1:]:
            follows(page, tabs.nth(index), f"{role} {label} {tab}")
        if tabs.count():
            follows(page, tabs.first, f"{role} {label}")
        first = page.locator(f"main a[href^='#{place}/']").first
        if first.count():
            follows(page, first, f"{role} {label} one")
    follows(page, page.locator("a.me"), f"{role} account")


def reads_each_kind_of_deal_and_agent(officer: Page) -> None:
    for session in ["PO-4303", "TR-221", "settlement-28", "PO-4301", DISPUTED]:
        opens(officer, "Sessions")
        officer.get_by_label("Search for").fill(session)
        officer.keyboard.press("Enter")
        expect(officer).to_have_url(re.compile(session))
        expect(officer.locator("[aria-busy]")).to_have_count(0)
        follows(officer, officer.get_by_role("link", name=session, exact=True), session)
    follows(officer, officer.get_by_role("link", name="See the dispute"), "officer dispute")
    for agent in ["corvid-cloud.example", "buying.techcorp.example", "tessel.example"]:
        opens(officer, "Agents")
        follows(officer, officer.get_by_role("link", name=agent), agent)


def is_accepted_by_the_parties(arbiter: Page) -> Page:
    for _ in range(100):
        sees_page(arbiter, "Disputes")
        if arbiter.get_by_role("link", name=DISPUTED).count():
            return arbiter
        arbiter.reload()
    raise AssertionError("the demo's parties did not accept the arbiter")


with browsing(URL) as profile:
    guest = profile()
    for address, title in [(URL, "Sign in"), (OFFICER, "You are invited")]:
        guest.goto(address)
        sees_page(guest, title)
        inspects(guest, title)
    tours(accepts(guest, OFFICER), "officer")
    reads_each_kind_of_deal_and_agent(guest)
    tours(is_accepted_by_the_parties(accepts(profile(), ARBITER)), "arbiter")
    tours(accepts(profile(), AUDITOR), "auditor")
    tours(signs_in(profile(), URL, OPERATOR_KEY), "operator")
assert not faults, faults
