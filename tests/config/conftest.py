import pytest

from pipeline.config.loader import load_config
from pipeline.util.errors import ConfigError


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Load text or bytes as the file c.yaml, with any overrides."""
    monkeypatch.chdir(tmp_path)

    def load(content, *overrides):
        (tmp_path / "c.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config("c.yaml", overrides=overrides)

    return load


@pytest.fixture
def refusal(load):
    """The message with which a config is refused."""

    def refusal(content, *overrides):
        with pytest.raises(ConfigError) as caught:
            load(content, *overrides)
        return str(caught.value)

    return refusal
