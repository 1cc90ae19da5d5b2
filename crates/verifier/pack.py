"""Packs the WebAssembly and `page/` into one HTML file, with the console's styles: pack.py WASM HTML"""

import gzip
import re
import sys
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from string import Template

PAGE = Path(__file__).parent / "page"
REPOSITORY = Path(__file__).parents[2]
CONSOLE = REPOSITORY / "api/console"
STYLES = [*(CONSOLE / f"style/{name}.css" for name in ("base", "frame", "parts")), PAGE / "page.css"]
IMPORT = re.compile(r'^import .* from "(.*)";$', re.MULTILINE)


def inline(file: Path) -> str:
    """The file's text, with each module that it imports in the place of that import."""
    text = file.read_text("utf-8")
    if re.search(r"</(script|style)|<!--", text, re.IGNORECASE):
        sys.exit(f"{file} would end the element that holds it")
    return IMPORT.sub(lambda found: inline(file.parent / found[1]), text)


def base64(content: bytes) -> str:
    return b64encode(content).decode()


def pack(wasm: bytes) -> str:
    script = inline(PAGE / "page.js")
    return Template((PAGE / "verify.html").read_text("utf-8")).substitute(
        icon=f"data:image/svg+xml;base64,{base64((CONSOLE / 'icon.svg').read_bytes())}",
        script=script,
        script_hash=f"sha256-{base64(sha256(script.encode()).digest())}",
        style="".join(map(inline, STYLES)),
        version=re.findall(r'^version = "(.*)"', (REPOSITORY / "Cargo.toml").read_text("utf-8"), re.MULTILINE)[0],
        wasm=base64(gzip.compress(wasm, mtime=0)),
        worker=inline(PAGE / "worker.js"),
    )


if __name__ == "__main__":
    source, page = map(Path, sys.argv[1:])
    page.write_bytes(pack(source.read_bytes()).encode())
