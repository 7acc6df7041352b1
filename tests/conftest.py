"""Every test runs in a home of its own. One that has a folder finds the real model in place."""

import os
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.fault_watch import FaultWatch
from tests.scripted_llm import ScriptedLlm
from tests.support import Acting, Conversation
from vecmory_mcp import Memory, clock
from vecmory_mcp.embedding import files
from vecmory_mcp.embedding.embedder import Embedder
from vecmory_mcp.embedding.model import Model
from vecmory_mcp.records import Actor
from vecmory_mcp.search import reference

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Downloads outlive a test, in the checkout's own cache unless HF_HOME names another.
os.environ.setdefault("HF_HOME", str(Path(__file__).parents[1] / ".model_cache"))

# A date alone is a local day, so expected times would differ from place to place.
os.environ["TZ"] = "UTC"
if os.name != "nt":
    time.tzset()

# In every child process that imports numpy, its idle threads would spin on each core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

_FOREIGN = (
    "CLAUDE",
    "CURSOR",
    "CODEX",
    "COPILOT",
    "GEMINI",
    "OPENCODE",
    "VECMORY",
    "XDG_",
    "GH_",
    "GITHUB_TOKEN",
)


def pytest_configure(config):
    config.addinivalue_line("markers", "expects_fault(pattern): may log faults that match")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    result = yield
    expected = [mark.args[0] for mark in item.iter_markers("expects_fault")]
    item.funcargs["_fault_watch"].check(expected)
    return result


@pytest.fixture(autouse=True)
def _fault_watch(request, _own_home):
    with pytest.MonkeyPatch.context() as patch:
        yield FaultWatch(request.getfixturevalue("tmp_path"), patch)


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """The default model's folder. Loading takes longer than most tests, so it is done once."""
    data = tmp_path_factory.mktemp("model")
    loaded = Model(data).embedder(download=True)
    reference.vectors(loaded)
    load, shared = Embedder.__init__, _identity(loaded.spec, loaded.folder)

    def load_unless_shared(self, spec, folder):
        with suppress(OSError):
            if _identity(spec, folder) == shared:
                return vars(self).update(vars(loaded), folder=folder)
        return load(self, spec, folder)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Embedder, "__init__", load_unless_shared)
        yield data / "models"


def _identity(spec, folder):
    """Equal only for links to the same unchanged files, run by the same library."""
    found = [(folder / name).stat() for name in (files.ONNX, files.TOKENIZER)]
    return spec, sys.modules.get("onnxruntime"), [(f.st_ino, f.st_mtime_ns) for f in found]


@pytest.fixture(autouse=True)
def _own_home(request, monkeypatch):
    is_pure = "tmp_path" not in request.fixturenames
    tmp_path = request.getfixturevalue("tmp_path")
    models = None if is_pure else request.getfixturevalue("models")
    home = tmp_path / "home"
    (home / "tmp").mkdir(parents=True)
    for name in [name for name in os.environ if name.startswith(_FOREIGN)]:
        monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    for name in ("TMPDIR", "TEMP"):
        monkeypatch.setenv(name, str(home / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / ".claude"))
    monkeypatch.setenv("VECMORY_HOME", str(home / "data"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / ".gitconfig"))
    (home / "data").mkdir(mode=0o700)
    if models:
        shutil.copytree(models, home / "data" / "models", copy_function=os.link)


@pytest.fixture
def home(tmp_path, _own_home):
    return tmp_path / "home"


@pytest.fixture
def data(home):
    return home / "data"


@pytest.fixture
def no_model(data, monkeypatch):
    """No model in the data folder, none cached and no network, here and in child processes."""
    shutil.rmtree(data / "models")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(data.parent / "empty cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(data.parent / "empty cache"))


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A project folder, which is also the current one."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def memory(project):
    """The public library, as a person."""
    with Memory.open(project) as memory:
        yield memory


@pytest.fixture
def workspace(project):
    with Acting(project, Actor("human", "library")) as workspace:
        yield workspace


@pytest.fixture
def agent(project):
    """A workspace for an agent in the session "earlier"."""
    with Acting(project, Actor("agent", "mcp", "earlier")) as workspace:
        yield workspace


@pytest.fixture
def chat(project):
    return Conversation(project)


@pytest.fixture
def llm(project, tmp_path):
    """The person has chosen a language model."""
    return ScriptedLlm(tmp_path / "llm")


@pytest.fixture
def at(monkeypatch):
    """Sets the time that changes are dated with; `at(None)` returns to the present."""
    present = clock.now
    return lambda when: monkeypatch.setattr(
        clock, "now", (lambda: clock.parse(when)) if when else present
    )


@pytest.fixture
def files_holding(data):
    """The files of the data folder, apart from the model's, in which a word occurs."""

    def search(word):
        found = (p for p in data.rglob("*") if p.is_file() and data / "models" not in p.parents)
        return [path.name for path in found if word.lower().encode() in path.read_bytes().lower()]

    return search
