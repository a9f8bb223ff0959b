"""Credentials, certificates and privileges, by a proxy before a real OpenSearch."""

import base64
import json
import random
import re

import pytest
import requests

from pipeline.core.errors import UserError
from pipeline.features.retrieval.server.connection import Connection
from tests.servers.certificates import like_elasticsearchs
from tests.servers.gateway import gateway
from tests.servers.search_support import (
    SAMPLE,
    assert_same_hits,
    engine,
    failure,
    passages,
)
from tests.support import ROOT


def test_passwords_keys_and_authorities(server, sample, tmp_path, elastic):
    authority, fingerprint, certificate = like_elasticsearchs(tmp_path / "ours")
    other, other_fingerprint, _ = like_elasticsearchs(tmp_path / "other")
    accepted = (f"Basic {base64.b64encode('ada:sésame:1'.encode()).decode()}", "ApiKey aWQ6a2V5")

    def guard(request):
        return None if request.headers["authorization"] in accepted else (401, failure(401))

    with gateway(server.url, guard, certificate=certificate, elastic=elastic) as url:
        for wrong in ({}, {"CA_FILE": other}, {"CA_FINGERPRINT": other_fingerprint}):
            with pytest.raises(UserError, match="No TLS connection"):
                engine(url, API_KEY="aWQ6a2V5", **wrong)
        assert engine(url, API_KEY="aWQ6a2V5", CA_FILE=authority).facts["version"]
        pinned = engine(url, API_KEY="id:key", CA_FINGERPRINT=fingerprint)
        assert pinned(passages(["x", "pinned"]), passages(["pinned"]), 1).documents == [[1]]
        sample.set("retrieval.engine", "server")
        settings = {"URL": url, "CA_FILE": authority, "USER": "ada", "PASSWORD": "sésame"}
        names = {f"PAIRFLOW_SEARCH_{name}": value for name, value in settings.items()}
        command = ("python", "-m", "pipeline", f"three_class@{SAMPLE}_3")
        said = sample.call(*command, env=names, code=1).stderr
        assert "refused the credentials (HTTP 401): some_exception: planted" in said
        assert "sésame" not in said
        assert not list(sample.root.glob(f"*/**/*{SAMPLE}_3*"))
        inline = {"PAIRFLOW_SEARCH_URL": url.replace("//", "//ada:s%C3%A9same%3A1@")}
        for right in (
            names | {"PAIRFLOW_SEARCH_PASSWORD": "sésame:1"},
            inline | {"PAIRFLOW_SEARCH_CA_FILE": authority},
        ):
            sample.call(*command, env=right)
            assert "same" not in (sample / f"receipts/three_class@{SAMPLE}_3.json").read_text()


PRIVILEGES = {  # by Elasticsearch's reference, for each call
    r"PUT /pairflow-\w+$": "create_index",
    r"(PUT|POST) /pairflow-\w+/_bulk": "create_doc",
    r"POST /pairflow-\w+/_(count|msearch)": "read",
    r"GET /pairflow-\w+/_mapping": "view_index_metadata",
    r"POST /pairflow-\w+/_refresh": "maintenance",
    r"GET /pairflow-\w+/_stats": "monitor",
}


def test_the_documented_privileges_are_enough_and_a_missing_one_is_named(server):
    role = re.search(r"```json\n(.*?)```", (ROOT / "docs/retrieval.md").read_text(), re.DOTALL)[1]
    documented = json.loads(role)["indices"][0]["privileges"]

    def guard(request):
        call = f"{request.command} {request.path}"
        need = next((name for form, name in PRIVILEGES.items() if re.match(form, call)), "cluster")
        error = {"type": "security_exception", "reason": f"this action is granted by [{need}]"}
        return None if need in granted else (403, {"error": {"root_cause": [error]}})

    with gateway(server.url, guard, elastic=True) as url:
        granted = documented
        assert engine(url).facts["distribution"] == engine(url).facts["client"] == "elasticsearch"
        assert_same_hits(url, passages(["granted", "all granted"]), passages(["granted"]))
        for missing in documented:
            granted = set(documented) - {missing}
            with pytest.raises(UserError, match=rf"HTTP 403\): .* granted by \[{missing}\]"):
                engine(url)(passages([f"without {missing}"]), passages(["without"]), 1)


def test_serverless_and_version_8_rules_give_the_same_hits(server):
    """Serverless picks its own shards and hides them. Version 8 refuses version 9's dialect."""

    def strict(request):
        if "compatible-with=9" in str(request.headers):
            return 400, failure(400)
        if re.search("_stats|_cluster", request.path):
            return 410, failure(410)
        if request.command == "PUT" and "_bulk" not in request.path:
            definition = json.loads(request.body)
            if refused := definition["settings"].keys() - {"analysis"}:
                why = f"{sorted(refused)} are not available when running in serverless mode"
                return 400, {"error": {"type": "illegal_argument_exception", "reason": why}}
            request.body = json.dumps(definition | {"settings": {"number_of_shards": 3}})
            made.append(request.path)
        return None

    draw, made = random.Random(3), []
    words = [f"w{number}" for number in range(60)]
    texts = passages(" ".join(draw.choices(words, k=draw.randint(1, 40))) for _ in range(500))
    with gateway(server.url, strict, elastic=True) as url:
        assert_same_hits(url, texts, texts[:20])
    assert requests.get(f"{server.url}{made[0]}/_count").json()["_shards"]["total"] == 3


def test_a_cloud_id_names_its_deployment_and_bad_settings_are_explained(tmp_path):
    """Nothing here connects."""
    cloud = "desk:" + base64.b64encode(b"cloud.invalid:9243$search$kibana").decode()

    def connect(**settings):
        return Connection({f"PAIRFLOW_SEARCH_{name}": text for name, text in settings.items()})

    assert connect(CLOUD_ID=cloud, API_KEY="a2V5").address == "https://search.cloud.invalid:9243"
    (tmp_path / "notes").write_text("no certificate")
    url = "https://127.0.0.1:9"
    for settings, message in [
        ({"CLOUD_ID": "desk"}, "is no cloud id"),
        ({"CLOUD_ID": cloud, "URL": url}, "not both"),
        ({"URL": url, "CA_FINGERPRINT": "AB:CD"}, "64 hexadecimal"),
        ({"URL": "http://127.0.0.1:9", "CA_FINGERPRINT": "ab" * 32}, "https://"),
        ({"URL": url, "CA_FILE": str(tmp_path / "notes")}, "no PEM certificate"),
        ({"URL": url, "CA_FILE": str(tmp_path / "none")}, "cannot be read"),
    ]:
        with pytest.raises(UserError, match=message):
            connect(**settings)
