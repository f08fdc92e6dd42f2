import os
import socket

import pytest


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch, tmp_path):
    """No SDK may find the user's cloud credentials, or ask any host but 127.0.0.1 for anything."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CREDENTIAL_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "absent.json"))
    resolve, strays = socket.getaddrinfo, []

    def guarded(host, *more, **named):
        if host != "127.0.0.1":
            strays.append(host)
            raise OSError("Tests stay on loopback.")
        return resolve(host, *more, **named)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert strays == []


@pytest.fixture(params=["anthropic", "openai"])
def provider(request):
    return request.param


@pytest.fixture(params=["anthropic", "openai", "responses"])
def api(request):
    return request.param
