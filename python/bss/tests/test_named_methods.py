# SPDX-License-Identifier: GPL-3.0-or-later
"""mle, infomax, fastica and jade, on scenes built here in NumPy."""

import json
import shutil
import subprocess

import numpy as np
import pytest
import radio_scenes as rs
from gnuradio import bss
from gnuradio.bss.experiments.flowgraph import run_block
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import FastICA

METHODS = ["mle", "infomax", "fastica", "jade"]
MIXING = np.array([[1, 0.6, -0.3], [0.2, 1, 0.7], [-0.5, 0.3, 1]])


def choices(option):
    return bss.methods()["mle"]["options"][option]["text"].split("|")


def psk(rng, carriers, orders, samples, samples_per_symbol=1):
    symbols = [rng.integers(order, size=samples // samples_per_symbol) / order for order in orders]
    cycles = np.outer(carriers, np.arange(samples)) + np.repeat(symbols, samples_per_symbol, 1)
    return np.exp(2j * np.pi * (cycles + rng.random((len(orders), 1))))


def paper_sources(rng, samples=50_000):
    return psk(rng, [0.12, 0.14, 0.16], [2, 2, 4], samples, 50).real * np.sqrt(2)


def sine_and_square():
    n = np.arange(10_000)
    sources = np.array([np.sin(0.0731 * n), np.sign(np.sin(0.0173 * n + 0.3))])
    return np.array([[1, 0.5], [0.5, 1]]) @ sources, sources


def assorted(seed, samples=8000):
    rng = np.random.default_rng(seed)
    sources = np.array(
        [rng.uniform(-1, 1, samples), rng.laplace(size=samples), rng.choice([-1, 1], samples)]
    )
    return MIXING @ sources, sources


@pytest.mark.parametrize("optimizer", choices("optimizer"))
def test_mle_comes_within_a_decibel_of_the_oracle(optimizer):
    rng = np.random.default_rng(41)
    gaps, well_posed = [], []
    for _ in range(12):
        sources = paper_sources(rng)
        x = rng.normal(size=(3, 3)) @ sources
        x += rng.normal(scale=0.1 * x.std(), size=x.shape)
        oracle = sources @ x.T @ np.linalg.solve(x @ x.T, x)
        outputs = bss.separate(x, 3, "mle", optimizer=optimizer).sources
        gaps.append(np.mean(rs.sinr_db(sources, oracle) - rs.sinr_db(sources, outputs)))
        well_posed.append(rs.sinr_db(sources, oracle).min() > 10)
    assert np.median(gaps) < 0.2 and np.percentile(gaps, 75) < 1
    # Noise biases the paper's method where the mixing is nearly singular.
    assert np.max(np.array(gaps)[well_posed]) < 1


@pytest.mark.parametrize("kernel", choices("kernel"))
def test_mle_separates_with_every_kernel(kernel):
    x, sources = assorted(1)
    result = bss.separate(x, 3, "mle", kernel=kernel)
    assert rs.sinr_db(sources, result.sources).min() > 28
    other = bss.separate(x, 3, "mle", kernel="biweight" if kernel == "gamma" else "gamma")
    assert not np.array_equal(result.sources, other.sources)


def test_mle_cost_is_that_of_equation_19():
    # Two whitened uniform sources have entropy log(sqrt(12)) each, and W ends as a rotation.
    x = MIXING[:2, :2] @ np.random.default_rng(2).uniform(size=(2, 100_000))

    def costs(**options):
        status = bss.separate(x, 2, "mle", **options).status
        assert len(status["cost"]) == status["epochs"]
        return np.array(status["cost"])

    assert costs(strength=0, bandwidth=0.04)[-1] == pytest.approx(np.log(12), abs=0.04)
    still = {"step": 1e-12, "epochs": 1}
    plain = costs(strength=0, **still)
    assert costs(strength=1, **still) - plain == pytest.approx(2 / 4, abs=1e-4)
    assert 2 / 4 < costs(strength=1, regularisation="l1", **still) - plain <= np.sqrt(8) / 4
    assert costs(strength=0, constant=1, **still) == pytest.approx(-2 * np.log(1.26), abs=0.08)


def test_the_factor_on_the_determinant_rewards_a_large_matrix():
    x, sources = sine_and_square()
    x = x + np.random.default_rng(3).normal(scale=0.1, size=x.shape)
    plain, scaled = (bss.separate(x, 2, "mle", scaled_determinant=f).status for f in (False, True))
    assert scaled["cost"][-1] < plain["cost"][-1] - 1


def test_infomax_splits_a_sine_from_a_square_wave_sooner_as_the_kurtosis_falls():
    x, sources = sine_and_square()
    for seed in range(5):
        results = [bss.separate(x, 2, "infomax", kurtosis=k, seed=seed) for k in (-0.5, -1, -1.6)]
        assert all(rs.sinr_db(sources, result.sources).min() > 40 for result in results)
        iterations = [result.status["iterations"] for result in results]
        assert iterations[0] > iterations[1] > iterations[2]


@pytest.mark.parametrize("kurtosis", [-1.8, -1.95, -1.999])
@pytest.mark.parametrize("step", [0.1, 50])
def test_infomax_stays_stable_near_minus_two(kurtosis, step):
    x, sources = sine_and_square()
    result = bss.separate(x, 2, "infomax", kurtosis=kurtosis, step=step)
    assert "warning" not in result.status and rs.sinr_db(sources, result.sources).min() > 35


def test_infomax_avoids_the_false_maxima_of_a_sharp_model():
    rng = np.random.default_rng(12)
    sources = rng.choice([-1, 1], (4, 2000))
    x = rng.normal(size=(4, 4)) @ sources
    for seed in range(10):
        outputs = bss.separate(x, 4, "infomax", kurtosis=-1.5, seed=seed).sources
        assert rs.sinr_db(sources, outputs).min() > 30


def test_infomax_tells_sub_from_super_gaussian():
    x, sources = assorted(4)
    result = bss.separate(x, 3, "infomax")
    assert rs.sinr_db(sources, result.sources).min() > 25
    laplacian = np.argmax(abs(result.sources @ sources[1]))
    assert list(result.status["sub_gaussian"]) == [output != laplacian for output in range(3)]


def test_the_command_reports_iterations(tmp_path):
    np.save(tmp_path / "x.npy", sine_and_square()[0])
    command = "gr_bss separate x.npy -o out.sigmf-meta --method infomax --kurtosis -1.2 --json"
    summary = json.loads(subprocess.check_output(command.split(), cwd=tmp_path))
    expected = bss.separate(sine_and_square()[0], method="infomax", kurtosis=-1.2).status
    assert (summary["sources"], summary["iterations"]) == (2, expected["iterations"])


@pytest.mark.parametrize("contrast", ["logcosh", "cube"])
def test_fastica_reaches_the_fixed_point_of_scikit_learn(contrast):
    x, _ = assorted(5)
    peer = FastICA(whiten="unit-variance", fun=contrast, tol=1e-10, random_state=0)
    ours = bss.separate(x, 3, "fastica", contrast=contrast, tolerance=1e-10).sources
    assert rs.sinr_db(peer.fit_transform(x.T).T, ours).min() > 70


@pytest.mark.parametrize("is_complex", [False, True])
def test_jade_maximises_its_contrast(is_complex):
    rng = np.random.default_rng(6)
    sources = psk(rng, [0, 0.01, 0.02], [2, 4, 8], 400)
    y = bss.separate(MIXING @ (sources if is_complex else sources.real), 3, "jade").sources

    def contrast(y):
        """The sum of |cum(i, i*, k, l*)|^2, straight from the definition."""
        plain, pseudo = y @ y.conj().T / 400, y @ y.T / 400
        moments = np.einsum("it,kt,lt->ikl", abs(y) ** 2, y, y.conj()) / 400
        moments -= np.einsum("ii,kl->ikl", plain, plain) + np.einsum("il,ki->ikl", plain, plain)
        return np.sum(abs(moments - np.einsum("ik,il->ikl", pseudo, pseudo.conj())) ** 2)

    for _ in range(20):
        nudge = rng.normal(size=(3, 3)) + is_complex * 1j * rng.normal(size=(3, 3))
        rotation = np.linalg.qr(np.eye(3) + 0.003 * (nudge - nudge.conj().T))[0]
        assert contrast(rotation @ y) < contrast(y.astype(complex))


@pytest.mark.parametrize("method", METHODS)
def test_complex_sources_and_a_spare_antenna(method):
    rng = np.random.default_rng(7)
    sources = psk(rng, [0, 0.001, 0.004], [4, 2, 8], 6000)
    x = rng.normal(size=(4, 6)).view(complex) @ sources
    result = bss.separate(x + 0.01 * rng.normal(size=(4, 12000)).view(complex), method=method)
    assert len(result.sources) == 3 and rs.sinr_db(sources, result.sources).min() > 28


@pytest.mark.parametrize("method", METHODS)
def test_bpsk_on_one_carrier_is_separated_or_warned_of(method):
    rng = np.random.default_rng(8)
    sources = psk(rng, [0, 0, 0], [2, 2, 2], 4000)
    result = bss.separate(rng.normal(size=(3, 6)).view(complex) @ sources, 3, method)
    if method in ("fastica", "jade"):
        assert rs.sinr_db(sources, result.sources).min() > 25
    else:
        assert "share a carrier" in result.status["warning"]


@pytest.mark.parametrize("method", METHODS)
@given(exponent=st.integers(-12, 12))
def test_scale_makes_no_difference(method, exponent):
    x, _ = assorted(9, 2000)
    scaled = bss.separate(x * 10.0**exponent, 3, method).sources
    assert rs.sinr_db(bss.separate(x, 3, method).sources, scaled).min() > 45


@pytest.mark.parametrize("method", METHODS)
def test_the_block_agrees_with_the_array_function(method):
    x, _ = assorted(10, 20_000)
    outputs = run_block(bss.separator_ff(3, 3, method, window=5000), x, 3)
    assert np.array_equal(outputs, bss.separate(x, 3, method, window=5000).sources)


@pytest.mark.parametrize("method", METHODS)
def test_odd_input_gives_finite_output(method):
    x, _ = assorted(11, 500)
    spoilt = x.copy()
    spoilt[0, 7], spoilt[1, 9] = np.nan, 1e14
    for odd in (spoilt, 0 * x, x[[0, 0, 1]], x[:, :3], x[:1], x + 1j):
        assert np.isfinite(bss.separate(odd, len(odd), method).sources).all()


@pytest.mark.skipif(not shutil.which("gr_bss_bench_itpp"), reason="IT++ is not installed")
@pytest.mark.parametrize(("method", "least_db"), [("fastica", 45), ("jade", 30)])
def test_agrees_with_the_fastica_of_itpp(method, least_db, tmp_path):
    x = (MIXING @ np.random.default_rng(13).uniform(-1, 1, (3, 8000))).astype(np.float32)
    x.tofile(tmp_path / "in")
    subprocess.run(["gr_bss_bench_itpp", "in", "out", "1", "3", "8000", "3", "8000"], cwd=tmp_path)
    peer = np.fromfile(tmp_path / "out", np.float32).reshape(3, -1)
    options = {"contrast": "cube"} if method == "fastica" else {}
    assert rs.sinr_db(peer, bss.separate(x, 3, method, **options).sources).min() > least_db
