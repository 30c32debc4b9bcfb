"""The API and the studio, on real Ray Serve."""

import io
import os
import re
import socket
import tempfile
import time
from contextlib import suppress
from urllib.parse import urlsplit

import httpx
import numpy as np
import psutil
import pytest
import soundfile
from servers import wait_for

import descant
from descant.bench.serving import replicas
from descant.serving.client import ServiceError


def wav(content):
    return soundfile.read(io.BytesIO(content), dtype="int16")[0]


def test_a_song_streams_and_its_files_are_what_sing_makes(service, scores, starter, tmp_path):
    client = service.client
    song = client.sing(scores.long, "folk", seed=3, tempo=400)
    pieces = client.stream(song)
    early = next(pieces) + next(pieces)
    assert client.status(song)["status"] == "running"
    streamed = wav(early + b"".join(pieces))
    status = client.download(song, tmp_path)
    assert (status["seed"], status["models"]["fingerprint"], status["progress"]) == (3, starter.fingerprint, 1)
    mix, vocal, backing = (wav((tmp_path / f"{name}.wav").read_bytes()) for name in ("song", "vocal", "accompaniment"))
    assert np.array_equal(streamed, mix)
    assert np.array_equal(wav(b"".join(client.stream(song, stems=True))), np.stack([vocal, backing], axis=1))
    here = descant.sing(scores.long, "folk", seed=3, tempo=400, models=starter, progress=False)
    assert np.corrcoef(mix, here.mix)[0, 1] > 0.9  # threads change the rounding, and so a few draws
    assert (tmp_path / "lyrics.lrc").read_text() == here.lyrics
    wait_for(
        lambda: {path.name for path in (service.songs / "songs" / song).iterdir()} == {"end.json", *status["files"]}
    )


def test_the_whole_chain_from_a_clip_and_from_a_recording(service, scores, starter, tmp_path):
    client = service.client
    client.download(client.sing(scores.short, "jazz", intro=1), tmp_path)
    clip = tmp_path / "accompaniment.wav"
    assert [len(line["text"].split()) <= 4 for line in client.lyrics(clip, 3, syllables=4)] == [True] * 3
    status = client.download(client.sing(scores.short, "jazz", lyrics_from=clip), tmp_path / "new")
    assert (tmp_path / "new/lyrics.txt").read_text() == status["new_words"] != "sing for me\n"
    status = client.download(client.accompany(tmp_path / "vocal.wav", "church organ"), tmp_path / "organ")
    assert soundfile.read(tmp_path / "organ/accompaniment.wav")[0].std() > 0.01
    assert status["duration_s"] == soundfile.info(clip).duration


@pytest.mark.parametrize(
    ("path", "files", "fields", "message"),
    [
        ("songs", {"score": ("../my $ong.xml", "<score")}, {"prompt": "pop"}, r"^my \$ong\.xml: .*truncated"),
        ("songs", {"score": "short"}, {"prompt": "qzxv"}, "no word that this model set knows"),
        ("songs", {"score": "short"}, {"prompt": "pop", "singer": "x"}, "Choose from: ljspeech"),
        ("songs", {"score": "short"}, {"prompt": "pop", "lyrics": "far too many words"}, "^lyrics: "),
        ("songs", {"score": "short"}, {"prompt": "pop", "sead": 1}, "Bad field sead"),
        ("songs", {"score": "long"}, {"prompt": "pop", "tempo": 60}, "may last 4:00"),
        ("accompaniments", {"vocal": ("me.wav", "text")}, {"prompt": "pop"}, r"^me\.wav can't be read as audio"),
        ("lyrics", {"clip": "silence"}, {}, r"^silence\.wav is silent"),
    ],
)
def test_bad_input_gets_the_commands_message(service, scores, path, files, fields, message):
    soundfile.write(silence := io.BytesIO(), np.zeros(24000), 8000, format="WAV")
    known = {name: (file.name, file.read_bytes()) for name, file in vars(scores).items()}
    known["silence"] = ("silence.wav", silence.getvalue())
    response = service.client.http.post(
        f"/v1/{path}", data=fields, files={k: known.get(x, x) for k, x in files.items()}
    )
    assert response.status_code == 422
    assert re.search(message, response.json()["detail"])


def test_cancelling_and_a_full_queue(service, scores):
    client = service.client
    songs = [client.sing(scores.long, "pop") for _ in range(6)]
    with socket.create_connection(("127.0.0.1", urlsplit(service.url).port), timeout=20) as unsent:
        unsent.sendall(b"POST /v1/songs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n\r\n")
        answer = unsent.recv(4096).decode()
    assert answer.startswith("HTTP/1.1 429")
    assert "retry-after" in answer.lower()
    pieces = client.stream(songs[0])
    next(pieces)
    assert client.status(songs[-1])["status"] == "queued"
    assert {client.cancel(song)["status"] for song in reversed(songs)} == {"cancelled"}
    with pytest.raises(ServiceError, match="broke off"):
        list(pieces)
    assert client.http.get(f"/v1/songs/{songs[0]}/song.wav").status_code == 409
    wait_for(lambda: not list((service.songs / "active").iterdir()), 30)
    assert client.cancel(client.wait(client.sing(scores.short, "pop"))["id"])["status"] == "done"
    client.http.delete(f"/v1/songs/{songs[0]}?erase=true")
    assert client.http.get(f"/v1/songs/{songs[0]}").status_code == 404


def test_a_song_goes_on_when_storage_comes_back(service, scores):
    client, away = service.client, service.songs.with_name("away")
    song = client.sing(scores.long, "pop", tempo=400)
    wait_for(lambda: client.status(song)["progress"])
    while not service.songs.is_file():  # a write may make the folder again in between
        service.songs.rename(away if not away.exists() else tempfile.mkdtemp(dir=away.parent))
        with suppress(OSError):
            service.songs.write_text("")
    assert client.http.get(f"/v1/songs/{song}").status_code == 503
    time.sleep(1.5)
    service.songs.unlink()
    away.rename(service.songs)
    assert client.wait(song)["status"] == "done"


def test_other_sites_and_large_uploads_are_refused(service):
    http = service.client.http
    for headers in ({"Origin": "http://other.test"}, {"Host": "other.test"}, {"Sec-Fetch-Site": "cross-site"}):
        assert http.post("/v1/songs", headers=headers).status_code == 403
    assert http.post("/v1/lyrics", files={"clip": ("a.wav", bytes(3_000_000))}).status_code == 413
    opening = b'--x\r\nContent-Disposition: form-data; name="clip"; filename="a.wav"\r\n\r\n'
    unsized = {
        "content": iter([opening, bytes(3_000_000)]),
        "headers": {"Content-Type": "multipart/form-data; boundary=x"},
    }
    assert http.post("/v1/lyrics", **unsized).status_code == 413


def test_every_listener_is_on_loopback_or_wants_rays_token(service):
    import grpc

    ports = set()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            listening = [each.laddr for each in process.net_connections() if each.status == psutil.CONN_LISTEN]
            ports |= {port for ip, port in listening if ip.removeprefix("::ffff:") not in ("127.0.0.1", "::1")}
    assert urlsplit(service.url).port not in ports
    for port in ports:
        with (
            grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel,
            pytest.raises(grpc.RpcError) as refusal,
        ):
            channel.unary_unary("/ray.serve.ASGIService/HandleRequest")(b"", timeout=20)
        assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_each_stage_has_metrics(service, scores, cluster):
    service.client.wait(service.client.sing(scores.short, "pop"))
    url = f"http://127.0.0.1:{cluster.nodes()[0]['MetricsExportPort']}/metrics"
    token = {"Authorization": f"Bearer {os.environ['RAY_AUTH_TOKEN']}"}
    pattern = r'descant_chunk_seconds_count{[^}]*deployment="([\w-]+)"'
    wait_for(lambda: len(set(re.findall(pattern, httpx.get(url, headers=token).text))) == 4, 40)


@pytest.fixture
def page(service, browse):
    return browse(service.url)


def test_the_studio_sings_by_keyboard_on_a_phone_and_keeps_lyrics_as_text(page, scores, tmp_path):
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    for name in ("Small Hours", "City Lights", "Morning Train"):
        page.get_by_role("button", name=name).click()
        expect(page.locator("#title")).to_have_text(name)
        expect(page.locator("#notices li")).to_have_count(0)
    page.fill("#abc", "X:1\nK:C\nC D E|")
    expect(page.get_by_role("alert")).to_contain_text("typed.abc: no note has lyrics")
    page.fill("#abc", "X:1\nT:<img src=x>\nL:1/4\nQ:1/4=100\nK:C\nC E G z|G E C2|\nw: <b>sing</b> for me, sing a song")
    page.press("#prompt", "Enter")
    expect(page.locator("#status")).to_have_text("Done")
    expect(page.locator("#title")).to_have_text("<img src=x>")
    expect(page.locator("#roll text").first).to_have_text("<b>sing</b>")
    expect(page.locator("#lyrics [aria-current]")).to_have_text("sing a song")
    assert page.locator("main img, main b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    page.press("#mute-vocal", "Space")
    expect(page.locator("#mute-vocal")).to_have_attribute("aria-pressed", "true")
    with page.expect_download() as saved:
        page.get_by_role("button", name="vocal.wav").press("Enter")
    saved.value.save_as(tmp_path / "vocal.wav")

    page.set_input_files("#audio", tmp_path / "vocal.wav")
    page.click("#suggest")
    expect(page.locator("#ideas li")).to_have_count(10)
    page.click("#accompany")
    expect(page.locator("#title")).to_have_text("vocal.wav")
    expect(page.locator("#downloads button")).to_have_count(3)
    page.set_input_files("#score", scores.short)
    page.click("#rewrite")
    expect(page.locator("#downloads")).to_contain_text("lyrics.txt")

    page.click("#record")
    expect(page.locator("#record")).to_have_text("Stop")
    page.wait_for_timeout(500)
    page.click("#record")
    expect(page.locator("#audio")).to_have_value(re.compile("recording.wav"))
    page.click("#suggest")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("recording.wav is (too short|silent)"))
    page.get_by_role("link", name="API").click()
    expect(page.locator("section").first).to_contain_text("lyrics_from")


def test_a_killed_replica_breaks_no_stream_and_a_song_that_always_fails_says_why(service, scores, cluster, tmp_path):
    client = service.client
    pieces = client.stream(song := client.sing(scores.long, "pop"))
    early = next(pieces) + next(pieces)
    cluster.kill(replicas("v2a")[0])
    streamed = wav(early + b"".join(pieces))
    assert client.download(song, tmp_path)["attempts"] == 2
    assert np.array_equal(streamed, wav((tmp_path / "song.wav").read_bytes()))

    (service.models / "svs/weights.safetensors").write_bytes(b"damaged")
    cluster.kill(replicas("svs")[0])
    status = client.wait(client.sing(scores.short, "pop"))
    assert (status["status"], status["attempts"]) == ("failed", 3)
    assert "weights.safetensors is missing, damaged" in status["error"]
