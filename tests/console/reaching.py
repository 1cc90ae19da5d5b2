"""The ways to the console, and each way of not getting there. It prints the secrets that reached the server.

The ledger speaks HTTPS itself, and nginx serves it again under /ledger/.
"""

import json
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from browser import PATIENCE_MS, accepts, browsing, downloads, looks, opens, sees_page
from command import URL, counterfoil, invite
from playwright.sync_api import Page, expect

Profile = Callable[[], Page]

# While a file is there, nginx fails as it would with the ledger down, or with a sign-in of its own in the way.
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr crit;
events {}
http {
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {
    listen 127.0.0.1:PORT ssl; ssl_certificate host.pem; ssl_certificate_key host.key; root .;
    default_type text/html;
    location /ledger/ {
      if (-f $document_root/down) { return 502; }
      if (-f $document_root/walled) { return 200 "<h1>Single sign-on</h1>"; }
      proxy_pass LEDGER/;
    }
  }
}
"""


@contextmanager
def nginx() -> Iterator[str]:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    Path("nginx.conf").write_text(NGINX.replace("PORT", str(port)).replace("LEDGER", URL))
    with subprocess.Popen(["nginx", "-e", "stderr", "-p", Path.cwd(), "-c", "nginx.conf"]) as server:
        try:
            for _ in range(PATIENCE_MS // 50):
                if Path("nginx.pid").exists() or server.poll() is not None:
                    break
                time.sleep(0.05)
            yield f"https://127.0.0.1:{port}/ledger"
        finally:
            server.terminate()


def link_at(url: str) -> str:
    link = invite("officer", "--organisation", "TechCorp", "--url", url)["link"]
    assert link.startswith(f"{url}/console/#/join/")
    return link


def an_escaped_link_lets_its_holder_in(page: Page, url: str, escaped: str) -> str:
    link = link_at(url)
    secret = link.rsplit("/", 1)[1]
    accepts(page, link.replace("#/join/", escaped))
    assert page.url == f"{url}/console/#/"
    return secret


def an_officer_works_under_a_path(page: Page, url: str) -> None:
    for entrance in [f"{url}/", f"{url}/console"]:
        page.goto(entrance)
        sees_page(page, "Overview")
    opens(page, "Sessions")
    page.get_by_role("link", name="renewal").click()
    counterfoil("verify", downloads(page, "Download evidence"), "--key", "data/log.vkey")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="the verifier").click()
    expect(opened.value).to_have_url(f"{url}/console/verify.html")
    opened.value.close()


def a_proxys_own_pages_are_put_in_words(page: Page) -> None:
    for trouble in map(Path, ["down", "walled"]):
        opens(page, "Alerts")
        trouble.touch()
        page.get_by_role("navigation").get_by_role("link", name="Sessions").click()
        expect(page.get_by_role("alert")).to_contain_text("such as a proxy, answered in its place")
        looks(page, f"proxy-{trouble}")
        trouble.unlink()
        page.get_by_role("button", name="Try again").click()
        sees_page(page, "Sessions")


def a_broken_address_is_put_in_words(page: Page, url: str) -> None:
    for broken in ["sessions/renewal", "#/sesions", "#/%"]:
        page.goto(f"{url}/console/{broken}")
        sees_page(page, "No such page")
        opens(page, "Alerts")
    for broken in ["sessions/%E0%A4", "disputes/..", "agents/did:", "sessions?since=never&state=%00", "alerts?severity=x"]:
        page.goto(f"{url}/console/#/{broken}")
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        looks(page, "broken-address")


def a_browser_that_lacks_something_is_told_what(profile: Profile) -> None:
    no_ed25519 = "if (isSecureContext) crypto.subtle.generateKey = () => Promise.reject(new DOMException('', 'NotSupportedError'))"
    for lack, advice in [
        ("Object.defineProperty(window, 'indexedDB', { value: undefined })", "does not let the console keep a key"),
        (no_ed25519, "This browser is too old"),
    ]:
        page = profile()
        page.add_init_script(lack)
        page.goto(link_at(URL))
        expect(page.get_by_role("alert")).to_contain_text(advice)

    page = profile()
    page.route("**/parts/dom.js", lambda route: route.fulfill(status=404, content_type="text/javascript"))
    page.goto(URL)
    expect(page.get_by_text("The console has not started")).to_be_visible()
    looks(page, "unstarted")


with nginx() as proxy, browsing(URL, proxy, tolerating="status of (4|502)|parts/dom.js") as new_profile:
    accepts(new_profile(), link_at(URL))
    officer = new_profile()
    secrets = [
        an_escaped_link_lets_its_holder_in(officer, URL, "%23/join/"),
        an_escaped_link_lets_its_holder_in(officer, proxy, "%23/join/"),
        an_escaped_link_lets_its_holder_in(officer, proxy, "%23%2Fjoin%2F"),
        an_escaped_link_lets_its_holder_in(officer, proxy, "%2523/join/"),
    ]
    an_officer_works_under_a_path(officer, proxy)
    a_proxys_own_pages_are_put_in_words(officer)
    a_broken_address_is_put_in_words(officer, proxy)
    a_browser_that_lacks_something_is_told_what(new_profile)
print(json.dumps(secrets))
