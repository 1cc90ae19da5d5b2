import os
from pathlib import Path

import pytest
from agent import Agent
from deal import Deal
from ledger import Ledger
from relay import Relay

from counterfoil import Client

REPOSITORY = Path(__file__).parents[3]


def pytest_addoption(parser):
    built = Path(os.environ.get("CARGO_TARGET_DIR", REPOSITORY / "target")) / "debug/counterfoil"
    parser.addoption("--binary", default=built, help="the counterfoil to test against")


@pytest.fixture
def ledger(request, tmp_path, monkeypatch):
    """A real server. The test runs in its folder, with its URL and key in the environment."""
    binary = Path(request.config.getoption("binary")).resolve()
    for name in [name for name in os.environ if name.startswith("COUNTERFOIL_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    ledger = Ledger(binary)
    monkeypatch.setenv("COUNTERFOIL_URL", ledger.url)
    monkeypatch.setenv("COUNTERFOIL_KEY", "trusted.vkey")
    yield ledger
    ledger.kill()


@pytest.fixture
def buyer(ledger, monkeypatch):
    """Enrolled, and the signer of any client that names no other."""
    monkeypatch.setenv("COUNTERFOIL_SIGNER", "buyer.jwk")
    return ledger.enrol(ledger.keygen("buyer"))


@pytest.fixture
def seller(ledger):
    """Not enrolled."""
    return ledger.keygen("seller", "--alg", "ES256")


@pytest.fixture
def relay(ledger):
    relay = Relay(ledger.url)
    yield relay
    relay.close()


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def agents(request, buyer, seller):
    """Makes the buyer's agent, which is closed after the test."""
    made = []

    def make(*arguments, **settings):
        made.append(Agent(request.param, seller, *arguments, **settings))
        return made[-1]

    yield make
    for agent in made:
        agent.close()


@pytest.fixture
def agent(agents):
    return agents()


@pytest.fixture
def deal(buyer, seller):
    return Deal(buyer, seller)


@pytest.fixture
def buyers(buyer):
    with Client(outbox="buyers") as client:
        yield client


@pytest.fixture
def guests(seller):
    """The client of a seller that is not enrolled."""
    with Client(signer=seller, outbox="guests") as client:
        yield client
