"""An agreement and an AP2 purchase at the console. tests/e2e/ap2.rs sets the ledger up, and runs this.

protocols.py MERCHANTS_OFFICER_LINK
"""

import re
import sys

from browser import accepts, browsing, looks, opens, sees_page
from playwright.sync_api import expect

OFFICER = sys.argv[1]
PAGES = {
    "order-7": ["Agreement", "Buyer", "Seller", "40 office chairs", "CHF 1,250.50", "Acceptance"],
    "cart": ["AP2", "Merchant", "USD 50.00", "NOT within", "It is a bare key", "Confidential message"],
}

with browsing(OFFICER.split("/console/")[0]) as profile:
    officer = accepts(profile(), OFFICER)
    for session, texts in PAGES.items():
        opens(officer, "Sessions")
        officer.get_by_role("link", name=session, exact=True).click()
        sees_page(officer, session)
        page = officer.locator("main")
        for text in texts:
            expect(page).to_contain_text(text)
        expect(page).not_to_contain_text(re.compile("undefined|card-4417|40\\.00|eyJ"))
        looks(officer, session)
