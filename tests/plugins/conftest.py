import pytest

from pipeline.config.loading import load_config


@pytest.fixture
def load_with(tmp_path):
    """Write files into a new folder, and load a config there that plays `toy` from toy.py."""

    def load_with(files, keys="game: toy", plugins="[toy.py]"):
        folder = tmp_path / f"project {len(list(tmp_path.iterdir()))}"
        config = f"plugins: {plugins}\nexperiments:\n  e: {{{keys}}}\n"
        for name, content in {**files, "c.yaml": config}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(folder / "c.yaml")

    return load_with
