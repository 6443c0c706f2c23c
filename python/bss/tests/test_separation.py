# SPDX-License-Identifier: GPL-3.0-or-later
"""The default separator's accuracy, against the oracle, theory and scikit-learn."""

import warnings

import numpy as np
import pytest
import radio_scenes as rs
from gnuradio import bss
from sklearn.decomposition import FastICA

SEEDS = range(1000, 1015)


def median_gap(scene, seeds=SEEDS, **options):
    """No run may lose 3 dB, unless even the oracle gets under 10 dB for some source."""
    gaps = []
    for seed in seeds:
        truth, x = scene(np.random.default_rng(seed))
        found = bss.separate(x, **options).sources
        gaps.append(rs.gap_db(truth, x, found) if len(found) == len(truth) else np.inf)
        assert gaps[-1] < 3 or rs.oracle_db(truth, x).min() < 10
    return np.median(gaps)


def baseband(antennas, kinds, n, snr_db, offset=None):
    def scene(rng):
        truth = np.array([rs.modulated(rng, kind, n, offset) for kind in kinds])
        return truth, rs.with_noise(rng, rs.gaussian(rng, antennas, len(kinds)) @ truth, snr_db)

    return scene


@pytest.mark.parametrize(("snr_db", "most"), [(10, 0.4), (20, 0.2), (30, 0.4)])
def test_four_signals_come_close_to_the_oracle(snr_db, most):
    assert median_gap(baseband(4, rs.MODULATIONS, 4096, snr_db)) <= most


@pytest.mark.parametrize("offset", [None, 0], ids=["own carriers", "one carrier"])
def test_bpsk_signals_come_apart(offset):
    assert median_gap(baseband(4, ["bpsk"] * 4, 4096, 20, offset)) <= 0.2


def test_sixteen_channels():
    assert median_gap(baseband(16, rs.MODULATIONS * 3, 16384, 25), seeds=[1]) <= 0.5


@pytest.mark.parametrize("kernel", bss.methods()["kde"]["options"]["kernel"]["text"].split("|"))
def test_every_kernel_separates(kernel):
    scene = baseband(3, ["qpsk", "gmsk", "16qam"], 8192, 20)
    assert median_gap(scene, seeds=range(3), method="kde", kernel=kernel) <= 0.3


def test_the_mixing_matrix_is_free_of_noise_bias():
    mixing = np.eye(3) / 2 + 0.5
    indices = []
    for seed in SEEDS[:7]:
        rng = np.random.default_rng(seed)
        found = bss.separate(rs.with_noise(rng, mixing @ rs.paper_sources(rng), 10))
        indices.append(rs.performance_index(np.linalg.pinv(found.mixing) @ mixing))
        assert found.status["noise"] == pytest.approx(0.15, rel=0.08)
        assert np.sort(np.abs(found.mixing), axis=0)[-1] == pytest.approx(1, abs=0.03)
    assert np.median(indices) <= 0.025


@pytest.mark.parametrize("options", [{}, {"method": "kde", "align": False}], ids=["auto", "kde"])
def test_assorted_densities_beat_fastica(options):
    leads = []
    for seed in range(1000, 1080):
        rng = np.random.default_rng(seed)
        truth = np.array([rs.assorted(rng, 4096) for _ in range(4)])
        x = rng.standard_normal((4, 4)) @ truth
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            peer = FastICA(whiten="unit-variance", random_state=0).fit_transform(x.T).T
        ours = bss.separate(x, **options).sources
        leads.append(rs.sinr_db(truth, ours).mean() - rs.sinr_db(truth, peer).mean())
    assert np.median(leads) >= 6


def test_a_short_record_with_the_count_given():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        truth = rng.uniform(-1, 1, (3, 250))
        found = bss.separate(rng.standard_normal((3, 3)) @ truth, 3)
        assert rs.sinr_db(truth, found.sources).mean() > 12


def test_skewed_sources_with_no_kurtosis():
    rng = np.random.default_rng(1)
    share = 0.5 - np.sqrt(1 / 12)  # the two-point density whose kurtosis is 0
    truth = rs.centred((rng.random((3, 8192)) < share) + 0.1 * rng.standard_normal((3, 8192)))
    found = bss.separate(rng.standard_normal((3, 3)) @ truth)
    assert rs.sinr_db(truth, found.sources).min() > 30


def test_the_matrices_describe_the_outputs():
    truth, x = baseband(5, ["qpsk", "gmsk", "bpsk"], 20000, 25)(np.random.default_rng(2))
    found = bss.separate(x)
    assert np.allclose(found.unmixing @ x, found.sources, atol=1e-3)
    assert np.mean(np.abs(found.sources) ** 2, axis=1) == pytest.approx(1, abs=0.03)
    left = x - found.mixing @ found.sources
    assert np.mean(np.abs(left) ** 2) < np.mean(np.abs(x) ** 2) * 10**-2.5
    assert np.all(np.diff(np.linalg.norm(found.mixing, axis=0)) <= 0)


def test_fewer_outputs_than_sources_are_still_clean():
    truth, x = baseband(3, ["qpsk", "gmsk", "bpsk"], 20000, 30)(np.random.default_rng(3))
    found = bss.separate(x, 1)
    assert rs.sinr_table_db(truth, found.sources).max() > rs.oracle_db(truth, x).min() - 1
    assert "3 sources are heard" in found.status["warning"]


def test_gaussian_sources_come_apart_by_spectrum():
    def scene(rng):
        n = 65536
        truth = np.array(
            [rs.coloured(rng, n, 0.05), rs.coloured(rng, n, -0.03), rs.modulated(rng, "qpsk", n)]
        )
        return truth, rs.with_noise(rng, rs.gaussian(rng, 3, 3) @ truth, 30)

    assert median_gap(scene, SEEDS[:5]) <= 1.5


def test_ofdm_comes_out_from_under_a_noise_jammer():
    def scene(rng):
        truth = np.array([rs.ofdm(rng, 65536), 10 * rs.gaussian(rng, 65536)])
        return truth, rs.with_noise(rng, rs.gaussian(rng, 2, 2) @ truth, 40)

    assert median_gap(scene, SEEDS[:5]) <= 1.5


def test_white_gaussian_sources_come_apart_by_loudness():
    def scene(rng):
        loudness = np.repeat(rng.choice([0.2, 1], (2, 64)), 1024, axis=1)
        truth = loudness * rs.gaussian(rng, 2, 65536)
        return truth, rs.with_noise(rng, rs.gaussian(rng, 3, 2) @ truth, 25)

    assert median_gap(scene, SEEDS[:5]) <= 1.5


def test_narrow_signals_in_filtered_noise():
    def scene(rng):
        truth = rs.signal.resample(rs.sources(rng, ["qpsk", "qpsk"], 16384), 65536, axis=1)
        noise = rs.signal.lfilter(rs.signal.firwin(31, 0.7), 1, rs.gaussian(rng, 2, 65536))
        return truth, rs.gaussian(rng, 2, 2) @ truth + 0.1 * noise

    assert median_gap(scene, SEEDS[:5]) <= 0.3


@pytest.mark.parametrize(
    ("antennas", "length", "duty"), [(4, 512, 0.25), (3, 2048, 0.25), (3, 32768, 0.5)]
)
def test_bursts_keep_their_outputs(antennas, length, duty):
    def scene(rng):
        n = 1 << 18
        gates = np.repeat(rng.random((3, n // length)) < duty, length, axis=1)
        truth = rs.sources(rng, ["bpsk", "qpsk", "16qam"], n)
        truth *= [np.roll(gate, rng.integers(length)) for gate in gates]
        return truth, rs.distinct_columns(rng, antennas, 3) @ truth + 0.06 * rs.gaussian(
            rng, antennas, n
        )

    for seed in SEEDS[:3]:
        assert median_gap(scene, [seed]) <= 1.5


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: x * [[1], [0.3], [3]],
        lambda x: rs.signal.filtfilt(rs.signal.firwin(61, 0.6), 1, x),
        lambda x: np.array([x[0], rs.delayed(x[1], 0.5), rs.delayed(x[2], 12.5)]),
        lambda x: x + 1e3 * np.outer([0, 1, 0], np.arange(x.shape[1]) == 1000),
    ],
    ids=["uneven gains", "receiver filter", "half-sample delays", "a click"],
)
def test_a_spare_antenna_is_no_source(spoil):
    for seed in SEEDS[:4]:
        rng = np.random.default_rng(seed)
        truth = rs.sources(rng, ["qpsk", "bpsk"], 40000)
        x = rs.with_noise(rng, rs.distinct_columns(rng, 3, 2) @ truth, 20)
        found = bss.separate(spoil(x)).sources
        assert len(found) == 2
        assert rs.gap_db(truth[:, 2000:-100], x[:, 2000:-100], found[:, 2000:-100]) < 1


@pytest.mark.parametrize(
    ("draw", "n"),
    [
        (lambda rng, shape: rng.uniform(-1, 1, shape), 500),
        (lambda rng, shape: rng.standard_t(2, shape), 100_000),
    ],
    ids=["short", "heavy tails"],
)
def test_two_white_sources_count_as_two(draw, n):
    for seed in SEEDS[:5]:
        truth = draw(np.random.default_rng(seed), (2, n))
        found = bss.separate(np.array([[1, 0.6], [0.4, 1]]) @ truth).sources
        assert len(found) == 2
        assert rs.sinr_db(truth, found).min() > 20


def test_slow_clean_symbols():
    def scene(rng):
        truth = rs.signal.resample(rs.sources(rng, ["bpsk", "qpsk"], 6000), 30000, axis=1)
        return truth, rs.with_noise(rng, rs.gaussian(rng, 3, 2) @ truth, 35)

    assert median_gap(scene, SEEDS[:5]) <= 1.5


def test_one_output_too_many_stays_silent():
    truth, x = baseband(2, ["qpsk", "bpsk"], 70000, 25)(np.random.default_rng(1))
    found = bss.separate(x, 3).sources
    assert rs.gap_db(truth, x, found) < 0.3
    assert not found[2].any()


def test_echoes_turn_the_filters_on():
    weaker = []
    for seed in SEEDS[:6]:
        rng = np.random.default_rng(seed)
        truth = rs.sources(rng, ["qpsk", "bpsk"], 32768)
        found = bss.separate(rs.with_noise(rng, rs.with_echoes(rng, truth, 2), 30))
        table = np.array([[rs.filtered_sinr_db(s, y) for y in found.sources] for s in truth])
        weaker.append(max(table.diagonal().min(), np.fliplr(table).diagonal().min()))
    assert np.median(weaker) >= 22
    assert min(weaker) >= 14


@pytest.mark.parametrize(("antennas", "count"), [(2, 5), (3, 3)])
def test_hoppers_go_to_the_method_that_suits_their_number(antennas, count):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        truth = np.array([rs.hopper(rng, 32768) for _ in range(count)])
        found = bss.separate(
            rs.with_noise(rng, rs.distinct_columns(rng, antennas, count) @ truth, 30)
        )
        assert found.status.get("method") == ("hop" if count > antennas else None)
        assert rs.sinr_db(truth, found.sources).mean() > 12


@pytest.mark.parametrize("seed", [1, 3, 4])
def test_one_hopper_too_many_is_noticed_though_the_blends_hold_still(seed):
    rng = np.random.default_rng(seed)
    truth = np.array([rs.hopper(rng, 1 << 18) for _ in range(3)])
    found = bss.separate(rs.with_noise(rng, rs.distinct_columns(rng, 2, 3) @ truth, 25))
    assert rs.sinr_db(truth, found.sources).min() > 18


@pytest.mark.parametrize(
    ("antennas", "kinds"), [(1, ["qpsk"]), (2, ["qpsk"] * 2), (3, ["bpsk", "qpsk"])]
)
def test_the_blind_sinr_is_near_the_truth(antennas, kinds):
    errors = []
    for snr_db in range(6, 30, 3):
        truth, x = baseband(antennas, kinds, 30000, snr_db)(np.random.default_rng(snr_db))
        found = bss.separate(x, len(kinds))
        order = rs.order_of(truth, found.sources)
        true = rs.sinr_db(truth, found.sources, order)
        # A source lost in the noise leaves the model, and so the estimate, undetermined.
        judged = (true > 5) & (true < 25) & (true.min() > -5)
        errors += list((found.status["sinr_db"][order] - true)[judged])
    assert len(errors) >= 5
    assert np.abs(errors).max() < 2


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda rng: rs.gaussian(rng, 3, 2) @ rs.gaussian(rng, 2, 60000), "cannot be told apart"),
        (
            lambda rng: rs.distinct_columns(rng, 2, 3) @ rs.sources(rng, ["gmsk"] * 3, 60000),
            "more sources than antennas",
        ),
        (lambda rng: rs.gaussian(rng, 3, 60000), "no source"),
    ],
    ids=["alike", "outnumbered", "noise"],
)
def test_it_says_when_it_cannot(make, words):
    rng = np.random.default_rng(4)
    assert (
        words in bss.separate(rs.with_noise(rng, make(rng), 25), handover=False).status["warning"]
    )


def test_a_good_result_has_no_warning():
    for seed in SEEDS:
        _, x = baseband(3, ["qpsk", "qpsk", "bpsk"], 40000, 25)(np.random.default_rng(seed))
        assert "warning" not in bss.separate(x).status
