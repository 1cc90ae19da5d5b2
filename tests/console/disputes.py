"""Two firms' officers, an arbiter and the operator conduct a dispute, and none of them uses a terminal."""

import json
import sys
from pathlib import Path

from browser import (
    accepts,
    browsing,
    downloads,
    looks,
    loses_replies,
    opens,
    sees_page,
    signs_in,
)
from command import URL, counterfoil, invite
from playwright.sync_api import Page, expect

KEY = sys.argv[1]
SESSION, DISPUTE = f"{URL}/console/#/sessions/{KEY}", f"{URL}/console/#/disputes/{KEY}"


def visits(page: Page, address: str) -> Page:
    page.goto(address)
    page.reload()
    sees_page(page, "Dispute over renewal" if address == DISPUTE else "renewal")
    return page


def begins(page: Page, button: str) -> None:
    page.get_by_role("button", name=button, exact=True).click()


def signs(page: Page, button: str, logged: str = "is logged") -> None:
    page.get_by_role("dialog").get_by_role("button", name=button, exact=True).click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.locator(".messages")).to_contain_text(logged)
    expect(page.locator("[aria-busy]")).to_have_count(0)


def did_of(page: Page) -> str:
    page.goto(f"{URL}/console/#/account")
    sees_page(page, "Your account")
    return page.locator("dd code").first.inner_text()


def an_officer_invited_with_the_agents_key_complains_at_once(buyer: Page) -> None:
    accepts(buyer, invite("officer", "--organisation", "TechCorp", "--name", "Claims desk", "--speaks-for", "buyer.jwk")["link"])
    begins(visits(buyer, SESSION), "Complain")
    buyer.get_by_label("Ground").select_option(label="Wrong quantity")
    buyer.get_by_label("What went wrong").fill("Forty seats are missing.")
    signs(buyer, "Sign the complaint")

    Path("seats.csv").write_text("paid,active\n100,60\n")
    begins(visits(buyer, DISPUTE), "Add an exhibit")
    buyer.get_by_label("File", exact=True).set_input_files(Path("seats.csv").resolve())
    buyer.get_by_label("I do.").check()
    signs(buyer, "Sign and add")
    begins(buyer, "Upload")
    buyer.get_by_role("dialog").get_by_label("File").set_input_files(Path("seats.csv").resolve())
    signs(buyer, "Upload the file", "holds the file")
    assert "Forty seats are missing." in Path(downloads(buyer, "Download the notice")).read_text()


def an_officer_whom_only_the_operator_named_must_be_authorised(seller: Page, agent: Page) -> None:
    accepts(seller, invite("officer", "--organisation", "Acme", "--name", "Legal desk")["link"])
    visits(seller, DISPUTE)
    expect(seller.get_by_text("has not authorised you")).to_be_visible()
    expect(seller.get_by_text("must answer by")).to_be_visible()
    expect(seller.get_by_role("button", name="Answer the complaint")).to_have_count(0)
    looks(seller, "dispute-unauthorised")

    did_of(signs_in(agent, URL, "seller.jwk"))
    begins(agent, "Authorise an officer")
    agent.get_by_label("Her DID").fill(did_of(seller))
    agent.get_by_label("Her name").fill("Acme's counsel")
    signs(agent, "Sign the authorisation")
    looks(agent, "account-of-an-agent")


def she_answers_twice_and_lets_a_lawyer_read(seller: Page) -> None:
    visits(seller, DISPUTE)
    assert Path(downloads(seller, "Download")).read_text() == "paid,active\n100,60\n"
    for button, text in [("Answer the complaint", "The price was for sixty."), ("Answer again", "See our offer.")]:
        begins(seller, button)
        seller.get_by_label("The complaint is wrong").check()
        seller.get_by_label("Your account").last.fill(text)
        signs(seller, "Sign the answer")

    begins(visits(seller, SESSION), "Let someone read it")
    seller.get_by_label("The reader's DID").fill("did:web:counsel.example")
    signs(seller, "Sign the grant")
    assert "counsel.example" in counterfoil("grant", "list", KEY, "--signer", "buyer.jwk")
    looks(seller, "session-with-a-grant")
    begins(seller, "End")
    signs(seller, "Sign and end it")
    assert json.loads(counterfoil("grant", "list", KEY, "--json", "--signer", "buyer.jwk")) == []


def an_objection_keeps_open_what_the_operator_would_close(operator: Page, buyer: Page) -> None:
    begins(visits(signs_in(operator, URL, "data/operator.jwk"), DISPUTE), "Give notice of closing")
    operator.get_by_label("Ground").fill("Nothing since March")
    signs(operator, "Sign")
    begins(visits(buyer, DISPUTE), "Keep the dispute open")
    buyer.get_by_label("Your objection").fill("The hearing is in June.")
    signs(buyer, "Sign the objection")
    expect(buyer.get_by_text("The operator will close")).to_have_count(0)


def the_arbiter_reads_the_whole_defence_and_orders_a_remedy(arbiter: Page, buyer: Page, seller: Page) -> None:
    accepts(arbiter, invite("arbiter", "--name", "Arbitration panel")["link"])
    begins(buyer, "Propose an arbiter")
    buyer.get_by_label("The arbiter's DID").fill(did_of(arbiter))
    signs(buyer, "Sign the proposal")
    looks(visits(seller, DISPUTE), "dispute-as-a-party")
    begins(seller, "Accept this arbiter")
    signs(seller, "Sign the acceptance")

    visits(arbiter, DISPUTE)
    expect(arbiter.get_by_text("which calls itself").first).to_be_visible()
    for said in ["The price was for sixty.", "See our offer.", "The hearing is in June.", "Signed by Acme's counsel"]:
        expect(arbiter.get_by_text(said).first).to_be_visible()
    begins(arbiter, "Rule on this dispute")
    arbiter.get_by_role("group", name="Who prevails?").get_by_role("radio").first.check()
    arbiter.get_by_label("Reasons").fill("  ")
    arbiter.get_by_role("button", name="Sign the ruling").click()
    assert json.loads(counterfoil("dispute", "show", KEY, "--json", "--signer", "buyer.jwk"))["open"]
    arbiter.get_by_label("Reasons").fill("The signed terms say 100.")
    arbiter.keyboard.press("Escape")
    arbiter.get_by_role("button", name="Keep editing").click()
    orders_a_remedy(arbiter, "Amount to pay", "4,200")
    counterfoil("dispute", "object", KEY, "--text", "One more thing.", "--signer", "seller.jwk")
    arbiter.get_by_role("button", name="Sign the ruling").click()
    expect(arbiter.get_by_role("alert")).to_contain_text("More has been said")
    arbiter.get_by_role("button", name="Sign the ruling").click()
    expect(arbiter.get_by_role("alert")).to_contain_text("digits with at most one point")
    arbiter.get_by_label("Amount to pay").fill("4200")
    looks(arbiter, "ruling")
    loses_replies(arbiter, 1)
    signs(arbiter, "Sign the ruling", "Your ruling stands")
    expect(arbiter.get_by_text("USD 4,200.00").first).to_be_visible()
    looks(arbiter, "dispute-ruled")


def orders_a_remedy(page: Page, label: str, value: str) -> None:
    page.get_by_text("Add a remedy").click()
    page.get_by_role("group", name="Who owes it?").last.get_by_role("radio").last.check()
    page.get_by_label(label).fill(value)
    page.get_by_label("Last day").fill("2099-03-31")


def the_parties_settle_on_another_remedy(seller: Page, buyer: Page) -> None:
    begins(visits(seller, DISPUTE), "Propose a settlement")
    seller.get_by_label("Terms").fill("Seats in place of money.")
    orders_a_remedy(seller, "Something to do", "Switch on forty seats")
    signs(seller, "Sign the proposal")
    begins(visits(buyer, DISPUTE), "Agree to this")
    expect(buyer.get_by_role("dialog")).to_contain_text("Switch on forty seats")
    signs(buyer, "Sign the same")
    expect(buyer.get_by_role("heading", name="Agreed by both parties")).to_be_visible()
    expect(buyer.get_by_text("The signed terms say 100.")).to_be_visible()
    counterfoil("verify", downloads(buyer, "Download evidence"), "--key", "data/log.vkey")
    opens(buyer, "Disputes")
    expect(buyer.locator("section", has_text="Ended").get_by_role("link", name="renewal")).to_be_visible()


def the_agent_ends_her_authorisation(agent: Page) -> None:
    begins(agent, "End")
    signs(agent, "Sign and end it", "The end of the authorisation is logged")
    assert json.loads(counterfoil("authorise", "--json", "--signer", "seller.jwk")) == []


with browsing(URL) as profile:
    techcorp, acme, acmes_agent = profile(), profile(), profile()
    an_officer_invited_with_the_agents_key_complains_at_once(techcorp)
    an_officer_whom_only_the_operator_named_must_be_authorised(acme, acmes_agent)
    she_answers_twice_and_lets_a_lawyer_read(acme)
    an_objection_keeps_open_what_the_operator_would_close(profile(), techcorp)
    the_arbiter_reads_the_whole_defence_and_orders_a_remedy(profile(), techcorp, acme)
    the_parties_settle_on_another_remedy(acme, techcorp)
    the_agent_ends_her_authorisation(acmes_agent)
