# SPDX-License-Identifier: GPL-3.0-or-later
"""The scenes here are built in NumPy, apart from the product's own."""

import json
import subprocess

import numpy as np
import pmt
import pytest
import radio_scenes as rs
from gnuradio import bss
from gnuradio.bss.sparse_scenes import PAPER_CHIRPS, PAPER_MATRIX, distinct_columns
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from running import run_block
from scipy.ndimage import gaussian_filter1d

RATE = 4096
TONES = np.linspace(-0.45, 0.45, 32)


def bpsk(rng, samples, period, square=False):
    t = np.arange(samples) / period + 6 + rng.random()
    symbols, index = rng.choice([-1, 1], int(t[-1]) + 8), t.astype(int)
    if square:
        return symbols[index]

    def pulse(u):
        above = np.sin(0.65 * np.pi * u) + 1.4 * u * np.cos(1.35 * np.pi * u)
        return above / (np.pi * u * (1 - (1.4 * u) ** 2))

    return sum(symbols[index + k] * pulse(t - index - k) for k in range(-5, 7))


def heard(rng, matrix, sources, snr_db):
    x = np.asarray(matrix) @ sources
    noise = rng.normal(size=(*x.shape, 2)) @ ([1, 1j] if np.iscomplexobj(x) else [1, 1])
    return x + noise * np.sqrt(np.mean(abs(x) ** 2) / 2) * 10 ** (-snr_db / 20)


def chirps(rng, samples=RATE, period=None):
    t = np.arange(samples) % (period or samples) / RATE
    amplitude, rate, start = np.array(PAPER_CHIRPS, float).T[..., None]
    rate, start = rate + rng.uniform(-5, 5, (6, 1)), start + rng.uniform(-5, 5, (6, 1))
    return amplitude * np.exp(2j * np.pi * (start * t + rate * t**2 / 2 + rng.random((6, 1))))


def frequencies(rng, count, samples, dwell=1024, tones=TONES):
    hops = (np.arange(samples) + rng.integers(dwell, size=(count, 1))) // dwell
    return np.take_along_axis(rng.choice(tones, (count, hops.max() + 1)), hops, 1)


def hopping(rng, tuning, period=128, square=False):
    data = [bpsk(rng, tuning.shape[1], period, square) for _ in tuning]
    return data * np.exp(2j * np.pi * (tuning.cumsum(axis=1) + rng.random((len(tuning), 1))))


def hopper_scene(seed, antennas, count=6, samples=32768):
    rng = np.random.default_rng(seed)
    sources = hopping(rng, frequencies(rng, count, samples))
    return heard(rng, distinct_columns(rng, antennas, count), sources, 30), sources


def chirp_scene(seed, samples=RATE, period=None):
    rng = np.random.default_rng(seed)
    sources = chirps(rng, samples, period)
    return heard(rng, PAPER_MATRIX, sources, 20), sources


SCENES = {
    "frft": chirp_scene(1, 20_000, 5000),
    "hop": hopper_scene(1, 3, 4, 45_000),
}


def mean_db(values):
    return 10 * np.log10(np.mean(10 ** (np.array(values) / 10)))


@pytest.mark.parametrize(("snr_db", "bound"), [(10, -27), (20, -38), (30, -46)])
def test_the_papers_matrix_is_found_with_no_count_given(snr_db, bound):
    rng = np.random.default_rng(snr_db)
    found = [
        bss.separate(heard(rng, PAPER_MATRIX, chirps(rng), snr_db), method="frft")
        for _ in range(50)
    ]
    assert {len(result.sources) for result in found} == {6}
    assert mean_db([bss.score_mixing(r.mixing, PAPER_MATRIX).nmse_db for r in found]) < bound


def test_at_0_db_five_chirps_are_found_and_no_false_one():
    rng = np.random.default_rng(0)
    for _ in range(40):
        sources = chirps(rng)
        outputs = bss.separate(heard(rng, PAPER_MATRIX, sources, 0), method="frft").sources
        quality = rs.sinr_db(sources, outputs)
        assert quality[1:].min() > 12
        assert len(outputs) == 5 + (quality[0] > 0)


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize(
    ("data", "bound"), [(None, 40), ({"square": False}, 22), ({"square": True}, 25)]
)
def test_chirps_are_recovered(data, bound, real):
    rng = np.random.default_rng(2)
    quality = []
    for _ in range(6):
        sources = chirps(rng) * ([bpsk(rng, RATE, 256, **data) for _ in range(6)] if data else 1)
        sources = sources.real if real else sources
        offsets = np.array([[30], [-7]])  # a receiver's DC is no source
        result = bss.separate(heard(rng, PAPER_MATRIX, sources, 20) + offsets, method="frft")
        assert len(result.sources) == 6
        assert np.iscomplexobj(result.sources) != real
        quality.append(np.maximum(rs.sinr_db(sources, result.sources), 0))
    assert np.mean(quality) > bound


@pytest.mark.parametrize("antennas", [1, 2, 5])
def test_rates_starts_and_a_complex_matrix_are_reported(antennas):
    rng = np.random.default_rng(antennas)
    rates, starts = np.array([9e-5, -2e-4, 3e-5, -1e-5]), np.array([-0.3, 0.4, 0.1, -0.05])
    n = np.arange(3001)
    sources = np.exp(2j * np.pi * (starts[:, None] * n + rates[:, None] * n**2 / 2))
    matrix = np.exp(2j * np.pi * rng.random((antennas, 4)))
    x = heard(rng, matrix, sources, 15)
    result = bss.separate(x + 3, method="frft", sample_rate=1e3)  # a DC offset is no source
    order = bss.score(result.sources, sources, max_lag=0).order
    assert len(result.sources) == 4
    assert_allclose(result.status["chirp_rates"][order], rates, atol=2e-8)
    assert_allclose(result.status["start_frequencies_hz"][order], 1e3 * starts, atol=0.05)
    assert_allclose(result.mixing @ result.sources, matrix @ sources, atol=0.25)


@pytest.mark.parametrize("period", [None, 4096, 5000])
def test_chirps_keep_their_outputs_and_have_no_seams(period):
    x, sources = chirp_scene(3, 70_000, period)
    outputs = bss.separate(x, method="frft").sources
    match = bss.score(outputs, sources, max_lag=0)
    assert len(outputs) == 6
    assert match.sinr_db.mean() > 35
    error = outputs[match.order] / match.gains[:, None] - sources
    for seam in range(16384, 70_000, 16384):
        assert np.median(abs(error[1:, seam - 100 : seam + 100]), axis=1).max() < 0.2


def test_a_pulse_is_tagged_where_it_lies_and_keeps_its_output():
    rng = np.random.default_rng(4)
    sources = np.zeros((2, 60_000), complex)
    pulse = np.exp(2j * np.pi * (-0.2 + 2e-4 * np.arange(1500) / 2) * np.arange(1500))
    for source, start in ((0, 3000), (1, 20_000), (0, 40_000), (1, 55_000)):
        sources[source, start : start + 1500] = pulse
    result = bss.separate(heard(rng, [[1, 0.5j], [0.4, 1]], sources, 10), method="frft")
    seen = sorted((e["sample"], e["length"], e["output"]) for e in result.events)
    assert_allclose(
        seen, [(3000, 1500, 0), (20_000, 1500, 1), (40_000, 1500, 0), (55_000, 1500, 1)], atol=0.5
    )


@pytest.mark.parametrize(("antennas", "bound"), [(2, 14), (4, 32), (8, 35)])
def test_six_hoppers_are_counted_and_recovered(antennas, bound):
    quality = []
    for seed in range(6):
        x, sources = hopper_scene(seed, antennas)
        outputs = bss.separate(x, method="hop").sources
        assert len(outputs) == 6
        quality.append(rs.sinr_db(sources, outputs))
    assert np.mean(quality) > bound


@pytest.mark.parametrize("snr_db", [0, 10, 20, 30])
def test_the_papers_three_hoppers_beat_fastica(snr_db):
    rng = np.random.default_rng(snr_db)
    leads = []
    for _ in range(8):
        tuning = frequencies(rng, 3, 20_000, 400, 0.01 * np.arange(1, 33))
        sources = hopping(rng, tuning, 200, square=True)
        x = heard(rng, rng.normal(size=(3, 3, 2)) @ [1, 1j], sources, snr_db)
        ours, theirs = (
            bss.score(result.sources, sources, max_lag=0).correlation.mean()
            for result in (bss.separate(x, method="hop"), bss.separate(x, 3, "fastica"))
        )
        leads.append(ours - theirs)
    assert np.mean(leads) > (0.05 if snr_db < 15 else 0)


def test_each_hop_is_reported():
    rng = np.random.default_rng(5)
    tuning = frequencies(rng, 5, 80_000)
    sources = hopping(rng, tuning)
    result = bss.separate(heard(rng, distinct_columns(rng, 3, 5), sources, 25), method="hop")
    for truth, output in zip(tuning, bss.score(result.sources, sources).order, strict=True):
        starts = np.flatnonzero(np.diff(truth, prepend=1))
        hops = [event for event in result.events if event["output"] == output]
        assert len(hops) == pytest.approx(len(starts), abs=2)
        right = [
            abs(starts - hop["sample"]).min() < 128
            and abs(hop["frequency"] - truth[hop["sample"] + hop["length"] // 2]) < 0.002
            for hop in hops
        ]
        assert np.mean(right) > 0.9


def test_a_hopper_that_starts_late_or_drifts_keeps_one_output():
    rng = np.random.default_rng(6)
    samples = 200_000
    sources = hopping(rng, frequencies(rng, 3, samples))
    sources[2, :100_000] = sources[1, 60_000:140_000] = 0
    matrix = distinct_columns(rng, 2, 3)
    x = heard(rng, matrix, sources, 25)
    x[1] *= np.exp(1e-6j * np.arange(samples))
    outputs = bss.separate(x, method="hop").sources
    assert len(outputs) == 3
    assert rs.sinr_db(sources, outputs).min() > 15


def test_three_voices_on_two_microphones():
    rng = np.random.default_rng(7)
    n = np.arange(64_000)

    def wander(width):
        slow = gaussian_filter1d(rng.normal(size=401), width)
        return np.interp(n / 160, np.arange(401), slow / slow.std())

    def voice(pitch_hz):
        phase = 2 * np.pi * np.cumsum(pitch_hz * (1 + 0.12 * wander(8))) / 16_000
        return np.maximum(wander(5) + 0.3, 0) * sum(np.cos(k * phase) / k for k in range(1, 20))

    sources = np.array([voice(110), voice(160), voice(210)])
    matrix = [np.cos([0.1, 0.8, 1.5]), np.sin([0.1, 0.8, 1.5])]
    result = bss.separate(heard(rng, matrix, sources, 35), method="hop")
    assert result.sources.shape == sources.shape
    assert rs.sinr_db(sources, result.sources).mean() > 11


@pytest.mark.parametrize("method", SCENES)
@pytest.mark.parametrize("band", [1, 0.3, 0])
@pytest.mark.parametrize("real", [False, True])
def test_noise_alone_gives_no_source_and_says_so(method, band, real):
    white = np.random.default_rng(8).normal(size=(2, 50_000, 2)) @ [1, 1j]
    x = np.fft.ifft(white * (abs(np.fft.fftfreq(50_000)) < band / 2))
    result = bss.separate(x.real if real else x, method=method)
    assert result.sources.shape == (0, 50_000)
    assert "stand out from the noise" in result.status["warning"]


@pytest.mark.parametrize("method", SCENES)
def test_spare_outputs_are_silent_and_said_to_be(method):
    x, sources = SCENES[method]
    result = bss.separate(x, 8, method)
    assert not result.sources[len(sources) :].any()
    assert f"found {len(sources)} of 8" in result.status["warning"]


@pytest.mark.parametrize("method", SCENES)
@settings(max_examples=5)
@given(exponent=st.integers(-12, 12))
def test_the_scale_does_not_matter(method, exponent):
    x, sources = SCENES[method]
    scaled = bss.separate(x * 10.0**exponent, method=method).sources
    assert_allclose(
        rs.sinr_db(sources, scaled),
        rs.sinr_db(sources, bss.separate(x, method=method).sources),
        atol=1,
    )


@pytest.mark.parametrize(("method", "name"), [("frft", "chirp"), ("hop", "hop")])
@settings(max_examples=3)
@given(chunk=st.integers(50, 50_000))
def test_the_block_gives_the_same_however_the_stream_is_cut(method, name, chunk):
    x, sources = SCENES[method]
    block = getattr(bss, f"{name}_separator_cc")(len(x), len(sources))
    outputs, tags, _ = run_block(block, x, most_items=chunk)
    whole = bss.separate(x, len(sources), method)
    assert_array_equal(outputs, whole.sources)
    assert_allclose(pmt.to_python(block.status())["mixing"], whole.mixing)
    for output, found in enumerate(tags):
        assert found == sorted((e["sample"], name) for e in whole.events if e["output"] == output)


@pytest.mark.parametrize("method", SCENES)
def test_the_instruction_set_does_not_matter(method, with_narrower_vectors):
    x, sources = SCENES[method]
    narrow = rs.sinr_db(sources, with_narrower_vectors(bss.separate, x, method=method).sources)
    assert_allclose(narrow, rs.sinr_db(sources, bss.separate(x, method=method).sources), atol=1)


@pytest.mark.parametrize("method", SCENES)
def test_auto_hands_over(method):
    x, sources = SCENES[method]
    result = bss.separate(x)
    assert len(result.sources) == len(sources)
    assert rs.sinr_db(sources, result.sources).mean() > 20
    assert np.all(result.status["sinr_db"] > 10)


@pytest.mark.parametrize("seed", range(4))
def test_auto_notices_fast_sweeps_that_fill_one_band(seed):
    rng = np.random.default_rng(seed)
    chirps = [
        {
            "waveform": "chirp",
            "period": period,
            "chirp_rate": width / period,
            "frequency": -width / 2,
        }
        for period, width in zip(
            rng.integers(800, 1300, 5).tolist(),
            rng.uniform(0.3, 0.7, 5) * [1, -1, 1, -1, 1],
            strict=True,
        )
    ]
    scene = bss.simulate(chirps, 3, 16384, matrix=distinct_columns(rng, 3, 5), snr_db=25, seed=seed)
    result = bss.separate(scene.mixture)
    assert len(result.sources) == 5
    assert rs.sinr_db(scene.sources, result.sources).min() > 20


@pytest.mark.parametrize(
    ("method", "antennas", "count", "snr_db"),
    [("hop", 2, 6, 30), ("hop", 4, 6, 30), ("hop", 3, 4, 10), ("frft", 2, 6, 20)],
)
def test_the_sinr_is_near_the_truth(method, antennas, count, snr_db):
    rng = np.random.default_rng(3)
    if method == "hop":
        sources = hopping(rng, frequencies(rng, count, 32768))
    else:
        sources = chirps(rng) * [bpsk(rng, RATE, 128) for _ in range(count)]
    matrix = distinct_columns(rng, antennas, count) if method == "hop" else PAPER_MATRIX
    result = bss.separate(heard(rng, matrix, sources, snr_db), method=method)
    errors = result.status["sinr_db"] - rs.sinr_table_db(sources, result.sources).max(axis=0)
    # Which collisions went wrong cannot be seen, so on two antennas it errs low.
    assert (-8 if method == "hop" and antennas == 2 else -4) < np.median(errors) < 4
    assert errors.max() < 8


@pytest.mark.parametrize(("method", "label"), [("frft", "chirp"), ("hop", "hop")])
def test_the_command_annotates_and_draws(method, label, tmp_path):
    x, sources = SCENES[method]
    np.save(tmp_path / "x.npy", x)
    words = ["separate", "x.npy", "--rate", "1e6", "-o", "y", "--method", method, "--plot"]
    subprocess.run(["gr_bss", *words], cwd=tmp_path, check=True)
    marks = json.loads((tmp_path / "y.sigmf-meta").read_text())["annotations"]
    assert {mark["core:label"] for mark in marks} == {label}
    assert sum(mark["core:sample_count"] for mark in marks) == pytest.approx(sources.size, rel=0.05)
    mark = max(marks, key=lambda mark: mark["core:sample_count"])
    output = bss.read_recording(tmp_path / "y.sigmf-meta")[mark["bss:output"]]
    power = abs(np.fft.fft(output[mark["core:sample_start"] :][: mark["core:sample_count"]])) ** 2
    hertz = np.fft.fftfreq(len(power), 1e-6)
    inside = (hertz >= mark["core:freq_lower_edge"]) & (hertz <= mark["core:freq_upper_edge"])
    assert power[inside].sum() > 0.9 * power.sum()
    assert (tmp_path / "y.png").stat().st_size > 10_000


@pytest.mark.parametrize("transform", ["frft", "stft", "ft"])
@pytest.mark.parametrize("clustering", ["kmeans", "dbscan"])
def test_the_papers_estimator_where_its_domain_is_sparse(transform, clustering):
    rng = np.random.default_rng(9)
    n, rate = np.arange(RATE), 2e-5
    starts = np.array([[-0.3], [0.0], [0.25]])
    sources = np.exp(2j * np.pi * (starts * n + rate * n**2 / 2))
    matrix = distinct_columns(rng, 2, 3)
    x = heard(rng, matrix, sources, 40)
    count = 3 if clustering == "kmeans" else None
    result = bss.separate(x, count, "frft-paper", transform=transform, clustering=clustering)
    assert bss.score_mixing(result.mixing, matrix).nmse_db < -30
    assert rs.sinr_db(sources, result.sources).min() > 20
    if transform == "frft":
        gathering = -1 + np.arctan(rate * RATE) * 2 / np.pi
        assert result.status["order"] == pytest.approx(gathering, abs=3e-4)


@pytest.mark.parametrize(
    ("channels", "method", "options", "cause"),
    [
        (1, "hop", {}, "at least 2 channels"),
        (2, "hop", {"fft_size": 300}, "power of two"),
        (2, "frft", {"window": 10}, "window"),
        (2, "frft-paper", {}, "kmeans cannot count"),
    ],
)
def test_refusals(channels, method, options, cause):
    with pytest.raises(ValueError, match=cause):
        bss.separate(np.zeros((channels, 100)), method=method, **options)
