"""tools/dev fuzz runs outside CI, so a change of a parser could outdate its fuzzer unseen."""

import subprocess

import pytest
from fuzz.seeds import SEEDS

from support.paths import program


@pytest.mark.parametrize("parser", SEEDS)
def test_a_fuzzer_finds_nothing_wrong_with_its_seeds(parser):
    for seed in [b"", *SEEDS[parser]()]:
        result = subprocess.run(
            [program(f"{parser}_fuzzer")], input=seed, capture_output=True, check=False
        )
        assert (result.returncode, result.stderr) == (0, b""), seed[:200]
