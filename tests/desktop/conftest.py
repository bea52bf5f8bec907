import pytest

from tests.desktop.machines import Machine
from tests.desktops import started
from tests.outside import Bank


@pytest.fixture(scope="module")
def system():
    return "linux"


@pytest.fixture(scope="module")
def desktop(system):
    yield from started(system)


@pytest.fixture(scope="module")
def wiring():
    return "single"


@pytest.fixture(scope="module")
def _machine(desktop, wiring, brain, request):
    with Bank() as bank, Machine(desktop, request.getfixturevalue(wiring), brain, bank) as made:
        yield made


@pytest.fixture
def pc(_machine):
    """One host serves a module's tests, and each finds it as new."""
    _machine.tenant.permit()
    _machine.model.forget()
    yield _machine
    print(_machine.log[-3000:], [it for it in _machine.server.logs().splitlines() if '"info"' not in it][-20:])
    _machine.tidy()
    _machine.allow()
    _machine.publish()
    _machine.cable.is_plugged = True
    (_machine.home / "stopped").unlink(missing_ok=True)
    _machine.until("ready") if _machine.process.poll() is None else _machine.start()
