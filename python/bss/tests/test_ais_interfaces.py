# SPDX-License-Identifier: GPL-3.0-or-later
"""The AIS blocks, examples and command give what the array function gives."""

import json
import signal
import socket
import subprocess
import time

import numpy as np
import pmt
import pytest
from ais_scenes import SLOT, scene, share_received
from gnuradio import blocks, bss, gr
from gnuradio.bss import ais
from gnuradio.bss.cli.ais_outlets import Address, TcpClient
from gnuradio.bss.recordings import write_recording
from scipy.io import wavfile

RATE = 96e3
X, SENT = scene(31, 6, (0, 3), geometry="orbit")
MESSAGES = ais.receive(X, RATE)
SENTENCES = "".join(m["nmea"] for m in MESSAGES).encode()
RAW = ["x.cf32", "--rate", "96k"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.tofile("x.cf32")


def command(*words, **options):
    return subprocess.run(["gr_bss", "ais", *words], capture_output=True, timeout=60, **options)


def start(*words):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(["gr_bss", "ais", *words], **pipes)


def stored(sink):
    return [ais.from_pdu(sink.get_message(i)) for i in range(sink.num_messages())]


def listening(kind):
    server = socket.socket(socket.AF_INET, kind)
    server.bind(("127.0.0.1", 0))
    server.settimeout(30)
    if kind == socket.SOCK_STREAM:
        server.listen()
    return server, f"127.0.0.1:{server.getsockname()[1]}"


@pytest.mark.parametrize("antennas", [1, 3])
def test_the_block_gives_every_message_even_at_the_very_end_and_again_after_a_restart(antennas):
    x, sent = scene(32, 4, (0, 3), antennas=antennas)
    x = x[:, : int((max(start for _, start in sent.values()) + 0.95 * SLOT) * RATE)]
    graph, receiver, sink = gr.top_block(), bss.ais_receiver(antennas, RATE), blocks.message_debug()
    sources = [blocks.vector_source_c(row) for row in x]
    for port, source in enumerate(sources):
        graph.connect(source, (receiver, port))
    graph.msg_connect(receiver, "pdus", sink, "store")
    graph.run()
    expected = ais.receive(x, RATE)
    assert share_received(expected, sent) == 1
    assert stored(sink) == expected
    for source in sources:
        source.rewind()
    graph.run()
    assert pmt.to_python(receiver.status())["messages"] == len(expected)


def test_the_block_takes_audio():
    x, sent = scene(36, 4, rate=48e3, shift=25e3, spacing=1, ebn0=30)
    graph, sink = gr.top_block(), blocks.message_debug()
    receiver = bss.ais_receiver(1, 48e3, audio=True)
    graph.connect(blocks.vector_source_f(np.angle(x[0, 1:] * x[0, :-1].conj())), receiver)
    graph.msg_connect(receiver, "pdus", sink, "store")
    graph.run()
    assert share_received(stored(sink), sent) == 1


def test_the_traffic_block_is_the_array_function():
    options = {"load": 1, "seed": 4, "fading": True, "geometry": "orbit", "slots": 6}
    x, sent = ais.traffic(rate=RATE, **options)
    graph, source = gr.top_block(), bss.ais_traffic_source(1, RATE, **options)
    samples, truth = blocks.vector_sink_c(), blocks.message_debug()
    graph.connect(source, blocks.head(8, x.shape[1]), samples)
    graph.msg_connect(source, "sent", truth, "store")
    graph.run()
    assert np.array_equal(samples.data(), x[0])
    assert stored(truth) == sent


def test_the_command_prints_sentences_and_ends_with_the_counts():
    done = command(*RAW)
    assert share_received(MESSAGES, SENT) == 1
    assert done.stdout == SENTENCES.replace(b"\r", b"")
    assert done.stderr == b"gr_bss: 12 messages in 0.4 s, 12 of them from collisions\n"


def test_the_frequency_and_the_time_come_from_the_recording():
    x, sent = scene(33, 4, antennas=2, rate=250e3, shift=-70e3)
    write_recording("x.sigmf-meta", x, rate=250e3, frequency=162.07e6, time="2024-05-06T07:08:09Z")
    result = json.loads(command("x.sigmf-meta", "--json").stdout)
    assert share_received(result["messages"], sent) == 1
    assert result["count"] == 4
    assert (
        result["messages"][0]["utc"]
        == f"2024-05-06T07:08:{9 + result['messages'][0]['time']:09.6f}Z"
    )


def test_a_stereo_wav_is_i_and_q_without_a_flag():
    x, sent = scene(35, 4)
    wavfile.write("x.wav", 96000, np.stack([x[0].real, x[0].imag], axis=1))
    assert share_received(json.loads(command("x.wav", "--json").stdout)["messages"], sent) == 1


def test_a_mono_wav_is_audio():
    x, sent = scene(34, 4, rate=48e3, shift=25e3, spacing=1, ebn0=30)
    wavfile.write("x.wav", 48000, (1e4 * np.angle(x[0, 1:] * x[0, :-1].conj())).astype(np.int16))
    lines = command("x.wav", "--json-lines").stdout.splitlines()
    assert share_received(list(map(json.loads, lines)), sent) == 1


def test_a_file_through_a_pipe_is_not_live():
    data = np.round(20 * X.view(np.float32) + 127.5).astype(np.uint8).tobytes()
    done = command("-", "--rate", "96k", "--format", "cu8", "--json", input=data + b"x")
    heard = json.loads(done.stdout)["messages"]
    assert share_received(heard, SENT) == 1
    assert "utc" not in heard[0]
    assert b"middle of a sample" in done.stderr


def test_a_paced_pipe_is_live():
    with start("-", "--rate", "96k", "--format", "cf32", "--json-lines") as process:
        process.stdin.write(X.tobytes())  # returns once the command reads
        time.sleep(0.6)
        process.stdin.write(bytes(8 * 96000))
        process.stdin.flush()
        first = json.loads(process.stdout.readline())  # while the pipe is still open
        process.communicate(timeout=60)
    assert first["payload"] == MESSAGES[0]["payload"]
    assert "utc" in first


def test_udp_and_tcp():
    udp, udp_place = listening(socket.SOCK_DGRAM)
    tcp, tcp_place = listening(socket.SOCK_STREAM)
    with udp, tcp:
        assert command(*RAW, "--udp", udp_place, "--tcp", tcp_place, "--quiet").stdout == b""
        assert [udp.recv(999) for _ in MESSAGES] == SENTENCES.splitlines(keepends=True)
        with tcp.accept()[0] as connection:
            assert connection.makefile("rb").read() == SENTENCES


def test_a_file_waits_for_its_listener():
    spare, place = listening(socket.SOCK_STREAM)
    target = spare.getsockname()
    spare.close()
    with start(*RAW, "--listen", place) as process:
        assert b"waiting" in process.stderr.readline()
        with socket.create_connection(target, 30) as connection:
            assert connection.makefile("rb").read() == SENTENCES


def test_a_live_connection_that_breaks_is_made_again(monkeypatch, capsys):
    monkeypatch.setattr("gnuradio.bss.cli.ais_outlets.RETRY_SECONDS", 0)
    server, _ = listening(socket.SOCK_STREAM)
    with server:
        outlet = TcpClient(Address(*server.getsockname()), live=True)
        server.accept()[0].close()
        for _ in range(4):
            outlet.send(b"x")
            time.sleep(0.02)
        with server.accept()[0] as connection:
            assert connection.recv(1) == b"x"
        outlet.close()
    assert capsys.readouterr().err.count("lost until it is back") == 1


def test_a_radio_for_a_set_time():
    done = command(
        "--device",
        "driver=bss_replay,file=x.cf32",
        "--rate",
        "96k",
        "--duration",
        str(X.shape[1] / RATE),
    )
    assert done.stdout == SENTENCES.replace(b"\r", b"")


def test_ctrl_c_ends_a_radio_in_good_order():
    with start("--device", "driver=bss_replay,file=x.cf32,paced=true", "--rate", "96k") as process:
        assert process.stdout.readline().strip() == SENTENCES.split()[0]
        process.send_signal(signal.SIGINT)
        assert b"from collisions" in process.communicate(timeout=60)[1]
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "INPUT or a --device"),
        (["x.cf32"], "--rate"),
        (["-"], "--format"),
        (["-", "--rate", "96k", "--format", "cu8"], "no samples"),
        ([*RAW, "--frequency", "100M"], "no AIS channel"),
        ([*RAW, "--udp", "nowhere"], "HOST:PORT"),
        (["x.cf32", "--rate", "8k"], "rate"),
        (["--device", "driver=bss_replay,file=missing"], "no samples in file"),
    ],
)
def test_bad_calls_get_one_line(words, cause):
    done = command(*words, input=b"")
    assert done.returncode != 0
    assert done.stdout == b""
    assert cause in done.stderr.decode()
    assert done.stderr.count(b"\n") == 1


def test_the_array_example_feeds_a_chart_plotter(compiled_examples):
    x, sent = scene(35, 2, (0, 0, 0), antennas=2, rate=2e6)
    x.T.tofile("array.cf32")
    plotter, place = listening(socket.SOCK_DGRAM)
    words = [
        "--device",
        "driver=bss_replay,file=array.cf32,channels=2,paced=true",
        "--port",
        place.split(":")[1],
    ]
    with (
        plotter,
        subprocess.Popen(
            ["python3", compiled_examples / "ais_coherent_array.py", *words], stdin=subprocess.PIPE
        ) as process,
    ):
        try:
            assert {ais.from_nmea(plotter.recv(999).decode()).hex() for _ in sent} == set(sent)
        finally:
            process.kill()
