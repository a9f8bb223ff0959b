import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import close_session, constants
from transformers import BertModel, BertTokenizer

from pipeline.core.errors import PassingError, UserError
from pipeline.features.pretrained.hub import Pretrained, locate
from pipeline.features.pretrained.params import EncoderParams, current_revision
from tests.test_models import BERT

NAME, COMMIT = "someone/tiny", "a" * 40
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "dogs", "chase", "cats"]


@pytest.fixture
def cached(tmp_path, monkeypatch):
    """An encoder in the hub's cache, behind a proxy that refuses every connection."""
    folder = tmp_path / "models--someone--tiny/snapshots" / COMMIT
    BertModel(BERT).save_pretrained(folder)
    BertTokenizer({piece: n for n, piece in enumerate(PIECES)}).save_pretrained(folder)
    (refs := folder.parent.with_name("refs")).mkdir()
    (refs / "main").write_text(COMMIT)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{closed.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        close_session()
        yield folder
        close_session()


@pytest.mark.parametrize("revision", [None, COMMIT])
def test_a_cached_encoder_loads_behind_a_dead_proxy_with_no_retry(cached, revision, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: pytest.fail("it waited to retry"))
    assert current_revision(NAME, revision) is None
    found = locate(EncoderParams(name=NAME, revision=revision))
    assert found.describe() == {"name": NAME, "revision": COMMIT}
    assert found.tokenizer()("cats")["input_ids"] == [2, 7, 3]
    assert found.encoder().config.hidden_size == BERT.hidden_size


def test_a_download_that_is_not_finished_may_be_tried_again(cached):
    (cached / "model.safetensors").unlink()
    with pytest.raises(PassingError, match="Cannot reach"):
        locate(EncoderParams(name=NAME)).encoder()


def test_a_folder_without_tokenizer_files_is_refused_for_good(tmp_path):
    BertModel(BERT).save_pretrained(tmp_path)
    with pytest.raises(UserError, match="no tokenizer files") as raised:
        locate(EncoderParams(path=str(tmp_path))).tokenizer()
    assert not isinstance(raised.value, PassingError)


@contextmanager
def hub_of(handler, cache, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr("time.sleep", lambda _: None)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        template = (
            f"http://127.0.0.1:{hub.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        )
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        try:
            yield
        finally:
            hub.shutdown()


@pytest.mark.parametrize(("status", "passing"), [(401, False), (404, False), (503, True)])
def test_only_a_busy_hub_is_worth_another_try(tmp_path, monkeypatch, status, passing):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(status)

    with hub_of(Hub, tmp_path, monkeypatch), pytest.raises(UserError) as raised:
        locate(EncoderParams(name=NAME))
    assert isinstance(raised.value, PassingError) == passing


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_hub(tmp_path, monkeypatch):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for header in {"X-Repo-Commit": COMMIT, "ETag": '"e"', "Content-Length": 2}.items():
                self.send_header(*header)
            self.end_headers()

    (in_the_way := tmp_path / "file").touch()  # which stops root too, as no mode would
    with hub_of(Hub, in_the_way / "hub", monkeypatch):
        for load in (lambda: locate(EncoderParams(name=NAME)), Pretrained(NAME, COMMIT).encoder):
            with pytest.raises(UserError, match=f"Cannot write .* {in_the_way}/hub .* HF_HOME"):
                load()
