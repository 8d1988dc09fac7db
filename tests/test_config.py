from pathlib import Path

import numpy as np
import pytest

from fastfruit import Config, InputError, Pipeline


def test_keywords_override_the_file_which_overrides_the_defaults(tmp_path):
    (tmp_path / "s.toml").write_text("min_score = 0.7\nthreads = 3\n", encoding="utf-8-sig", newline="\r\n")
    config = Config.load(tmp_path / "s.toml").replace(threads=np.int64(1), method=None, model=Path("mine"))
    assert config == Config(min_score=0.7, threads=1, model="mine")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"treads": 2}, "treads"),
        ({"threads": 0}, "threads"),
        ({"min_score": float("nan")}, "min_score"),
        ({"min_score": 50}, "min_score"),
        ({"method": "magic"}, "fused, rough-edge"),
        ({"model": "nowhere"}, "not a model folder"),
        ({"precision": "fp8"}, "precision"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        Pipeline(**settings)
