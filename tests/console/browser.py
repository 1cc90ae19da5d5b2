"""Real Chromium or Firefox, as TEST_BROWSER says, with a profile for each person. Any error in a page fails the test."""

import os
import re
import shutil
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from playwright.sync_api import (
    Browser,
    Locator,
    Page,
    Playwright,
    expect,
    sync_playwright,
)

BROWSER = os.environ.get("TEST_BROWSER", "chromium")
PATIENCE_MS = 60_000
DOWNLOADS = TemporaryDirectory()
WIDTHS = (360, 1280)
expect.set_options(timeout=PATIENCE_MS)

# What Playwright's own profile leaves on.
QUIET_FIREFOX: dict[str, str | float | bool] = {
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "dom.push.connection.enabled": False,
    "extensions.blocklist.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.dns.disablePrefetch": True,
    "network.proxy.allow_bypass": False,
    "network.proxy.failover_direct": False,
    "network.trr.mode": 5,
    "toolkit.telemetry.enabled": False,
    # The panel would take the keyboard from the page.
    "browser.download.alwaysOpenPanel": False,
    # Spare processes only take the cores that the ledger needs.
    "dom.ipc.processPrelaunch.enabled": False,
}
# What a person must never read: a code, a parser's message, or a value that a page failed to put in words.
RAW = re.compile(
    r"\b[A-Z]{2,}(_[A-Z0-9]+)+\b|\b(undefined|NaN|\w+Error)\b|\[object |deserialize|JSON\.parse|Unexpected token"
)
OVERFLOWS = "[...document.querySelectorAll('html, dialog')].some((it) => it.scrollWidth > it.clientWidth)"
# The hash of a style that Playwright adds to take a screenshot in Firefox, and that the content policy blocks.
SCREENSHOT_STYLE = "sha256-YjaKGiklmzC6wjXA513HAMmzus8VE61XCOT"
# In the page, since Firefox does not give Playwright the body of an intercepted request.
LOSE_REPLIES = """(count) => {
  const send = window.fetch;
  window.fetch = async (url, options) => {
    const reply = await send(url, options);
    if (url.endsWith("/v1/statements") && count-- > 0) throw new TypeError("Failed to fetch");
    return reply;
  };
}"""


def launch(playwright: Playwright, dead_port: int) -> Browser:
    """Whatever is not for loopback goes to a proxy that is not there, so that no browser calls its maker."""
    if BROWSER == "chromium":
        proxy = f"--proxy-server=127.0.0.1:{dead_port}"
        return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[proxy])
    assert BROWSER == "firefox", f"TEST_BROWSER is {BROWSER}, and not chromium or firefox"
    preferences = QUIET_FIREFOX | {"network.proxy.type": 1}
    for scheme in ("http", "ssl"):
        preferences |= {f"network.proxy.{scheme}": "127.0.0.1", f"network.proxy.{scheme}_port": dead_port}
    # This channel drives a stock Firefox, over WebDriver BiDi.
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    return playwright.firefox.launch(
        channel="moz-firefox", executable_path=program, firefox_user_prefs=preferences, downloads_path=DOWNLOADS.name
    )


@contextmanager
def browsing(*places: str, tolerating: str = "status of 4") -> Iterator[Callable[[], Page]]:
    """Yields a function that opens a new profile, whose pages may ask only for what lies under `places`.

    `tolerating` matches the logged errors that are no fault: by default, the API's refusals.
    """
    faults: list[str] = []

    def note(error: str) -> None:
        if not re.search(f"{tolerating}|{SCREENSHOT_STYLE}", error):
            faults.append(error)

    def check_host(url: str) -> None:
        if url not in places and not url.startswith((*(f"{place}/" for place in places), "data:", "blob:")):
            faults.append(f"a request went to {url}")

    def watch(page: Page) -> None:
        page.on("console", lambda message: note(message.text) if message.type == "error" else None)
        page.on("pageerror", lambda error: note(str(error)))
        page.on("request", lambda request: check_host(request.url))

    with sync_playwright() as playwright, socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        browser = launch(playwright, dead.getsockname()[1])

        def profile() -> Page:
            # A test's certificate is its own.
            context = browser.new_context(ignore_https_errors=any(it.startswith("https:") for it in places))
            context.set_default_timeout(PATIENCE_MS)
            context.on("page", watch)
            return context.new_page()

        try:
            yield profile
        finally:
            browser.close()
    assert not faults, set(faults)


def sees_page(page: Page, title: str) -> None:
    expect(page.get_by_role("heading", level=1)).to_have_text(title)


def accepts(page: Page, link: str) -> Page:
    page.goto(link)
    page.get_by_role("button", name="Accept and sign in").click()
    expect(page.get_by_role("navigation")).to_be_visible()
    return page


def signs_in(page: Page, ledger_url: str, key_file: str) -> Page:
    page.goto(f"{ledger_url}/console/")
    page.get_by_role("button", name="Sign in with a key file").click()
    page.get_by_label("Private key").set_input_files(Path(key_file).resolve())
    page.get_by_role("button", name="Sign in", exact=True).click()
    expect(page.get_by_role("navigation")).to_be_visible()
    return page


def opens(page: Page, label: str) -> None:
    page.get_by_role("navigation").get_by_role("link", name=label).click()
    sees_page(page, label)


def downloads(page: Page, button: str, role: Literal["button", "link"] = "button") -> str:
    """Saves the file in the working folder, and returns its name."""
    click = page.get_by_role(role, name=button, exact=True).click
    if BROWSER == "chromium":
        with page.expect_download() as download:
            click()
        download.value.save_as(download.value.suggested_filename)
        return download.value.suggested_filename
    # Firefox's event for a blob has no id, so Playwright drops it. The file is empty until its .part is renamed.
    click()
    for _ in range(PATIENCE_MS // 100):
        page.wait_for_timeout(100)
        files = list(Path(DOWNLOADS.name).iterdir())
        if len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size:
            return str(shutil.move(files[0], files[0].name))
    raise AssertionError(f"{button} downloaded nothing")


def retypes(field: Locator, text: str) -> None:
    """In Firefox, `fill` adds to what a field for a number holds."""
    field.press("ControlOrMeta+a")
    field.press_sequentially(text)


def loses_replies(page: Page, count: int) -> None:
    """The next `count` statements reach the ledger, and its replies do not reach the page."""
    page.evaluate(LOSE_REPLIES, count)


def looks(page: Page, name: str) -> None:
    """Fails if the page shows a raw code, or overflows a phone or a desk. SCREENSHOTS names a folder for pictures."""
    expect(page.locator("[aria-busy]")).to_have_count(0)
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 860})
        if folder := os.environ.get("SCREENSHOTS"):
            whole = not page.locator("dialog").count()
            # Hiding the caret takes an inline style, which the content policy forbids.
            page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=whole, caret="initial")
        assert not page.evaluate(OVERFLOWS), f"{name} is wider than {width}"
    raw = RAW.search(page.locator("body").inner_text())
    assert not raw, f"{name} shows {raw[0]}"
