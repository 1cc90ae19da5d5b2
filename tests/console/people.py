"""The operator gives and takes access through the screens. tests/e2e/people.rs sets the ledger up."""

import json
import shlex
from collections.abc import Callable
from pathlib import Path
from urllib.request import urlopen

from browser import accepts, browsing, looks, opens, sees_page, signs_in
from command import URL, counterfoil
from playwright.sync_api import Locator, Page, expect

NAME = "Ada <b>Okafor</b>"


def press(within: Page | Locator, button: str) -> None:
    within.get_by_role("button", name=button, exact=True).click()


def row(page: Page, card: str, text: str) -> Locator:
    section = page.locator("section").filter(has=page.get_by_role("heading", name=card, exact=True))
    return section.get_by_role("row").filter(has_text=text)


def orders(within: Page | Locator, page: Page, order: str) -> None:
    press(within, order)
    page.get_by_label("Ground").fill("Ticket 41")
    press(page, f"Sign and {order.lower()}")
    expect(page.get_by_role("dialog")).to_have_count(0)


def log_size() -> str:
    with urlopen(f"{URL}/checkpoint") as checkpoint:
        return checkpoint.read().decode().split("\n")[1]


def asks_for_a_link(operator: Page, name: str, organisation: str) -> None:
    opens(operator, "People")
    press(operator, "Invite a person")
    dialog = operator.get_by_role("dialog")
    dialog.get_by_label("Name").fill(name)
    dialog.locator("input[name=organisation]").fill(organisation)
    looks(operator, "invite")
    press(operator, "Sign and make the link")


def takes_the_link(operator: Page) -> str:
    link = operator.get_by_role("dialog", name="The invitation's link").locator("code").inner_text()
    looks(operator, "invitation-link")
    press(operator, "Done")
    # A closed dialog has no role, and leaves the page a moment later.
    expect(operator.locator("dialog")).to_have_count(0)
    assert link.rsplit("/", 1)[1] not in operator.content()
    return link


def an_invited_officer_joins_and_sees_only_her_organisation(operator: Page, profile: Callable[[], Page]) -> Page:
    asks_for_a_link(operator, NAME, "TechCorp")
    officer = accepts(profile(), takes_the_link(operator))
    looks(officer, "overview-unauthorised")
    command = shlex.split(officer.get_by_text("counterfoil authorise").inner_text())
    # A name that a shell could misread is left out of the command.
    assert command.pop() != NAME
    counterfoil(*command[1:], NAME, "--signer", "buyer.jwk")
    officer.reload()
    sees_page(officer, "Overview")
    expect(officer.get_by_text("You cannot yet speak")).to_have_count(0)
    opens(officer, "People")
    expect(row(officer, "Officers, auditors and arbiters", NAME)).to_contain_text("Active")
    expect(row(officer, "Invitations", NAME)).to_contain_text("Used")
    expect(row(officer, "Agents", "TechCorp")).to_contain_text(NAME)
    expect(officer.locator("main")).not_to_contain_text("Acme")
    expect(officer.locator("main").get_by_role("button")).to_have_text(["Search"])
    return officer


def a_doubtful_invitation_is_insisted_on_and_then_cancelled(operator: Page, profile: Callable[[], Page]) -> None:
    asks_for_a_link(operator, "Ben", "Techcorp")
    expect(operator.get_by_role("alertdialog")).to_contain_text("No agent is enrolled under that organisation's name")
    press(operator, "Give it all the same")
    link = takes_the_link(operator)
    orders(row(operator, "Invitations", "Ben"), operator, "Cancel invitation")
    expect(row(operator, "Invitations", "Ben")).to_contain_text("Cancelled")
    looks(operator, "people")
    late = profile()
    late.goto(link)
    sees_page(late, "This invitation was cancelled")


def an_agent_is_enrolled_and_a_private_key_is_never_sent(operator: Page) -> None:
    opens(operator, "People")
    press(operator, "Enrol a DID")
    dialog, before = operator.get_by_role("dialog"), log_size()
    dialog.locator("input[name=did]").fill("did:web:seller.example")
    dialog.get_by_label("Name").fill("Sales desk")
    dialog.locator("input[name=organisation]").fill("Acme")
    expect(dialog.get_by_label("trust its word")).not_to_be_checked()
    dialog.get_by_label("trust its word").check()
    for file, refusal in (("seller.jwk", "holds a private key"), ("data/log.vkey", "not a DID document")):
        dialog.get_by_label("DID document").set_input_files(Path(file).resolve())
        press(operator, "Sign and enrol")
        expect(operator.get_by_role("alert")).to_contain_text(refusal)
    assert log_size() == before
    looks(operator, "enrol")
    dialog.get_by_label("DID document").set_input_files(Path("seller.json").resolve())
    press(operator, "Sign and enrol")
    sees_page(operator, "Sales desk")
    looks(operator, "person")

    press(operator, "Change enrolment")
    dialog.get_by_label("Name").fill("Sales")
    press(operator, "Sign and enrol")
    sees_page(operator, "Sales")
    [listed] = json.loads(counterfoil("agent", "list", "seller", "--data", "data", "--json"))["people"]
    assert (listed["organisation"], listed["anchor"], listed["pinned"]) == ("Acme", True, True)
    orders(operator, operator, "Revoke key")
    expect(row(operator, "Keys", "#key-1")).to_contain_text("Revoked")


def a_stranger_is_pinned_and_unpinned(operator: Page) -> None:
    opens(operator, "People")
    press(operator, "Pin a document")
    operator.get_by_role("dialog").get_by_label("DID document").set_input_files(Path("other.json").resolve())
    press(operator, "Sign and pin")
    sees_page(operator, "other.example")
    expect(operator.get_by_text("Not enrolled", exact=True)).to_be_visible()
    orders(operator, operator, "Unpin")
    expect(row(operator, "Keys", "#key-1")).to_contain_text("Retired")


def the_officer_is_quarantined_released_and_revoked(operator: Page, officer: Page) -> None:
    opens(operator, "People")
    operator.get_by_role("searchbox").fill("okafor")
    press(operator, "Search")
    expect(row(operator, "Agents", "Sales")).to_have_count(0)
    row(operator, "Officers, auditors and arbiters", NAME).get_by_role("link").click()
    sees_page(operator, NAME)
    orders(operator, operator, "Quarantine")
    officer.reload()
    expect(officer.get_by_text("Hidden while you are in quarantine")).to_be_visible()
    orders(operator, operator, "Release")
    officer.reload()
    expect(row(officer, "Invitations", NAME)).to_be_visible()
    orders(operator, operator, "Revoke")
    expect(operator.get_by_role("button", name="Quarantine")).to_have_count(0)
    assert "revoked" in counterfoil("agent", "list", "okafor", "--kind", "person", "--data", "data")


with browsing(URL) as new_profile:
    the_operator = signs_in(new_profile(), URL, "data/operator.jwk")
    an_agent_is_enrolled_and_a_private_key_is_never_sent(the_operator)
    a_stranger_is_pinned_and_unpinned(the_operator)
    ada = an_invited_officer_joins_and_sees_only_her_organisation(the_operator, new_profile)
    a_doubtful_invitation_is_insisted_on_and_then_cancelled(the_operator, new_profile)
    the_officer_is_quarantined_released_and_revoked(the_operator, ada)
