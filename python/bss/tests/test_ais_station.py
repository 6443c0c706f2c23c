# SPDX-License-Identifier: GPL-3.0-or-later
"""`gr_bss ais` as a station: real drivers, several receivers, and whatever its users record."""

import json
import operator
import re
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from threading import Timer

import numpy as np
import pytest
from ais_scenes import noise, scene, share_received
from gnuradio import bss
from gnuradio.bss import ais
from gnuradio.bss.cli.ais_outlets import Address, TcpClient
from recording_files import save_sigmf
from running import gr_bss, wait_until
from scipy.io import wavfile
from usb_radios import Bus

RATE = 96e3
X, SENT = scene(71, 4)
RAW = ["x.cf32", "--rate", "96k"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.tofile("x.cf32")


@pytest.fixture
def bus(tmp_path, monkeypatch):
    return Bus(tmp_path, monkeypatch)


def received(*words):
    done = gr_bss("ais", *words, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def payloads(result):
    return [message["payload"] for message in result["messages"]]


@contextmanager
def started(*words):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(["gr_bss", "ais", *words], **pipes) as process:
        watchdog = Timer(30, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def wait_for(process, payload):
    while (message := json.loads(process.stdout.readline()))["payload"] != payload:
        pass
    return message


def next_warning(process):
    while not (line := process.stderr.readline().decode()).startswith("gr_bss"):
        assert line
    return next_warning(process) if "dropped samples" in line else line


@pytest.mark.parametrize(("kind", "rate"), [("rtlsdr", 1536e3), ("hackrf", 2e6), ("airspy", 2.5e6)])
def test_each_real_driver_receives_by_default(bus, kind, rate):
    x, sent = scene(72, 2, rate=rate, ebn0=30)
    bus.plug(x, kind=kind)
    result = received("--device", f"driver={kind}", "--duration", 0.5)
    assert set(payloads(result)) == set(sent)
    assert (bus.settings()["rate"], bus.settings()["frequency"]) == (rate, 162e6)


def test_serial_ppm_and_automatic_gain_reach_the_dongle(bus):
    x, sent = scene(73, 2, rate=288e3)
    bus.plug(X, "first")
    bus.plug(x, "second")
    words = ["--serial", "second", "--ppm", "-42", "--gain", "auto", "--rate", "288k"]
    result = received("--device", "driver=rtlsdr,biastee=true", *words, "--duration", 0.4)
    assert set(payloads(result)) == set(sent)
    wanted = {"ppm": -42, "agc": 1, "bias_tee": 1, "frequency": 162e6, "rate": 288e3}
    assert bus.settings("second") == wanted


def test_a_radio_with_no_correction_of_its_own_is_tuned_for_its_ppm(bus):
    bus.plug(X, kind="hackrf")
    received("--device", "driver=hackrf", "--ppm", 50, "--duration", 0.01)
    assert bus.settings()["frequency"] * (1 + 50e-6) == pytest.approx(162e6, abs=2)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--rate", "1536k"], "try 2000000"),
        (["--gain", "auto"], "no automatic gain"),
        (["--gain", "500"], "gain goes from 0 to 116"),
        (["--serial", "7"], "no such radio"),
        (["--device", "driver=hackrf"], "named twice"),
    ],
)
def test_what_a_radio_cannot_do_gets_one_line(bus, words, cause):
    bus.plug(X, kind="hackrf")
    done = gr_bss("ais", "--device", "driver=hackrf", *words)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert cause in done.stderr


@pytest.mark.parametrize(("kind", "rate"), [("rtlsdr", 1536e3), ("airspy", 2.5e6)])
def test_a_radio_that_is_unplugged_comes_back(bus, kind, rate):
    (x, (first,)), (y, (second,)) = (scene(seed, 1, rate=rate, ebn0=30) for seed in (74, 75))
    bus.plug(x, kind=kind)
    with started("--device", f"driver={kind}", "--json-lines") as process:
        wait_for(process, first)
        bus.unplug(kind=kind)
        assert "is lost" in next_warning(process)
        plugged = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime())
        bus.plug(y, kind=kind)
        assert "is back" in next_warning(process)
        assert wait_for(process, second)["utc"] > plugged
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0


@pytest.mark.parametrize("words", [["--duration", "2"], []])
def test_a_radio_that_stays_unplugged_ends_on_time_or_at_the_first_signal(bus, words):
    bus.plug(X)
    with started("--device", "driver=rtlsdr", "--json", *words) as process:
        wait_until(lambda: Path("1.log").exists() and "gain" in bus.settings())
        bus.unplug()
        assert "is lost" in next_warning(process)
        if not words:
            process.send_signal(signal.SIGINT)
        assert json.loads(process.communicate(timeout=30)[0])["count"] == 0
        assert process.returncode == 1


def test_two_dongles_give_each_message_once(bus):
    (both, shared), (more, own) = (
        scene(s, 1, rate=288e3, shift=f) for s, f in [(76, 0), (77, 5e4)]
    )
    quiet = noise(np.random.default_rng(0), 1, 1, 288e3, 20)  # so that they repeat once a second
    bus.plug(np.hstack([both, quiet]), "1")
    bus.plug(np.hstack([both + more, quiet]), "2")
    radios = [
        "--device",
        "driver=rtlsdr,serial=1,ppm=3",
        "--device",
        "driver=rtlsdr,serial=2,gain=9",
    ]
    result = received(*radios, "--rate", "288k", "--duration", 2)
    first, second = (each["messages"] for each in result["receivers"])
    assert set(payloads(result)) == {*shared, *own}
    assert first and result["count"] == first + second - result["duplicates"]
    assert 1 <= payloads(result).count(*shared) <= 2
    assert (bus.settings("1")["ppm"], bus.settings("2")["gain"]) == (3, 9)


def test_independent_recordings_merge_but_a_ship_may_repeat_itself():
    other, more = scene(78, 2)
    np.hstack([X, other, X]).tofile("far.cf32")
    np.hstack([0 * other, X]).tofile("late.cf32")
    result = received("late.cf32", "far.cf32", "--rate", "96k", "--independent")
    assert payloads(result) == [*SENT, *more, *SENT]
    assert result["duplicates"] == len(SENT)
    assert {message["receiver"] for message in result["messages"]} == {1}


def test_ctrl_c_on_a_stalled_pipe_keeps_the_json():
    with started("-", "--rate", "96k", "--format", "cf32", "--json") as process:
        process.stdin.write(X.tobytes() + bytes(1 << 17))  # more than the pipe holds
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
        assert share_received(json.loads(process.stdout.read())["messages"], SENT) == 1


def test_a_server_that_greets_and_reads_slowly_gets_everything():
    def serve():
        with server.accept()[0] as connection:
            heard = b""
            while more := connection.recv(8192):
                heard += more
                connection.sendall(b"welcome\r\n")
                time.sleep(0.005)
            return heard

    sentences = b"".join(b"%047d\r\n" % number for number in range(8000))
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8192)
        serving = pool.submit(serve)
        outlet = TcpClient(Address(*server.getsockname()), live=False)
        outlet.send(sentences)
        outlet.finish()
        outlet.close()
        assert serving.result(30) == sentences


def test_a_server_that_hangs_up_without_reading_is_an_error():
    server = socket.create_server(("127.0.0.1", 0))
    with server, started(*RAW, "--tcp", str(server.getsockname()[1])) as process:
        with server.accept()[0] as connection:
            connection.recv(1)
        assert process.wait(30) == 1


def test_each_capture_has_its_own_time_and_frequency():
    y, more = scene(79, 4, shift=-10e3)
    captures = [
        {"sample_start": 0, "frequency": 162e6, "datetime": "2024-05-06T07:00:00Z"},
        {"sample_start": X.shape[1], "frequency": 162.01e6, "datetime": "2024-05-06T09:00:00Z"},
    ]
    save_sigmf(Path("x"), np.hstack([X, y]).astype(complex), captures, sample_rate=RATE)
    result = received("x")
    assert payloads(result) == [*SENT, *more]
    for message in result["messages"]:
        hour, (_, start) = (
            ("07" if message["payload"] in SENT else "09"),
            (SENT | more)[message["payload"]],
        )
        assert message["utc"].startswith(f"2024-05-06T{hour}:00:")
        assert float(message["utc"][17:-1]) == pytest.approx(start, abs=1e-4)


def test_a_burst_that_began_just_before_a_capture_has_that_captures_time():
    payload, (_, start) = list(SENT.items())[1]
    cut = round(start * RATE) + 20
    captures = [
        {"sample_start": 0, "datetime": "2024-05-06T07:00:00Z"},
        {"sample_start": cut, "datetime": "2024-05-06T09:00:01Z"},
    ]
    save_sigmf(Path("x"), X.astype(complex), captures, sample_rate=RATE)
    (message,) = (m for m in received("x")["messages"] if m["payload"] == payload)
    assert message["utc"].startswith("2024-05-06T09:00:00.999")


def test_a_recording_may_start_on_another_band():
    captures = [
        {"sample_start": n * X.shape[1], "frequency": hz} for n, hz in enumerate([1e8, 162e6])
    ]
    save_sigmf(Path("x"), np.hstack([X, X]).astype(complex), captures, sample_rate=RATE)
    assert payloads(received("x")) == list(SENT)


def test_tag_blocks_own_ship_and_saved_bursts():
    bss.write_recording("x", X / 10, rate=RATE, frequency=162e6, time="2024-05-06T07:08:09Z")
    own = int(next(iter(SENT))[2:10], 16) >> 2
    words = ["--station", "Pier 4", "--own-mmsi", own, "--save-bursts", "bursts"]
    lines = gr_bss("ais", "x", *words).stdout.splitlines()
    assert [ais.from_nmea(line).hex() for line in lines] == list(SENT)
    assert ["!AIVDO" in line for line in lines] == [True, False, False, False]
    for line in lines:
        block, checksum = re.match(r"\\(.*)\*(\w\w)\\!", line).groups()
        assert reduce(operator.xor, block.encode()) == int(checksum, 16)
        tags = dict(tag.split(":") for tag in block.split(","))
        assert (tags["s"], tags["c"]) == ("Pier 4", "1714979289")
        assert float(tags["t"].removesuffix("dB")) == pytest.approx(-20, abs=1)
    again = received("bursts")["messages"]
    assert [(m["payload"], m["channel"]) for m in again] == [(p, SENT[p][0]) for p in SENT]
    for message in again:
        assert float(message["utc"][17:-1]) == pytest.approx(
            9 + SENT[message["payload"]][1], abs=1e-4
        )
    assert "--force" in gr_bss("ais", "x", *words).stderr


def audio(seed):
    x, sent = scene(seed, 4, rate=48e3, shift=25e3, spacing=1, ebn0=30)
    return (1e4 * np.angle(x[0, 1:] * x[0, :-1].conj())).astype(np.int16), sent


@pytest.mark.parametrize("right_seed", [80, 81])
def test_stereo_audio_is_two_channels_or_one_twice(right_seed):
    (left, on_a), (right, on_b) = audio(80), audio(right_seed)
    wavfile.write("x.wav", 48000, np.stack([left, right], axis=1))
    heard = sorted((m["payload"], m["channel"]) for m in received("x.wav")["messages"])
    assert heard == sorted((dict.fromkeys(on_b, "B") | dict.fromkeys(on_a, "A")).items())


def test_one_channel_at_an_unknown_frequency():
    x, sent = scene(82, 4, rate=48e3, shift=25e3, spacing=1)
    wavfile.write("x.wav", 48000, np.stack([x[0].real, x[0].imag], axis=1))
    assert payloads(received("x.wav")) == list(sent)


def test_a_real_burst_in_a_table_of_text(data_dir):
    result = received(data_dir / "ais/ushant-burst.txt", "--rate", 31250)
    assert [message["mmsi"] for message in result["messages"]] == [305323000]


def test_a_run_that_receives_nothing_says_what_it_assumed():
    scene(83, 2, decibels=())[0].tofile("x.cf32")
    assert re.search("x.cf32: .*162.* MHz", gr_bss("ais", *RAW).stderr)
