# SPDX-License-Identifier: GPL-3.0-or-later
"""The Separator on a whole band, and on transmitters that key up and down."""

import band_scenes as bs
import fading_scenes as fs
import numpy as np
import pytest
import radio_scenes as rs
from band_scenes import RATE
from gnuradio import bss
from gnuradio.bss import _core
from scipy import signal


def channels(rng, antennas, n=130_000):
    """Five steady signals, of which two share a frequency."""
    places = [(-0.3, 8, "qpsk"), (-0.3, 8, "gmsk"), (-0.1, 32, "bpsk"), (0.1, 8, "8psk")]
    columns = [*bs.directions(rng, antennas, 2), *rs.gaussian(rng, 3, antennas)]
    bursts = [
        bs.burst(rng, column, 0, n, offset, slower, kind=kind)
        for column, (offset, slower, kind) in zip(
            columns, [*places, (0.3, 4, "16qam")], strict=True
        )
    ]
    return bursts, bs.on_air(rng, bursts, n)


def talkers(rng, turns, n):
    radios = bs.directions(rng, 3, 4)
    bursts = [bs.burst(rng, radios[who], start, end, 0, 2) for who, start, end in turns]
    return bursts, bs.on_air(rng, bursts, n)


def ports_of(bursts, found, least_db=15):
    table = np.array([bs.port_sinrs_db(sent, found.sources) for sent in bursts])
    assert table.max(axis=1).min() > least_db
    return list(table.argmax(axis=1))


@pytest.mark.parametrize("seed", range(3))
def test_steady_signals_that_outnumber_the_antennas_each_get_an_output(seed):
    bursts, x = channels(np.random.default_rng(seed), 2)
    found = bss.separate(x)
    ports = ports_of(bursts, found)
    assert sorted(ports) == list(range(len(found.sources)))
    assert np.var(found.sources, axis=1) == pytest.approx(1, abs=0.2)
    assert found.status["offsets"][ports] == pytest.approx([b.offset for b in bursts], abs=0.002)
    truth = [bs.port_sinrs_db(sent, found.sources).max() for sent in bursts]
    assert found.status["sinr_db"][ports] == pytest.approx(truth, abs=4)
    assert abs(found.mixing[:, ports].T) == pytest.approx(
        abs(np.array([b.signature for b in bursts])), rel=0.1, abs=0.1
    )


@pytest.mark.parametrize("seed", range(4))
def test_narrow_signals_below_the_noise_of_the_whole_band_are_heard_from_the_start(seed):
    rng, n = np.random.default_rng(seed), 130_000
    places = [(-0.3, 8, 30), (-0.1, 8, 30), (0.1, 96, 20), (0.3, 96, 20)]
    bursts = [
        bs.burst(rng, a, 0, n, *at) for a, at in zip(rs.gaussian(rng, 4, 4), places, strict=True)
    ]
    ports_of(bursts, bss.separate(bs.on_air(rng, bursts, n)), 20)


@pytest.mark.parametrize("method", ["auto", "band"])
def test_the_outputs_do_not_depend_on_the_threads(method, monkeypatch):
    _, x = channels(np.random.default_rng(4), 2)
    alone = bss.separate(x, method=method)
    monkeypatch.setattr("gnuradio.bss.arrays.SAMPLES_PER_THREAD", 1000)
    assert alone.status["method"] == "band"
    assert np.array_equal(bss.separate(x, method=method).sources, alone.sources)


TURNS = [(0, 5000, 45_000), (1, 30_000, 80_000), (2, 60_000, 110_000), (3, 95_000, 140_000)]
TURNS += [(0, 125_000, 170_000)]


def test_a_talker_keeps_its_port_and_gets_it_back():
    bursts, x = talkers(np.random.default_rng(3), TURNS, 180_000)
    found = bss.separate(x)
    assert ports_of(bursts, found) == [0, 1, 2, 3, 0]
    for name, edge in ("key_up", 1), ("key_down", 2):
        events = sorted((e["sample"], e["output"]) for e in found.events if e["event"] == name)
        assert [port for _, port in events] == [turn[0] for turn in TURNS]
        assert [at for at, _ in events] == pytest.approx([turn[edge] for turn in TURNS], abs=40)
    assert not found.sources[1, 85_000:].any()


def test_ports_are_shared_when_there_are_few():
    bursts, x = talkers(np.random.default_rng(3), TURNS, 180_000)
    found = bss.separate(x, 2)
    assert ports_of(bursts, found) == [0, 1, 0, 1, 0]
    assert "warning" not in found.status


def test_the_status_says_what_found_no_port():
    bursts, x = channels(np.random.default_rng(4), 3)
    found = bss.separate(x, 3, "band", rate=RATE)
    assert (found.status["left_out"], len(found.sources)) == (2, 3)
    assert "left out" in found.status["warning"]
    assert sum(bs.port_sinrs_db(sent, found.sources).max() > 15 for sent in bursts) == 3


def test_pins_choose_by_frequency_bandwidth_and_signature():
    bursts, x = channels(np.random.default_rng(5), 4)
    pins = [100e3, {"bandwidth": 6e3}, {"signature": bursts[1].signature}]
    found = bss.separate(x, 3, rate=RATE, pins=pins)
    assert ports_of([bursts[3], bursts[2], bursts[1]], found) == [0, 1, 2]
    assert "warning" not in found.status


def test_a_band_keeps_the_rest_out():
    bursts, x = channels(np.random.default_rng(6), 2)
    found = bss.separate(x, rate=RATE, band=(-300e3, 100e3))
    assert sorted(ports_of(bursts[:2], found)) == list(range(len(found.sources)))


def test_voice_rates_lag_by_a_tenth_of_a_second_at_most():
    rate, piece = 48_000, 48
    turns = [(0, 15_000, 40_000), (1, 30_000, 60_000), (2, 50_000, 70_000)]
    bursts, x = talkers(np.random.default_rng(7), turns, 76_000)
    stream = _core.separator(3, True, 3, "auto", True, 0, {}, rate)
    outputs = np.zeros_like(x)
    done, lags = 0, []
    for at in range(0, x.shape[1], piece):
        done += stream.process(x[:, at : at + piece], outputs[:, done:])[1]
        lags.append((at + piece - done, done))
    assert max(lag for lag, made in lags if made == 0) <= 0.25 * rate
    assert max(lag for lag, made in lags if made > 0) <= 0.1 * rate

    assert min(bs.port_sinrs_db(sent, outputs).max() for sent in bursts) > 15


def test_pinned_transmitters_are_followed_through_fading():
    rng, n = np.random.default_rng(8), 160_000
    truth = signal.resample_poly(rs.sources(rng, ["qpsk", "gmsk", "qpsk"], n // 8), 8, 1, axis=1)
    truth *= np.exp(2j * np.pi * np.outer([0.13, 0.13, -0.26], np.arange(n)))
    paths = 6 * fs.clarke(rng, (4, 3), n, 30 / 384e3)
    paths[:, 2] = paths[:, 2, :1]
    found = bss.separate(fs.received(rng, truth, paths).x, 3, rate=384e3, pins=[50e3, 50e3, -100e3])
    table = fs.piece_sinr_db(truth, found.sources)
    ports = table.mean(-1).argmax(1)
    assert sorted(ports[:2]) == [0, 1] and ports[2] == 2
    assert np.mean(table[range(3), ports] > 15, axis=1).min() > 0.95
    assert found.status["sinr_db"][ports] == pytest.approx(table[range(3), ports].mean(1), abs=4)
    assert found.status["doppler_hz"][:2] == pytest.approx(30, rel=0.3)


def test_fading_that_is_not_followed_is_warned_of():
    """Five channels fade, and there are four lanes."""
    rng, n = np.random.default_rng(9), 80_000
    truth = signal.resample_poly(rs.sources(rng, ["qpsk"] * 5, n // 8), 8, 1, axis=1)
    truth *= np.exp(2j * np.pi * np.outer(np.linspace(-0.36, 0.36, 5), np.arange(n)))
    scene = fs.received(rng, truth, 6 * fs.clarke(rng, (3, 5), n, 40 / 384e3))
    status = bss.separate(scene.x, method="band", rate=384e3).status
    assert "not followed" in status["warning"]
    assert np.isnan(status["sinr_db"]).any()


def test_real_samples_are_refused():
    with pytest.raises(ValueError, match="needs complex"):
        bss.separate(np.ones((2, 1000)), method="band")


@pytest.mark.parametrize("delays", [[0, 700], [0, 20_000, 9000, 333]])
@pytest.mark.parametrize("seed", [11, 12, 13])
def test_a_raw_band_from_radios_that_start_apart(delays, seed):
    rng = np.random.default_rng(seed)
    carriers = np.array([-0.33, -0.331, -0.1, 0.12, 0.121, 0.4])
    n = 160_000
    narrow = [
        signal.resample(rs.modulated(rng, kind, n // 10, 0), n) for kind in ["qpsk", "gmsk"] * 3
    ]
    truth = narrow * np.exp(2j * np.pi * np.outer(carriers, range(n)))
    steering = np.exp(2j * np.pi * np.outer(range(len(delays)), [0, 0.45, 0.2, 0.3, 0.8, 0.65]))
    x = np.array([np.roll(row, delay) for row, delay in zip(steering @ truth, delays, strict=True)])
    found = bss.separate(rs.with_noise(rng, x, 20)).sources
    assert rs.sinr_db(truth[:, 70_000:130_000], found[:, 70_000:130_000]).min() > 20
