"""The verifier's page, opened as a file, says of each case what the command says: verifier.py PAGE"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from browser import BROWSER, browsing, downloads, looks
from command import URL
from playwright.sync_api import Locator, Page, expect
from verifier_cases import UNUSABLE, Case, cases

LABELS = {
    "key": "Or choose its file",
    "policy": "Witness policy",
    "timestamp-roots": "Time-stamp roots",
    "receipts": "A party's receipts",
    "document": "DID documents",
    "tiles": "The log's tiles",
}
# The verdict's own words, without the page's buttons and its line about the file.
WORDS = "h2, p.notice, dt, dd, h3, li > span, small"
# What only a terminal has: marks, the names of flags, and the path of a report.
TERMINAL = re.compile(r"^  [✓?] | \(--[a-z-]+\)|^Read the report that its entries yield: .*", re.MULTILINE)
GIVE_FILES = """(input, files) => {
  const chosen = new DataTransfer();
  for (const [name, bytes] of files) chosen.items.add(new File([new Uint8Array(bytes)], name));
  input.files = chosen.files;
  input.dispatchEvent(new Event("input", { bubbles: true }));
}"""


def choose(page: Page, label: str, path: str) -> None:
    field, chosen = page.get_by_label(label, exact=True), Path(path).resolve()
    if BROWSER == "firefox" and chosen.is_dir():
        # Playwright cannot choose a folder in Firefox.
        files = (it for it in chosen.rglob("*") if it.is_file())
        field.evaluate(GIVE_FILES, [[str(it.relative_to(chosen)), list(it.read_bytes())] for it in files])
    else:
        field.set_input_files(chosen)


def checks(page: Page) -> Locator:
    page.get_by_role("button", name="Check", exact=True).click()
    verdict = page.get_by_role("region", name="Verdict")
    verdict.get_by_role("heading", level=2).wait_for()
    return verdict


def by_command(case: Case, report: Path) -> str:
    flags = [word for flag, path in case.flags.items() for word in (f"--{flag}", path)]
    # The command must write beside no golden file, and only a verified zip has a report.
    if case.exit == 0 and case.file.endswith(".zip"):
        flags += ["--report", str(report)]
    unkeyed = {name: value for name, value in os.environ.items() if name != "COUNTERFOIL_KEY"}
    command = [os.environ["COUNTERFOIL"], "verify", case.file, *flags]
    run = subprocess.run(command, env=unkeyed, capture_output=True, text=True, check=False)
    said = run.stdout + run.stderr
    assert run.returncode == case.exit and case.says in said, f"{case}: exit {run.returncode}: {said}"
    return " ".join(TERMINAL.sub("", said).split())


def agrees(page: Page, case: Case, before: dict[str, str]) -> None:
    """`before` is what the page has been given already."""
    report = Path("command.report.html")
    report.unlink(missing_ok=True)
    expected = by_command(case, report)
    for flag in {flag for flag, _ in before.items() ^ case.flags.items()}:
        if flag == "merchant":
            page.get_by_label("Merchant's DID").fill(case.flags.get(flag, ""))
        elif flag in case.flags:
            choose(page, LABELS[flag], case.flags[flag])
        else:
            page.get_by_role("button", name=f"Remove: {LABELS[flag]}").click()
    choose(page, "Evidence file", case.file)
    shown = " ".join(" ".join(checks(page).locator(WORDS).all_text_contents()).split())
    if case.exit == UNUSABLE or "tiles cannot be used" in expected:
        # These name a flag or a path in a terminal, and a field or a file here.
        assert shown.startswith("Not checked: " if case.exit == UNUSABLE else "Undecided: the tiles"), f"{case}: {shown}"
    else:
        assert shown == expected, f"{case}:\n{shown}\n{expected}"
    assert page.get_by_role("button", name="Save the report").count() == report.exists(), case
    if case.has_report:
        assert Path(downloads(page, "Save the report")).read_bytes() == report.read_bytes(), case


def an_arbiter_checks_a_bundle(page: Page, address: str) -> None:
    page.goto(address)
    looks(page, "verifier-empty")
    expect(checks(page)).to_contain_text("choose the evidence file first")
    choose(page, "Evidence file", "a2cn.zip")
    expect(checks(page)).to_contain_text("paste the key")
    key = Path("data/log.vkey").read_text().strip()
    page.get_by_label("Paste the key").fill(key[:-5])
    expect(checks(page)).to_contain_text("the pasted text does not hold a ledger's key")
    page.get_by_label("Paste the key").fill(f" “{key[:50]}\n{key[50:]}” ")
    verdict = checks(page)
    expect(verdict).to_contain_text("Verified: a bundle")
    frame = page.get_by_title("The report")
    expect(frame).to_have_attribute("sandbox", "")
    expect(frame.content_frame.locator("body")).to_contain_text("105,000.00")
    looks(page, "verifier-verified")

    verdict.get_by_role("button", name="Add: Witness policy").click()
    expect(page.get_by_label("Witness policy", exact=True)).to_be_focused()
    frame.content_frame.get_by_role("link", name="Timeline").first.click()
    expect(frame.content_frame.locator(":target")).to_contain_text("Timeline")

    choose(page, "Evidence file", next(map(str, Path().glob("*-slanted.zip"))))
    expect(verdict).to_be_hidden()
    expect(frame).to_have_count(0)
    expect(checks(page)).to_contain_text("Refused: report.html is not the one that the entries yield")
    looks(page, "verifier-refused")

    shutil.copy("a2cn.zip", "moved.zip")
    choose(page, "Evidence file", "moved.zip")
    Path("moved.zip").unlink()
    expect(checks(page)).to_contain_text("Not checked: a chosen file cannot be read")


def main() -> None:
    # Alone in its folder, so that it can load nothing beside it.
    Path("alone").mkdir()
    address = Path(shutil.copy(sys.argv[1], "alone")).resolve().as_uri()
    served = f"{URL}/console/verify.html"
    with browsing(address, served) as profile:
        page, given = profile(), {}
        page.goto(address)
        page.get_by_text("Take less on trust").click()
        for case in cases():
            agrees(page, case, given)
            given = case.flags
        an_arbiter_checks_a_bundle(profile(), address)
        page = profile()
        an_arbiter_checks_a_bundle(page, served)
        expect(page.get_by_role("link", name="Save this page")).to_be_visible()


if __name__ == "__main__":
    main()
