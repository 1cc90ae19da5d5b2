"""The command line, for a script that `Browser::script_at` runs in a ledger's folder."""

import json
import os
import subprocess

URL = os.environ["COUNTERFOIL_URL"]


def counterfoil(*arguments: str) -> str:
    return subprocess.run([os.environ["COUNTERFOIL"], *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def invite(*seat: str) -> dict[str, str]:
    """Has the members `link` and `invitation`."""
    return json.loads(counterfoil("invite", *seat, "--data", "data", "--json"))
