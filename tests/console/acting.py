"""The operator's orders, and what every dialog does with typed text and lost replies."""

import json
import os
from urllib.request import ProxyHandler, build_opener

from browser import (
    browsing,
    downloads,
    looks,
    loses_replies,
    opens,
    retypes,
    sees_page,
    signs_in,
)
from command import URL, counterfoil
from playwright.sync_api import Locator, Page, expect

# The console sends a statement this often before it gives up.
TRIES = 3


def fetched(path: str) -> str:
    with build_opener(ProxyHandler({})).open(URL + path) as answer:
        return str(answer.read().decode())


def log_size() -> int:
    return int(fetched("/checkpoint").splitlines()[1])


def in_force(member: str) -> object:
    return json.loads(counterfoil("policy", "show", "--data", "data", "--json"))["policy"][member]


def press(page: Page, button: str) -> None:
    page.get_by_role("button", name=button, exact=True).click()


def changes(page: Page, member: str) -> Locator:
    """Opens the dialog, and returns its field."""
    row = page.get_by_role("listitem").filter(has=page.get_by_text(member, exact=True))
    row.get_by_role("button", name="Change").click()
    return page.get_by_role("dialog").locator("[name=value]")


def is_told(page: Page, text: str) -> None:
    expect(page.locator(".messages")).to_contain_text(text)
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.locator("[aria-busy]")).to_have_count(0)
    press(page, "Dismiss")


def typed_text_is_discarded_only_when_asked(page: Page) -> None:
    changes(page, "Attesters")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)

    field, question = changes(page, "Attesters"), page.get_by_role("alertdialog")
    field.fill("half a thought")
    for leave in [
        lambda: page.keyboard.press("Escape"),
        lambda: page.keyboard.press("Escape"),
        lambda: press(page, "Cancel"),
        lambda: page.evaluate("history.back()"),
    ]:
        leave()
        expect(question).to_contain_text("Discard what you typed?")
        page.keyboard.press("Escape")
        expect(question).to_have_count(0)
        expect(field).to_have_value("half a thought")
    # A second attempt within the frame in which the question was closed.
    press(page, "Cancel")
    page.get_by_role("button", name="Cancel").evaluate(
        "cancel => { document.querySelector('[role=alertdialog]').close(); cancel.click(); }"
    )
    press(page, "Keep editing")
    expect(page).to_have_url(f"{URL}/console/#/policy")
    assert not page.evaluate("dispatchEvent(new Event('beforeunload', { cancelable: true }))")

    press(page, "Sign and change")
    expect(page.get_by_role("alert")).to_contain_text('"half" is not a DID')
    page.evaluate("history.back()")
    looks(page, "discard")
    press(page, "Discard")
    sees_page(page, "Overview")
    expect(page.get_by_role("dialog")).to_have_count(0)
    opens(page, "Policy")


def each_kind_of_member_is_changed(page: Page) -> None:
    retypes(changes(page, "Retention"), "30")
    press(page, "Sign and change")
    expect(page.get_by_role("alert")).to_contain_text("at least 184")
    retypes(page.get_by_label("Days"), "400")
    press(page, "Sign and change")
    is_told(page, "The policy is changed")
    changes(page, "Classifications").fill("sensitive\npublic")
    press(page, "Sign and change")
    is_told(page, "The policy is changed")

    changes(page, "Governance levels").fill("sensitive = highest")
    press(page, "Sign and change")
    expect(page.get_by_role("alert")).to_contain_text("basic, intermediate, advanced")
    page.get_by_label("One rule on each line").fill("secret = advanced")
    press(page, "Sign and change")
    expect(page.get_by_role("alertdialog")).not_to_contain_text("insist")
    press(page, "Give it all the same")
    is_told(page, "The policy is changed")
    wanted = [400, ["sensitive", "public"], {"secret": "advanced"}]
    found = [in_force(it) for it in ("retention_days", "classifications", "levels")]
    assert found == wanted, found
    looks(page, "policy")


def rates_and_the_stake_on_a_newcomer_are_changed(page: Page) -> None:
    changes(page, "Rates").fill("USD = much")
    press(page, "Sign and change")
    expect(page.get_by_role("alert")).to_contain_text("not a number")
    page.get_by_label("One rule on each line").fill("USD = 0.85")
    press(page, "Sign and change")
    expect(page.get_by_text("USD = 0.85", exact=True)).to_be_visible()
    retypes(changes(page, "Stake on a newcomer"), "250")
    press(page, "Sign and change")
    expect(page.get_by_text("EUR 250")).to_be_visible()


def a_lost_reply_does_nothing_twice(page: Page) -> None:
    before = log_size()
    loses_replies(page, 1)
    changes(page, "Proven capabilities").fill("one")
    press(page, "Sign and change")
    is_told(page, f"The policy is changed, in entry {before}.")

    loses_replies(page, TRIES)
    changes(page, "Proven capabilities").fill("two")
    press(page, "Sign and change")
    expect(page.get_by_role("alert")).to_contain_text("may or may not be recorded")
    looks(page, "lost-reply")
    press(page, "Sign and change")
    counterfoil("verify", downloads(page, "Keep the receipt", "link"))
    is_told(page, f"The policy is changed, in entry {before + 1}.")

    loses_replies(page, TRIES)
    field = changes(page, "Proven capabilities")
    field.fill("three")
    press(page, "Sign and change")
    expect(page.get_by_role("alert")).to_contain_text("may or may not be recorded")
    field.fill("four")
    press(page, "Sign and change")
    expect(page.get_by_role("alert")).to_contain_text(f"stands as entry {before + 2}")
    assert (log_size(), in_force("proven")) == (before + 3, ["three"])
    press(page, "Sign and change")
    is_told(page, f"The policy is changed, in entry {before + 3}.")


def the_registrys_orders_are_given_and_spaces_are_no_text(page: Page) -> None:
    buyer = counterfoil("did", "buyer.jwk").strip()
    record = {"name": "Buyer", "description": "Buys", "url": "https://buyer.example", "skills": [{"id": "buying"}]}
    with open("card.json", "w") as card:
        json.dump(record, card)
    counterfoil("registry", "register", "card.json", "--name", "buyer", "--signer", "buyer.jwk")

    press(page, "State a credential")
    page.get_by_role("textbox", name="Agent").fill(buyer)
    page.get_by_label("Credential", exact=True).fill(" \u00a0\u200b")
    press(page, "Sign and state")
    expect(page.get_by_role("alert")).to_have_text("“Credential” needs more than spaces.")
    page.get_by_label("Credential", exact=True).fill("iso-27001")
    press(page, "Sign and state")
    counterfoil("verify", downloads(page, "Keep the receipt", "link"))
    looks(page, "receipt")
    is_told(page, "Stated")
    assert "iso-27001" in counterfoil("registry", "show", buyer, "--data", "data", "--json")

    press(page, "Release an agent's names")
    page.get_by_role("textbox", name="Agent").fill(buyer)
    press(page, "Sign and release")
    is_told(page, "Released")
    assert buyer not in counterfoil("registry", "search", "--data", "data", "--json")


def only_a_clock_that_agrees_confirms_the_ledgers(page: Page) -> None:
    """The computer's clock is moved, which looks to the console as if the ledger's had."""
    shift = "(ms) => { const now = Date.now; Date.now = () => now() + ms; }"
    two_days, before = 2 * 86_400_000, log_size()
    page.evaluate(shift, -two_days)
    opens(page, "Sessions")
    opens(page, "Policy")
    changes(page, "Who may open a session").last.check()
    press(page, "Sign and change")
    expect(page.get_by_role("alert")).to_contain_text("clock and the ledger's disagree")
    press(page, "Cancel")

    page.evaluate(shift, two_days - 3_600_000)
    opens(page, "Sessions")
    opens(page, "Policy")
    press(page, "Confirm the clock")
    press(page, "Sign and confirm")
    expect(page.get_by_role("alert")).to_contain_text("clock and the ledger's disagree")
    assert log_size() == before
    page.reload()
    press(page, "Confirm the clock")
    press(page, "Sign and confirm")
    is_told(page, "The clock is confirmed")


def the_operators_new_key_works_here_and_on_the_command_line(page: Page) -> None:
    press(page, "Change the operator's key")
    file = downloads(page, "Download a new key")
    os.chmod(file, 0o600)
    page.get_by_label("The new key's file").set_input_files(file)
    looks(page, "operator-key")
    press(page, "Sign and change the key")
    is_told(page, "The key is changed")
    assert json.loads(fetched("/v1/log"))["operator"] == counterfoil("did", file).strip()
    counterfoil("confirm-clock", "--signer", file)
    page.reload()
    expect(page.get_by_role("button", name="Confirm the clock")).to_be_visible()


with browsing(URL) as profile:
    operator = signs_in(profile(), URL, "data/operator.jwk")
    opens(operator, "Policy")
    typed_text_is_discarded_only_when_asked(operator)
    each_kind_of_member_is_changed(operator)
    rates_and_the_stake_on_a_newcomer_are_changed(operator)
    a_lost_reply_does_nothing_twice(operator)
    the_registrys_orders_are_given_and_spaces_are_no_text(operator)
    only_a_clock_that_agrees_confirms_the_ledgers(operator)
    the_operators_new_key_works_here_and_on_the_command_line(operator)
