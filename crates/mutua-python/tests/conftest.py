import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def data() -> Path:
    return ROOT / "docs" / "data"


@pytest.fixture(scope="session")
def command() -> Callable[..., Any]:
    """Runs the `mutua` command in a process of its own, and gives its JSON."""

    def run(*arguments: object) -> Any:
        line = [sys.executable, "-m", "mutua", *map(str, arguments), "--json"]
        return json.loads(subprocess.run(line, capture_output=True, check=True).stdout)

    return run
