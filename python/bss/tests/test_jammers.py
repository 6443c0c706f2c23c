# SPDX-License-Identifier: GPL-3.0-or-later
"""The Jammer Canceller, judged by what a correlator makes of a known weak signal."""

import json

import numpy as np
import pmt
import pytest
from gnuradio import bss
from gnuradio.bss import _core
from gnuradio.bss.experiments.studies._gnss import (
    ca_code,
    cn0_db_hz,
    gaussian,
    jammed_scene,
    jammer_wave,
    power_inversion,
)
from running import gr_bss, run_block, run_pieces
from scipy import signal

SAMPLES = 80_000  # a whole window, and a short last one
WEAK_DB = -6


def snr_db(y, wanted):
    gain = np.vdot(wanted, y) / np.vdot(wanted, wanted)
    return 10 * np.log10(np.sum(abs(gain * wanted) ** 2) / np.sum(abs(y - gain * wanted) ** 2))


def scene(antennas, kind="noise", jammer_db=35.0, weak_db=WEAK_DB, seed=0, samples=SAMPLES):
    """The mixture and a weak white signal. Its signature is orthogonal to the jammer's."""
    rng = np.random.default_rng(seed)
    wanted = gaussian(rng, samples)
    signature = np.exp(2j * np.pi * np.arange(antennas) / antennas)[:, None]
    x = 10 ** (weak_db / 20) * signature * wanted + gaussian(rng, antennas, samples)
    return (x + 10 ** (jammer_db / 20) * jammer_wave(rng, kind, samples)).astype("c8"), wanted


def null_snr_db(antennas):
    """Antenna 0 less the mean of all keeps that signal whole, and 1 - 1 / N of the noise."""
    return WEAK_DB - 10 * np.log10(1 - 1 / antennas)


def test_the_codes_begin_as_the_gps_specification_says():
    first_chips = [int("".join("01"[int(c < 0)] for c in ca_code(p)[:10]), 2) for p in (1, 2, 3, 4)]
    assert first_chips == [0o1440, 0o1620, 0o1710, 0o1744]


@pytest.mark.parametrize("antennas", [2, 4, 16])
@pytest.mark.parametrize("jammer_db", [6, 35, 70])
def test_a_noise_jammer_is_nulled_as_theory_says(antennas, jammer_db):
    x, wanted = scene(antennas, jammer_db=jammer_db, samples=40_000)
    found = bss.cancel_jammers(x, threshold_db=3)
    assert snr_db(found.samples[0], wanted) == pytest.approx(null_snr_db(antennas), abs=0.3)
    assert found.status["jammers"] == 1
    assert "warning" not in found.status


@pytest.mark.parametrize("kind", ["tone", "sweep", "fast sweep", "pulses"])
@pytest.mark.parametrize("antennas", [1, 2])
def test_tones_sweeps_and_pulses_cost_little(kind, antennas):
    for seed, jammer_db in enumerate([10, 35]):
        x, wanted = scene(antennas, kind, jammer_db, seed=seed)
        assert snr_db(bss.cancel_jammers(x).samples[0], wanted) > WEAK_DB - 1.2


@pytest.mark.parametrize("antennas", [2, 4])
def test_gps_survives_filters_that_differ_as_under_an_oracle(antennas):
    leads = []
    for seed, filters in enumerate(["Chebyshev", "steep Butterworth", "Chebyshev"]):
        gps = jammed_scene(np.random.default_rng(seed), antennas, ["noise"], filters)
        outputs = bss.cancel_jammers(gps.samples).samples[0], power_inversion(gps.samples)
        ours, peer, ideal = (cn0_db_hz(y, gps.replicas) for y in (*outputs, gps.oracle))
        assert min((ours - ideal)[ideal > 40]) > -0.5
        leads += [*(ours - peer)]
    assert np.mean(leads) > (6 if antennas == 2 else 0)


def test_the_null_is_a_projection_however_the_jammer_favours_an_antenna():
    rng = np.random.default_rng(4)
    direction = np.array([3, 1j, -1, 0.5]) / 11.25**0.5
    noise = gaussian(rng, 4, SAMPLES)
    y = bss.cancel_jammers(noise + 100 * np.outer(direction, gaussian(rng, SAMPLES)), 4).samples
    projector = np.eye(4) - np.outer(direction, direction.conj())
    assert y @ noise.conj().T / SAMPLES == pytest.approx(projector, abs=0.06)


@pytest.mark.parametrize("kind", ["tone", "sweep", "fast sweep", "pulses"])
def test_a_signal_from_the_direction_of_a_sparse_jammer_is_kept(kind):
    """A null that stayed on would take all of it."""
    x, wanted = scene(1, kind)
    second = x[0] - scene(1, kind, -np.inf, -np.inf)[0][0]  # without the first antenna's noise
    second += gaussian(np.random.default_rng(1), SAMPLES)
    assert snr_db(bss.cancel_jammers([x[0], second]).samples[0], wanted) > WEAK_DB - 2


def test_every_antenna_comes_out_in_its_own_phase():
    x, wanted = scene(4)
    y = bss.cancel_jammers(x, 4).samples
    gains = y @ wanted.conj() / np.vdot(wanted, wanted) / 10 ** (WEAK_DB / 20)
    assert gains == pytest.approx([1, 1j, -1, -1j], abs=0.05)
    assert max(np.mean(abs(y) ** 2, axis=1)) < 1.1


def test_a_jammer_is_met_from_its_first_sample_and_leaves_no_null_behind():
    quiet, _ = scene(2, jammer_db=-np.inf)
    x = quiet.copy()
    x[:, 30_000:40_000] += 100 * gaussian(np.random.default_rng(1), 10_000)
    y = bss.cancel_jammers(x).samples[0]
    assert max(abs(y)) < 6
    assert np.mean(abs(y - quiet[0])[41_000:] ** 2) < 0.01


def test_a_tone_beside_a_wide_jammer_needs_no_third_antenna():
    x, wanted = scene(2)
    x[0] += 30 * jammer_wave(np.random.default_rng(1), "tone", SAMPLES)
    assert snr_db(bss.cancel_jammers(x).samples[0], wanted) > null_snr_db(2) - 0.5


def test_the_threshold_spares_a_signal_above_the_noise():
    x, wanted = scene(3, jammer_db=45, weak_db=12)
    assert snr_db(bss.cancel_jammers(x, threshold_db=20).samples[0], wanted) > 13
    assert snr_db(bss.cancel_jammers(x).samples[0], wanted) < 0


def test_a_jammer_is_followed_down_its_skirts_below_the_threshold():
    x, wanted = scene(2, jammer_db=-np.inf)
    jammer = signal.lfilter([30], [1, -0.9], gaussian(np.random.default_rng(1), SAMPLES))
    y = bss.cancel_jammers(x + jammer, threshold_db=40).samples[0]  # it spans 24 to 50 dB
    assert snr_db(y, wanted) == pytest.approx(null_snr_db(2), abs=0.3)


@pytest.mark.parametrize("seed", [1, 4, 5])
def test_a_raised_threshold_leaves_no_sweep_where_it_crosses_other_signals(seed):
    weak = {"waveform": "qpsk", "samples_per_symbol": 16, "frequency": 0.1}
    wide = {"waveform": "qpsk", "samples_per_symbol": 1.5, "amplitude": 100}
    sweep = {"waveform": "chirp", "frequency": -0.45, "chirp_rate": 0.9 / 2**17, "amplitude": 30}
    made = bss.simulate([weak, wide, sweep], 3, 2**17, snr_db=40, model="rayleigh", seed=seed)
    y = bss.cancel_jammers(made.mixture, threshold_db=20, window=8192).samples[0]
    pieces = zip(y.reshape(32, -1), made.sources[2].reshape(32, -1), strict=True)
    assert max(snr_db(*pair) for pair in pieces) < -10


@pytest.mark.parametrize("antennas", [1, 2, 4])
def test_one_wide_jammer_too_many_is_named_when_it_comes(antennas):
    rng = np.random.default_rng(antennas)
    jammers = 50 * gaussian(rng, antennas, 60_000)
    jammers[-1, :40_000] = jammers[:-1, :20_000] = 0
    x = np.linalg.qr(gaussian(rng, antennas, antennas))[0] @ jammers + gaussian(
        rng, antennas, 60_000
    )
    assert "warning" not in bss.cancel_jammers(x[:, :40_000], window=8192).status
    assert "warning" not in bss.cancel_jammers(x[:, 40_000 - 1 :: -1], window=8192).status
    assert "one too many" in bss.cancel_jammers(x, window=8192).status["warning"]


@pytest.mark.parametrize("by_message", [False, True])
def test_frozen_nulls_stay_on_the_jammer_and_spare_a_strong_newcomer(by_message):
    x, wanted = scene(3, weak_db=20)
    x[:, :30_000] = scene(3)[0][:, :30_000]

    def run(*commands):
        block = bss.jammer_canceller_cc(3, window=8192)
        for name in commands:
            if by_message:
                block.to_basic_block()._post(pmt.intern("command"), pmt.to_pmt({name: True}))
            else:
                getattr(block, name)()
        y, _, statuses = run_block(block, x)
        return snr_db(y[0, 40_000:], wanted[40_000:]), statuses[-1]

    kept_db, status = run("freeze")
    assert kept_db == pytest.approx(null_snr_db(3) - WEAK_DB + 20, abs=0.5)
    assert status["frozen"] and status["jammers"] == 1
    for undo in ("resume", "reset"):
        kept_db, status = run("freeze", undo)
        assert kept_db < 0 and status["jammers"] == 2


@pytest.mark.parametrize(("antennas", "passband"), [(1, 1), (1, 0.15), (2, 0.08), (5, 0.8)])
def test_noise_passes_untouched_however_filtered_or_uneven(antennas, passband):
    x = (
        gaussian(np.random.default_rng(2), antennas, SAMPLES)
        * 10.0 ** -np.arange(antennas)[:, None]
    )
    if passband < 1:
        x = signal.fftconvolve(x, signal.firwin(255, passband)[None], "valid", axes=1)
    found = bss.cancel_jammers(x, antennas)
    assert np.array_equal(found.samples, x.astype("c8"))
    assert (found.status["jammers"], found.status["jammed_share"]) == (0, 0)


def test_real_samples():
    x, wanted = scene(2)
    assert snr_db(bss.cancel_jammers(x.real).samples[0], wanted.real) > null_snr_db(2) - 0.3
    x, wanted = scene(1, "tone")
    assert snr_db(bss.cancel_jammers(x.real).samples[0], wanted.real) > WEAK_DB - 0.5


def test_faults_are_survived_and_named():
    x, wanted = scene(3)
    holed, dead = x.copy(), x * [[1], [1], [0]]
    holed[1, 5000:6000] = np.nan
    found = bss.cancel_jammers(holed)
    assert list(found.status["non_finite"]) == [0, 1000, 0]
    assert snr_db(found.samples[0], wanted) > WEAK_DB - 1
    found = bss.cancel_jammers(dead)
    assert "channel 2 was silent" in found.status["warning"]
    assert snr_db(found.samples[0], wanted) > WEAK_DB
    clipped = np.clip(x.view("f4"), -80, 80).view("c8")
    assert "channel 0 clipped" in bss.cancel_jammers(clipped).status["warning"]


def test_any_input_gives_finite_output_of_its_length_however_it_is_cut_or_shared_out():
    rng = np.random.default_rng(3)
    for _ in range(40):
        antennas, samples = int(rng.integers(1, 6)), int(2 ** rng.uniform(3, 14.5))
        x = scene(antennas, rng.choice(["noise", "tone", "pulses"]), samples=samples)[0]
        x *= rng.choice([0, 1e-18, 1, 1e12], size=(antennas, 1), p=[0.1, 0.1, 0.7, 0.1])
        x = x.real if rng.integers(2) else x
        whole = bss.cancel_jammers(x, antennas, window=4096).samples
        assert whole.shape == x.shape
        assert np.isfinite(whole).all()
        threads = int(rng.integers(1, 4))
        stream = _core.jammer_canceller(antennas, np.iscomplexobj(x), antennas, None, 4096, threads)
        pieces = np.split(x, np.sort(rng.integers(1, samples, 5)), axis=1)
        cut = [piece.copy() for piece in run_pieces(stream, pieces, x.dtype)]
        assert np.array_equal(np.hstack(cut), whole)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"outputs": 3}, "outputs must be"),
        ({"threshold_db": np.nan}, "threshold_db must be"),
        ({"window": -1}, "window must be"),
        ({"window": 5000}, "power of two"),
    ],
)
def test_bad_settings_are_refused(settings, words):
    with pytest.raises(ValueError, match=words):
        bss.cancel_jammers(np.ones((2, 100)), **settings)
    with pytest.raises(ValueError, match=words):
        bss.jammer_canceller_cc(2, **settings)


def test_the_block_and_the_command_give_what_python_does(tmp_path):
    x, _ = scene(2)
    found = bss.cancel_jammers(x, 2)
    y, _, statuses = run_block(bss.jammer_canceller_cc(2, 2), x)
    assert np.array_equal(y, found.samples)
    assert statuses[-1]["jammers"] == 1

    source, result = tmp_path / "in.sigmf-meta", tmp_path / "out.sigmf-meta"
    bss.write_recording(source, x, rate=4e6)
    status = json.loads(gr_bss("cancel", source, "-o", result, "--outputs", 2, "--json").stdout)
    assert np.array_equal(bss.open_recording(result).read(), found.samples)
    # What is left is half the noise, and the weak signal.
    left_db = 10 * np.log10(0.5 + 10 ** (WEAK_DB / 10))
    assert status["removed_db"] == pytest.approx(35 - left_db, abs=0.3)
    again = gr_bss("cancel", source, "-o", result)
    assert again.returncode == 1
    assert "--force" in again.stderr
