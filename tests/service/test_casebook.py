"""Each example runs through the client, draws its pictures, and finds what its page says."""

import runpy
from pathlib import Path

import pytest

from scripts.casebook import EXAMPLES, pictures_of

CLAIMS = {
    "weather": lambda same_day, overfitted, restricted, **_: (
        same_day.permutation_test.p_value < 0.01
        and overfitted.r_squared > 0.99 > restricted.r_squared
        and overfitted.cross_validation.r_squared < restricted.cross_validation.r_squared
    ),
    "gait": lambda pairs, **_: 0.7 < pairs.correlations[0] < 0.99 and pairs.permutation_test.p_value < 0.01,
    "growth": lambda timing, speed, **_: timing > 0.3 and speed.curves.to_numpy().min() > 0,
    "nondurables": lambda velocity, **_: ((velocity[1:] > 0) != (velocity[:-1] > 0)).sum() >= 4,
    "handwriting": lambda equation, **_: min(equation.r_squared.dimensions.values()) > 0.7,
    "lip": lambda equation, **_: equation.r_squared > 0.7,
    "mortality": lambda explained, forecast, **_: (
        explained > 0.9 and -7 < forecast.predictions(50)[-1] < -5.5
    ),
    "surface": lambda error, **_: error < 0.1,
    "counts": lambda peak, agreement, **_: 17 <= peak <= 19 and agreement > 0.7,
    "bones": lambda rule, **_: rule.cross_validation.error < 0.15,
    "reaction_times": lambda agreement, **_: agreement > 0.7,
    "items": lambda fit, unfair, **_: unfair == fit["items"][9],
    "muscle": lambda latency, **_: abs(latency - 80) <= 5,
    "cycle": lambda error, **_: error < 0.05,
    "daily_profiles": lambda odd, typical, **_: "day 32" in odd.outliers and len(typical.groups.levels) == 2,
}


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.stem)
def test_example(script, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FDA_URL", str(client.base_url))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert CLAIMS[script.stem](**runpy.run_path(str(script)))
    for name in pictures_of(script):
        assert Path(name).read_bytes().startswith(b"\x89PNG")
        assert (script.parents[1] / "docs" / "casebook" / name).exists(), "run `make casebook`"
