"""The Python examples of the READMEs and the manual run, and print what they show."""

import doctest
import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize("page", ["README.md", "crates/mutua-python/README.md", "docs/python.md"])
def test_examples(page: str, data: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    shutil.copytree(data, tmp_path / "docs" / "data")
    monkeypatch.chdir(tmp_path)
    text, names = (ROOT / page).read_text(encoding="utf-8"), {"__name__": "example"}
    blocks = re.findall(r"^```(python|pycon)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    if not blocks:
        pytest.skip("it has no Python")
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for language, block in blocks:
        if language == "python":
            exec(block, names)
        else:
            example = doctest.DocTestParser().get_doctest(block, names, page, None, 0)
            assert runner.run(example, clear_globs=False).failed == 0
            names = example.globs
