"""A person's access changes while the console is open. tests/e2e/console.rs sets the ledger up."""

import json
from collections.abc import Callable

from browser import accepts, browsing, looks, opens, sees_page, signs_in
from command import URL, counterfoil, invite
from playwright.sync_api import Page, expect

Profile = Callable[[], Page]


def an_officer(page: Page) -> str:
    """Joins, and returns her DID."""
    invited = invite("officer", "--organisation", "TechCorp", "--name", "Ana")
    accepts(page, invited["link"])
    shown = json.loads(counterfoil("agent", "show", invited["invitation"], "--data", "data", "--json"))
    return str(shown["invitation"]["redeemed_by"])


def opens_account(page: Page) -> None:
    page.get_by_role("link", name="Officer of TechCorp").click()
    sees_page(page, "Your account")


def quarantine_is_on_every_page_and_revocation_clears_the_screen(page: Page) -> None:
    did = an_officer(page)
    counterfoil("agent", "quarantine", did, "--data", "data")
    banner = page.get_by_text("You are in quarantine", exact=True)
    for label in ["Alerts", "Sessions"]:
        opens(page, label)
        expect(banner).to_be_visible()
    looks(page, "quarantined")

    # From here on she touches nothing.
    counterfoil("agent", "release", did, "--data", "data")
    expect(page.get_by_role("link", name="renewal")).to_be_visible()
    expect(banner).to_have_count(0)
    counterfoil("agent", "revoke", did, "--data", "data")
    sees_page(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("has been revoked")
    expect(page.locator("body")).not_to_contain_text("renewal")
    looks(page, "revoked")


def a_key_that_is_removed_in_one_tab_is_gone_from_all(first: Page) -> None:
    an_officer(first)
    opens_account(first)
    first.get_by_role("button", name="Revoke this key").click()
    second = first.context.new_page()
    second.goto(f"{URL}/console/#/account")
    second.get_by_role("button", name="Remove", exact=True).click()
    second.get_by_role("button", name="Remove the key").click()
    for tab in (second, first):
        sees_page(tab, "Sign in")
        expect(tab.get_by_role("dialog")).to_have_count(0)


def she_revokes_her_own_key(page: Page) -> None:
    did = an_officer(page)
    opens_account(page)
    looks(page, "account")
    page.get_by_role("button", name="Revoke this key").click()
    page.get_by_role("button", name="Sign and revoke").click()
    sees_page(page, "Sign in")
    assert json.loads(counterfoil("agent", "show", did, "--data", "data", "--json"))["standing"] == "revoked"


def an_unknown_key_is_refused_and_a_party_that_is_not_enrolled_is_told_so(page: Page) -> None:
    counterfoil("keygen", "unknown.jwk")
    page.goto(URL)
    page.get_by_role("button", name="Sign in with a key file").click()
    page.get_by_label("Private key").set_input_files("unknown.jwk")
    page.get_by_role("button", name="Sign in", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("is not enrolled here")
    page.reload()
    sees_page(page, "Sign in")
    expect(page.get_by_role("link", name="Check evidence")).to_have_attribute("href", "verify.html")

    signs_in(page, URL, "seller.jwk")
    expect(page.get_by_text("This key is not enrolled")).to_be_visible()
    looks(page, "guest")
    opens(page, "Sessions")
    expect(page.get_by_role("link", name="renewal")).to_be_visible()


def whoever_accepts_a_link_second_is_warned(profile: Profile) -> None:
    link = invite("auditor", "--organisation", "TechCorp")["link"]
    slow = profile()
    slow.goto(link)
    sees_page(slow, "You are invited")
    accepts(profile(), link)
    slow.get_by_role("button", name="Accept and sign in").click()
    sees_page(slow, "This invitation has been used")
    expect(slow.get_by_text("tell the ledger's operator at once")).to_be_visible()


with browsing(URL) as new_profile:
    quarantine_is_on_every_page_and_revocation_clears_the_screen(new_profile())
    a_key_that_is_removed_in_one_tab_is_gone_from_all(new_profile())
    she_revokes_her_own_key(new_profile())
    an_unknown_key_is_refused_and_a_party_that_is_not_enrolled_is_told_so(new_profile())
    whoever_accepts_a_link_second_is_warned(new_profile)
