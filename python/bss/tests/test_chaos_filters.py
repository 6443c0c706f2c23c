# SPDX-License-Identifier: GPL-3.0-or-later
"""The particle filters, against Kalman's filter and against a UPF written in NumPy."""

import numpy as np
import pytest
from chaos_signals import PAIR, db, mix, nmse, orbits
from gnuradio import bss
from gnuradio.bss.bench.areas.chaos import numpy_upf
from scipy.signal import lfilter

FILTERS = ["epf", "upf", "bootstrap"]


def kalman(y, poles, gains, process_noise, noise):
    mean, covariance, means = np.zeros(len(poles)), np.diag(process_noise / (1 - poles**2)), []
    for sample in y:
        mean = poles * mean
        covariance = np.outer(poles, poles) * covariance + process_noise * np.eye(len(poles))
        gain = covariance @ gains / (gains @ covariance @ gains + noise)
        mean = mean + gain * (sample - gains @ mean)
        covariance = covariance - np.outer(gain, gains @ covariance)
        means.append(mean)
    return np.transpose(means)


@pytest.mark.parametrize("method", FILTERS)
@pytest.mark.parametrize("poles", [(0.9, -0.6), (0.95, 0.2, -0.8), (0.9, 0.5, -0.4, -0.9)])
def test_a_linear_system_is_filtered_as_by_kalman(method, poles):
    rng = np.random.default_rng(1)
    sources = np.array([lfilter([1], [1, -p], 0.5 * rng.standard_normal(3000)) for p in poles])
    y, gains, noise = mix(sources, 15, rng)
    maps = [f"poly:0:{pole}" for pole in poles]
    found = bss.separate(
        y, method=method, maps=maps, gains=list(gains), noise=noise, process_noise=0.25
    ).sources
    exact = kalman(y, np.array(poles), gains, 0.25, noise)
    assert -0.1 < db(np.mean((found - sources) ** 2) / np.mean((exact - sources) ** 2)) < 0.5


@pytest.mark.parametrize("snr_db", [10, 20, 30, 40])
def test_epf_and_upf_score_as_a_numpy_upf_does(snr_db):
    rng = np.random.default_rng(snr_db)
    errors = {"numpy": [], "epf": [], "upf": []}
    for sources in orbits(PAIR, 300, 12, rng):
        y, gains, noise = mix(sources, snr_db, rng)
        errors["numpy"].append(nmse(sources, numpy_upf(y, gains, noise, 200, rng)))
        for method in ("epf", "upf"):
            found = bss.separate(y, method=method, maps=PAIR, gains=list(gains), noise=noise)
            errors[method].append(nmse(sources, found.sources))
    for method in ("epf", "upf"):
        assert db(np.mean(errors[method])) == pytest.approx(db(np.mean(errors["numpy"])), abs=1)


@pytest.fixture(scope="module")
def scene():
    rng = np.random.default_rng(3)
    sources = orbits("quadratic,henon", 10_000, 1, rng)[0]
    return sources, *mix(sources, 30, rng)


@pytest.mark.parametrize("method", FILTERS)
def test_estimated_gains_serve_as_well_as_given_ones(scene, method):
    sources, y, gains, noise = scene
    told = bss.separate(
        y + 2, method=method, maps="quadratic,henon", gains=list(gains), noise=noise, offset=2
    )
    blind = bss.separate(y + 2, method=method)
    assert blind.status["maps"] == "quadratic,henon"
    assert db(nmse(sources, told.sources)) < -9
    assert db(nmse(sources, blind.sources) / nmse(sources, told.sources)) < 1.5


def test_the_seed_fixes_the_result_and_the_window_does_not_matter(scene):
    _, y, gains, noise = scene

    def run(**options):
        known = {"maps": "quadratic,henon", "gains": list(gains), "noise": noise}
        return bss.separate(y[:1000], method="upf", **known, **options).sources

    assert np.array_equal(run(seed=5), run(seed=5, window=256))
    assert not np.array_equal(run(seed=5), run(seed=6))


@pytest.mark.parametrize("method", FILTERS)
def test_wild_samples_are_survived(scene, method):
    sources, y, gains, noise = scene
    y = y[:3000].copy()
    y[500:600], y[700:800], y[900:1000] = np.nan, 1e14, -1e14
    known = {"maps": "quadratic,henon", "gains": list(gains), "noise": noise}
    for seed in range(12):
        found = bss.separate(y, method=method, seed=seed, **known).sources
        assert np.isfinite(found).all()
        assert db(nmse(sources[:, 1100:3000], found[:, 1100:])) < -8


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"gains": [1]}, "gains has 1 values, but maps names 2"),
        ({"gains": "1,x"}, "finite numbers"),
        ({"gains": [1, 0]}, "a gain of 0"),
        ({"offset": 1}, "offset goes with gains"),
        ({"particles": 0}, "particles"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(ValueError, match=words):
        bss.separate(np.ones(100), method="upf", maps=PAIR, **options)
