"""An officer sees her agent's deadline and gives an address. With `none URL`, the ledger has no mail server, and may not call that URL."""

import re
import sys

from browser import accepts, browsing, looks, sees_page
from command import URL, invite
from playwright.sync_api import Page, expect


def saves(page: Page, opener: str, label: str, value: str) -> None:
    page.get_by_role("button", name=opener).click()
    page.get_by_label(label).fill(value)
    page.get_by_role("button", name="Sign and save").click()


def with_mail(page: Page) -> None:
    row = page.get_by_role("row").filter(has=page.get_by_role("link", name="Answer the complaint"))
    expect(row).to_contain_text("13 days")
    expect(row).to_contain_text("renewal-<b>7")
    looks(page, "deadlines")
    row.get_by_role("link", name="Answer the complaint").click()
    expect(page).to_have_url(re.compile("#/disputes/[0-9a-f]{64}$"))
    expect(page.get_by_role("heading", level=1)).to_contain_text("renewal-<b>7")
    page.go_back()

    page.get_by_role("link", name="Get reminders").click()
    sees_page(page, "Your account")
    saves(page, "Give an address", "Email address", "desk@acme.example, other@acme.example")
    expect(page.get_by_role("alert")).to_contain_text("one plain address")
    looks(page, "contact-dialog")
    page.get_by_label("Email address").fill("desk@acme.example")
    page.get_by_role("button", name="Sign and save").click()
    expect(page.get_by_role("definition").filter(has_text="desk@acme.example")).to_be_visible()
    looks(page, "contact")


def without_mail(page: Page) -> None:
    expect(page.get_by_text("Nothing is due")).to_be_visible()
    page.get_by_role("link", name="Get reminders").click()
    expect(page.get_by_text("This ledger sends no mail")).to_be_visible()
    saves(page, "Give an address", "Webhook", sys.argv[2])
    expect(page.get_by_text("Notices do not arrive.")).to_be_visible()
    expect(page.get_by_text("A first notice follows")).to_have_count(0)
    looks(page, "contact-failing")
    saves(page, "Change addresses", "Webhook", "")
    expect(page.get_by_role("button", name="Give an address")).to_be_visible()


with browsing(URL) as profile:
    officer = accepts(profile(), invite("officer", "--organisation", "Acme")["link"])
    {"mail": with_mail, "none": without_mail}[sys.argv[1]](officer)
