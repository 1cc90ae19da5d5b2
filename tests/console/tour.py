"""Opens every page of `counterfoil demo --serve`, wide and narrow, and checks that each fits and has no error.

    tour.py OFFICER_LINK ARBITER_LINK [FOLDER_FOR_SCREENSHOTS]
"""

import sys

from browser import accepts, browsing, opens, sees_page
from playwright.sync_api import Page, expect

OFFICER, ARBITER, *FOLDER = sys.argv[1:]


def looks(page: Page, name: str) -> None:
    expect(page.locator("[aria-busy]")).to_have_count(0)
    expect(page.get_by_role("alert")).to_have_count(0)
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 860})
        for folder in FOLDER:
            page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, f"{name} is wider than {width}"


def finds(page: Page, session: str) -> None:
    opens(page, "Sessions")
    page.get_by_label("Id or key").fill(session)
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name=session).click()
    sees_page(page, session)


with browsing(OFFICER.split("/console/")[0]) as profile:
    officer = profile()
    officer.goto(OFFICER)
    sees_page(officer, "You are invited")
    looks(officer, "invitation")
    accepts(officer, OFFICER)
    for label in officer.get_by_role("navigation").get_by_role("link").all_inner_texts():
        opens(officer, label)
        looks(officer, label.lower())
    for session in ["PO-4303", "TR-221", "settlement-28", "PO-4301", "PO-4304"]:
        finds(officer, session)
        looks(officer, session)
    for agent in ["corvid-cloud.example", "buying.techcorp.example", "tessel.example"]:
        opens(officer, "Agents")
        officer.get_by_role("link", name=agent).click()
        sees_page(officer, agent)
        looks(officer, agent)
    officer.get_by_role("link", name="Officer of TechCorp").click()
    sees_page(officer, "Your account")
    looks(officer, "account")

    arbiter = accepts(profile(), ARBITER)
    case = arbiter.get_by_role("link", name="PO-4304")
    for _ in range(100):
        if case.is_visible():
            break
        arbiter.reload()
        sees_page(arbiter, "Disputes")
    case.click()
    sees_page(arbiter, "Dispute over PO-4304")
    looks(arbiter, "dispute")
    arbiter.get_by_role("button", name="Rule on this dispute").click()
    looks(arbiter, "ruling")
