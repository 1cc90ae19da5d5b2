"""An agreement and an AP2 purchase at the console. tests/e2e/ap2.rs sets the ledger up, and runs this.

protocols.py MERCHANTS_OFFICER_LINK [FOLDER_FOR_SCREENSHOTS]
"""

import re
import sys

from browser import accepts, chromium, opens, sees_page
from playwright.sync_api import expect

OFFICER, *FOLDER = sys.argv[1:]
PAGES = {
    "order-7": ["Agreement", "Buyer", "Seller", "40 office chairs", "CHF 1,250.50", "Acceptance"],
    "cart": ["AP2", "Merchant", "USD 50.00", "NOT within", "It is a bare key", "Confidential message"],
}

with chromium(OFFICER.split("/console/")[0]) as profile:
    officer = accepts(profile(), OFFICER)
    for session, texts in PAGES.items():
        opens(officer, "Sessions")
        officer.get_by_role("link", name=session, exact=True).click()
        sees_page(officer, session)
        page = officer.locator("main")
        for text in texts:
            expect(page).to_contain_text(text)
        expect(page).not_to_contain_text(re.compile("undefined|card-4417|40\\.00|eyJ"))
        for folder in FOLDER:
            officer.screenshot(path=f"{folder}/{session}.png", full_page=True)
