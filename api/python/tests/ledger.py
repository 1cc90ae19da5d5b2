"""The real binary, serving a new ledger in the working folder."""

import shutil
import subprocess
import time
from pathlib import Path

from counterfoil import Signer


class Ledger:
    def __init__(self, binary):
        self.binary, self.server, self.address = binary, None, "127.0.0.1:0"
        self.run("init", "--data", "data", "--origin", "ledger.example/test")
        # Clients go on with this copy, whatever becomes of the log's key.
        shutil.copy("data/log.vkey", "trusted.vkey")
        self.start()

    def run(self, *arguments):
        done = subprocess.run(
            [self.binary, *arguments], capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self, config=""):
        """On the port that it had before."""
        Path("config.toml").write_text(config)
        flags = ["--data", "data", "--config", "config.toml", "--listen", self.address]
        command = [self.binary, "serve", "--no-did-lookups", *flags]
        self.server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.url = self.server.stdout.readline().split()[-1]
        self.address = self.url.partition("//")[2]

    def kill(self):
        if self.server:
            self.server.kill()
            self.server.communicate()
            self.server = None

    def keygen(self, name, *flags):
        self.run("keygen", f"{name}.jwk", *flags)
        return Signer.load(f"{name}.jwk")

    def enrol(self, signer):
        self.run("enrol", signer.did, "--anchor", "--data", "data")
        return signer


def eventually(ask):
    """The limit only turns a hang into a failure."""
    deadline = time.monotonic() + 90
    while not (answer := ask()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return answer


def view(client, session_id="deal-1"):
    [session] = client.sessions(id=session_id)
    return client.session(session["key"])


def voices(client, session_id="deal-1"):
    """The type and the voice of each message that the client's signer has deposited there."""
    entries = client.entries(view(client, session_id)["key"])
    return [(it["type"], it.get("voice")) for it in entries if it["signer"] == client.signer.did]
