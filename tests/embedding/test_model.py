import importlib.util
import os
import shutil
import subprocess

import numpy as np
import pytest

from tests.support import VECMORY, store, vecmory, vecmory_json
from vecmory_mcp import Memory
from vecmory_mcp.embedding import files
from vecmory_mcp.embedding.model import Model

TEXTS = [
    "The deploy failed because the certificate had expired.",
    "Use tabs.",
    "KeyError: 'tenant_id' in api/scope.py",
    "A long note about retries and backoff. " * 80,
]
needs_extra = pytest.mark.skipif(
    not (importlib.util.find_spec("sentence_transformers") or os.environ.get("REQUIRE_ALL_TESTS")),
    reason="needs the models extra",
)


@pytest.fixture
def embedder(data):
    return Model(data).embedder(download=False)


@pytest.fixture
def other_model(embedder, tmp_path):
    """A model folder with the same dimension and other vectors: it pools by the first token."""
    folder = tmp_path / "first token"
    (folder / "1_Pooling").mkdir(parents=True)
    for name in (files.ONNX, files.TOKENIZER):
        shutil.copyfile(embedder.folder / name, folder / name)
    (folder / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}', "utf-8")
    return folder


def own_cosine(memory, text):
    [hit] = memory.recall(text, "cosine", 1)
    assert hit.text == text
    return hit.score


def test_a_vector_does_not_depend_on_its_batch(embedder):
    alone = np.concatenate([embedder.embed([text]) for text in TEXTS])
    assert np.array_equal(embedder.embed(TEXTS), alone)
    assert np.linalg.norm(alone, axis=1) == pytest.approx(1, abs=1e-5)


def test_without_a_model_memory_works_by_keyword_and_fills_in_later(
    project, no_model, models, data
):
    stored = vecmory("remember", "My automobile would not start.")
    vecmory("remember", "Releases are cut on Tuesdays.")
    assert "keyword only" in stored.stderr
    assert [hit["text"] for hit in vecmory_json("recall", "automobile")] == [
        "My automobile would not start."
    ]
    assert vecmory_json("recall", "car trouble") == []
    shutil.copytree(models, data / "models", dirs_exist_ok=True)
    found = vecmory("recall", "car trouble", "-k", "1")
    assert ("automobile" in found.stdout, found.stderr) == (True, "")


def test_running_the_model_leaves_no_telemetry_in_the_home_folder(project, home, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    subprocess.run([*VECMORY, "remember", TEXTS[0]], check=True, capture_output=True)
    assert {path.name for path in home.iterdir()} == {"data", "tmp"}


def test_a_hook_never_downloads(workspace, chat, data):
    store(workspace, "The websocket reconnects with exponential backoff.")
    shutil.rmtree(data / "models")
    said = chat.prompt("How does the websocket reconnect?")
    assert "exponential backoff" in said.to_model
    assert "keyword only" in said.to_person
    assert chat.prompt("And the websocket's timeout?").to_person == ""
    assert not (data / "models").exists()


def test_switching_the_model_embeds_anew_also_under_an_open_process(memory, other_model):
    memory.remember(TEXTS[0])
    before = memory.recall("why did it break?", "cosine")[0].score
    assert "Embedded 1 memory" in vecmory("model", "use", other_model).stdout
    assert own_cosine(memory, TEXTS[0]) == pytest.approx(1, abs=1e-4)
    assert memory.recall("why did it break?", "cosine")[0].score != pytest.approx(before, abs=0.05)


def test_another_project_is_told_and_follows_without_mixing(project, tmp_path, other_model):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    vecmory("remember", TEXTS[0], "--project", elsewhere)
    vecmory("model", "use", other_model)
    assert "model has changed" in vecmory("remember", TEXTS[1], "--project", elsewhere).stderr
    with Memory.open(elsewhere) as memory:
        assert [own_cosine(memory, text) for text in TEXTS[:2]] == pytest.approx([1, 1], abs=1e-4)


@pytest.mark.parametrize("name", ["empty", "broken", "./missing folder"])
def test_a_model_that_cannot_be_used_changes_nothing(project, other_model, name):
    (project / "empty").mkdir()
    shutil.copytree(other_model, project / "broken")
    (project / "broken" / files.ONNX).write_bytes(b"not a model")
    assert len(vecmory("model", "use", name, code=1).stderr.splitlines()) == 1
    assert vecmory("model").stdout.strip() == files.DEFAULT


@needs_extra
@pytest.mark.filterwarnings("ignore")
def test_vectors_agree_with_sentence_transformers(embedder):
    from sentence_transformers import SentenceTransformer

    reference = SentenceTransformer(files.DEFAULT).encode(TEXTS, normalize_embeddings=True)
    assert (embedder.embed(TEXTS) * reference).sum(axis=1).min() > 0.95


@needs_extra
@pytest.mark.filterwarnings("ignore")
def test_the_multilingual_model_crosses_languages_and_objects_in_spanish(memory, chat):
    spanish = memory.remember("Las facturas se envían por correo el día uno.")
    memory.remember("Pull requests need two approvals.")
    memory.remember("The logo is redrawn every year.")
    failure = memory.remember("Guardar las sesiones en memoria las perdía al reiniciar.", "failure")
    vecmory("model", "use", "multilingual")
    assert memory.recall("when are invoices mailed?")[0].id == spanish.id
    chat.prompt("Sigue.")
    assert chat.report("He añadido un botón para exportar las facturas.").to_model == ""
    assert failure.id in chat.report("Ahora las sesiones se guardan en memoria.").to_model


@needs_extra
@pytest.mark.filterwarnings("ignore")
def test_a_model_of_another_dimension_is_exported_faithfully(memory, data, tmp_path):
    from sentence_transformers import SentenceTransformer, models

    reference = SentenceTransformer(files.DEFAULT)
    reference.append(models.Dense(384, 64))
    reference.save(str(tmp_path / "narrow"))
    memory.remember(TEXTS[0])
    vecmory("model", "use", tmp_path / "narrow")
    ours = Model(data).embedder(download=False).embed(TEXTS)
    assert (ours * reference.encode(TEXTS, normalize_embeddings=True)).sum(axis=1).min() > 0.95
    assert own_cosine(memory, TEXTS[0]) == pytest.approx(1, abs=1e-4)
