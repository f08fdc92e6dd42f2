"""Where each provider sends a call, and which credentials go with it."""

import json

import pytest

from agent.errors import AutoresearchError, InputError
from agent.models import from_callable, open_model, providers
from agent.models.base import Cancelled, ModelOptions
from tests.support.model_calls import KEY, REQUEST, Caller
from tests.support.model_server import ModelServer, Status

HOSTED = ["anthropic", "azure", "bedrock", "gemini", "ollama", "openai", "openrouter", "vertex"]
CREDENTIALS = [
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID"),
    *("OPENAI_PROJECT_ID", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"),
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "GEMINI_API_KEY"),
    *("OPENROUTER_API_KEY", "OLLAMA_API_KEY"),
]


@pytest.fixture
def export(monkeypatch):
    def export(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    export(AWS_REGION="eu-west-1", CLOUD_ML_REGION="global", ANTHROPIC_VERTEX_PROJECT_ID="project")
    return export


@pytest.fixture
def every_credential(export):
    headers = "authorization: Bearer private\nX-Gateway: private\napi-key: private\nx-api-key: private"
    export(OPENAI_CUSTOM_HEADERS=headers, ANTHROPIC_CUSTOM_HEADERS=headers)
    export(**dict.fromkeys(CREDENTIALS, "private"))


@pytest.mark.usefixtures("every_credential")
@pytest.mark.parametrize("key", ["", "for-this-server"])
@pytest.mark.parametrize("kind", [*HOSTED, "responses"])
def test_only_our_own_key_goes_to_a_base_url(kind, key, export):
    export(AUTORESEARCH_API_KEY=key)
    with ModelServer(["ok"]) as server:
        assert Caller(kind, server).ask().text == "ok"
    assert "private" not in json.dumps([server.headers, server.requests, server.paths])
    assert server.headers[0]["authorization"] == f"Bearer {key or 'none'}"


@pytest.mark.usefixtures("every_credential")
@pytest.mark.parametrize(
    ("kind", "variable", "path"),
    [
        ("gemini", "GEMINI_API_KEY", "/chat/completions"),
        ("openrouter", "OPENROUTER_API_KEY", "/chat/completions"),
        ("ollama", "OLLAMA_API_KEY", "/v1/chat/completions"),
        ("azure", "AZURE_OPENAI_AD_TOKEN", "/openai/v1/responses"),
    ],
)
def test_a_named_provider_gets_its_own_key_and_nothing_of_openais(kind, variable, path, export, monkeypatch):
    with ModelServer(["ok"]) as server:
        monkeypatch.setattr(providers.find(kind), "default_url", server.url(kind))
        export(
            **{variable: "its-own"}, AUTORESEARCH_API_KEY="private", AZURE_OPENAI_ENDPOINT=server.url(kind)
        )
        assert Caller(kind, server, base_url=None).ask().text == "ok"
    assert "private" not in json.dumps(server.headers)
    assert (server.paths, server.headers[0]["authorization"]) == ([path], "Bearer its-own")


def test_openai_itself_gets_the_responses_api_and_the_organisation(export, monkeypatch):
    export(OPENAI_API_KEY="its-own", OPENAI_ORG_ID="org-1")
    with ModelServer(["ok"]) as server:
        monkeypatch.setattr(providers.find("openai"), "default_url", server.url("openai"))
        Caller("openai", server, base_url=None).ask()
    assert (server.paths, server.requests[0]["store"]) == (["/v1/responses"], False)
    assert server.headers[0]["openai-organization"] == "org-1"


def test_a_model_that_a_proxy_serves_only_through_responses_is_reached():
    with ModelServer([Status(404, "This model is only supported in v1/responses."), "ok", "ok"]) as server:
        caller = Caller("openai", server)
        assert [caller.ask().text, caller.ask().text] == ["ok", "ok"]
    assert server.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]


def test_azure_with_a_version_calls_the_deployment(export):
    with ModelServer(["ok"]) as server:
        export(AZURE_OPENAI_ENDPOINT=server.url("azure") + "/", AZURE_OPENAI_API_KEY="its-own")
        export(OPENAI_API_VERSION="2024-10-21", OPENAI_API_KEY="private")
        Caller("azure", server, base_url=None).ask()
    assert server.paths == ["/openai/deployments/scripted/chat/completions?api-version=2024-10-21"]
    assert server.headers[0]["api-key"] == "its-own" and "private" not in json.dumps(server.headers)


def test_bedrock_signs_with_the_users_aws_credentials(export):
    with ModelServer(["ok"]) as server:
        export(AWS_ACCESS_KEY_ID="DUMMY", AWS_SECRET_ACCESS_KEY="dummy", AWS_REGION="eu-west-3")
        export(ANTHROPIC_BEDROCK_BASE_URL=server.url("bedrock"))
        assert Caller("bedrock", server, base_url=None).ask().text == "ok"
    assert server.paths == ["/model/scripted/invoke-with-response-stream"]
    assert server.headers[0]["authorization"].startswith("AWS4-HMAC-SHA256 Credential=DUMMY/")


@pytest.mark.parametrize(("kind", "remedy"), [("bedrock", "Sign in to AWS"), ("vertex", "gcloud auth")])
def test_a_cloud_without_credentials_says_how_to_sign_in(kind, remedy, export):
    with ModelServer([]) as server:
        export(**{f"ANTHROPIC_{kind.upper()}_BASE_URL": server.url(kind)})
        with pytest.raises(AutoresearchError, match=remedy):
            Caller(kind, server, base_url=None).ask()
    assert server.requests == []


@pytest.mark.parametrize(
    ("host", "address"),
    [
        ("", "http://127.0.0.1:11434/v1"),
        ("box", "http://box:11434/v1"),
        ("box:99", "http://box:99/v1"),
        ("https://box/", "https://box/v1"),
        ("https://box/v1", "https://box/v1"),
    ],
)
def test_ollama_host_may_be_written_as_ollama_reads_it(host, address, export):
    export(OLLAMA_HOST=host)
    assert open_model("ollama/m", ModelOptions()).provider.address() == address  # nothing is sent


def test_a_function_gets_plain_messages_and_its_tokens_are_estimated():
    reply = from_callable(json.dumps, ModelOptions()).complete(REQUEST, KEY)
    system, user = json.loads(reply.text)
    assert (system["role"], user) == ("system", {"role": "user", "content": "分数 is 0.5"})
    assert (reply.usage.estimated, reply.usage.cost_usd) == (True, None)


@pytest.mark.parametrize(
    ("function", "options", "error", "said"),
    [
        (lambda _: None, ModelOptions(), InputError, "not NoneType"),
        (lambda _: 1 / 0, ModelOptions(), AutoresearchError, "raised ZeroDivisionError"),
        (str, ModelOptions(deadline=0), Cancelled, "cancelled"),
    ],
)
def test_a_function_that_gives_no_text_is_named(function, options, error, said):
    with pytest.raises(error, match=said):
        from_callable(function, options).complete(REQUEST, KEY)
