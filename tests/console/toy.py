"""The toy protocol's loans at the console. tests/e2e/toy.rs sets the ledger up, and runs this.

toy.py OFFICER_LINK
"""

import re
import sys

from browser import accepts, browsing, looks, opens, sees_page
from playwright.sync_api import Locator, Page, expect

OFFICER = sys.argv[1]


def reads(part: Locator, *texts: str) -> None:
    for text in texts:
        expect(part).to_contain_text(text)
    expect(part).not_to_contain_text(re.compile("a2cn|acnbp|handshake|undefined|null", re.IGNORECASE))


def row(page: Page, session: str) -> Locator:
    return page.get_by_role("row").filter(has=page.get_by_role("link", name=session, exact=True))


with browsing(OFFICER.split("/console/")[0]) as profile:
    officer = accepts(profile(), OFFICER)
    opens(officer, "Sessions")
    reads(row(officer, "asked"), "Globe", "On offer", "JPY 5,000")
    reads(row(officer, "back"), "Astrolabe", "Returned", "KWD 1,234.567")
    reads(row(officer, "lost"), "Sextant", "Mislaid", "JPY 950,000")
    reads(row(officer, "late"), "Sundial", "Overdue", "JPY 700")
    looks(officer, "sessions")

    officer.get_by_label("State").select_option(label="Mislaid")
    officer.get_by_label("Search for").press("Enter")
    expect(officer.locator("tbody tr")).to_have_count(1)
    officer.get_by_role("link", name="lost", exact=True).click()
    sees_page(officer, "lost")
    page = officer.locator("main")
    reads(page, "Toy", "Lender", "Borrower", "Sextant", "Mislaid", "The Borrower has lost the item.")
    reads(page, "JPY 950,000", "Due back", "Loan offer", "Borrowing", "It fell overboard")
    looks(officer, "session")

    officer.get_by_role("link", name="See the dispute").click()
    sees_page(officer, "Dispute over lost")
    reads(page, "Unreturned.")
    looks(officer, "dispute")
