"""Videos as people have them. Each is made here, so its history is known. bench/video has the figures."""

import io
import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from av.stream import Disposition
from PIL import Image
from typer.testing import CliRunner

from upscale_audit import InputError, detect
from upscale_audit.cli.app import app
from upscale_audit.imaging.detection.files import find_images_and_videos
from upscale_audit.imaging.detection.frames import is_cut_short
from upscale_audit.imaging.detection.shots import (
    UNREADABLE,
    WEAK_ALONE,
    ClassifiedPiece,
    Frame,
    Moment,
    as_shot,
    conclude,
)
from upscale_audit.imaging.detection.tables import Answer, caught
from upscale_audit.imaging.detection.verdict import TOO_LITTLE, WEAK_PEAK, Detection, undetermined
from upscale_audit.imaging.detection.video import Examination, classify_footage

NATIVE, UNCLEAR = Detection("native", 0.9), undetermined("soft")


def doubled(confidence):
    return Detection("upscaled", confidence, 2, 2, 2, (50, 50))


def story(found):
    return [(shot.verdict, shot.factor) for shot in found.shots]


def times(found):
    return [found.shots[0].start, *(shot.end for shot in found.shots)]


def pieces(*parts, cuts=True):
    """Of (detection, seconds), with the same sharpness throughout."""
    made, time = [], 0
    for detection, seconds in parts:
        moments = [Moment(start, 0) for start in np.arange(time, time + seconds, 0.2)]
        made.append(ClassifiedPiece(as_shot(detection, time, time + seconds), cuts or not made, False, moments))
        time += seconds
    return made


def test_an_upscaled_shot_between_two_cuts(video, pan):
    path = video("a.mp4", pan("camera", 2.3) + pan("astronaut", 2, 2) + pan("gravel", 1.7))
    found = detect(path)
    assert story(found) == [("native", None), ("upscaled", 2), ("native", None)]
    assert times(found) == pytest.approx([0, 2.3, 4.3, 6], abs=0.15)
    assert (found.verdict, found.source_size) == ("mixed", (168, 144))
    assert found.upscaled_share == pytest.approx(1 / 3, abs=0.04)
    quick = detect(path, quick=True)
    assert quick.quick and not quick.shots and quick.upscaled_share is None


def test_the_scaling_changes_without_a_cut(video, pan):
    frames = pan("camera", 5.5) + pan("camera", 2, 1.5, first=55) + pan("camera", 2, 3, first=75)
    found = detect(video("a.mkv", frames))
    assert story(found) == [("native", None), ("upscaled", 1.5), ("upscaled", 3)]
    assert times(found) == pytest.approx([0, 5.5, 7.5, 9.5], abs=0.5)


@pytest.mark.parametrize("name", ["astronaut", "camera"])
def test_a_dim_enlargement_is_not_cleared_for_its_codecs_noise(video, pan, name):
    frames = [frame // 8 + 64 for frame in pan(name, 1, 2)]
    assert detect(video("a.mp4", frames, preset="ultrafast", crf="23")).verdict != "native"


def test_native_shots_and_black_are_not_mixed(video, pan):
    frames = [frame for name in ("camera", "grass", "astronaut", "gravel") for frame in pan(name, 1)]
    found = detect(video("a.mp4", frames + [np.zeros_like(frames[0])] * 10))
    assert (found.verdict, found.upscaled_share) == ("native", 0)
    assert times(found) == pytest.approx([0, 1, 2, 3, 4, 5], abs=0.15) and "flat" in found.shots[-1].reason


@pytest.mark.parametrize(
    ("parts", "verdict", "share"),
    [
        ([(NATIVE, 8), (doubled(0.999), 2)], "mixed", 0.2),
        ([(NATIVE, 8), (doubled(0.95), 2)], "undetermined", 0),
        ([(NATIVE, 98), (doubled(0.95), 2)], "native", 0),
        ([(NATIVE, 19.5), (doubled(0.999), 0.5)], "native", 0),
        ([(NATIVE, 14), (doubled(0.8), 2), (doubled(0.95), 2), (doubled(0.999), 2)], "mixed", 0.2),
        ([(doubled(0.8), 4), (doubled(0.9), 4), (UNCLEAR, 2)], "upscaled", 0.8),
        ([(NATIVE, 2), (UNCLEAR, 8)], "undetermined", 0),
    ],
)
def test_what_a_video_concludes_from_its_shots(parts, verdict, share):
    found = conclude(pieces(*parts))
    assert (found.verdict, found.upscaled_share) == (verdict, share)
    assert bool(found.reason) == (verdict == "undetermined")
    assert all(shot.reason in (WEAK_ALONE, "soft") for shot in found.shots if shot.verdict == "undetermined")


def test_a_trace_too_weak_for_its_own_shot_still_keeps_the_video_from_being_native():
    assert conclude(pieces((NATIVE, 8), (undetermined(WEAK_PEAK), 2))).verdict == "undetermined"
    assert conclude(pieces((NATIVE, 8), (UNCLEAR, 2))).verdict == "native"


def test_an_unclear_part_after_a_jump_in_sharpness_keeps_the_video_from_being_native():
    clear, soft = pieces((NATIVE, 5), (UNCLEAR, 2))
    assert conclude([clear, soft]).verdict == "native"
    assert conclude([clear, replace(soft, after_cut=False, after_step=True)]).verdict == "undetermined"


def test_an_answer_spreads_over_a_steady_shot_only_if_most_of_it_agrees():
    most = conclude(pieces((doubled(0.999), 4), (UNCLEAR, 4), (doubled(0.999), 4), cuts=False))
    few = conclude(pieces((UNCLEAR, 4), (NATIVE, 4), (UNCLEAR, 4), cuts=False))
    assert story(most) == [("upscaled", 2)] and [shot.verdict for shot in few.shots].count("undetermined") == 2


def test_a_faint_change_is_timed_by_the_sharpness():
    made = pieces((NATIVE, 4), (doubled(0.999), 4), cuts=False)
    made[1].moments[5:] = [Moment(moment.start, -0.01) for moment in made[1].moments[5:]]
    assert times(conclude(made)) == pytest.approx([0, 5, 8])


def woven(frames):
    """Each pair of frames gives one field."""
    made = [frame.copy() for frame in frames[::2]]
    for frame, later in zip(made, frames[1::2], strict=True):
        frame[1::2] = later[1::2]
    return made


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize("flags", [{"flags": "+ildct+ilme"}, {}], ids=["flagged", "not flagged"])
@pytest.mark.parametrize("rows", [1, 2, 3])
def test_an_interlaced_native_is_not_accused(video, photo, rows, flags, quick):
    found = detect(video("a.mp4", woven([photo[n * rows :][:320] for n in range(12)]), **flags), quick=quick)
    # At one row a field, a frame is exactly what doubling its rows gives, and only the flag can tell.
    assert found.verdict == "native" or (rows == 1 and not flags and "interlacing" in found.reason)


@pytest.mark.parametrize(
    ("of_fields", "verdict"), [(NATIVE, "undetermined"), (Detection("native", 0.7), "upscaled"), (UNCLEAR, "upscaled")]
)
def test_clearly_native_fields_overrule_a_doubling(photo, of_fields, verdict):
    def classify(images):
        return Examination(doubled(0.999) if len(images[0]) == len(smooth) else of_fields, smooth, None)

    smooth = cv2.GaussianBlur(photo, (0, 0), 2)  # Nothing in it looks combed.
    assert classify_footage([Frame(smooth, 0, False)], classify).detection.verdict == verdict


def test_a_scene_that_stands_still_is_not_taken_for_interlaced(photo):
    def classify(images):
        return Examination(doubled(0.999) if len(images[0]) == len(smooth) else NATIVE, smooth, None)

    smooth = cv2.GaussianBlur(photo, (0, 0), 2)
    for rows, verdict in ((0, "upscaled"), (4, "undetermined")):
        frames = [Frame(np.roll(smooth, number * rows, axis=0), 0, False) for number in range(2)]
        assert classify_footage(frames, classify).detection.verdict == verdict


def test_an_interlaced_upscale_is_still_found(video, pan):
    found = detect(video("a.mp4", woven(pan("camera", 3.6, 3)[::3]), flags="+ildct+ilme"))
    assert (found.verdict, found.factor, found.source_size[0]) == ("upscaled", 3, 112)
    assert found.factor_y in (3, None)


@pytest.mark.parametrize("suffix", ["ts", "h264"])
def test_each_size_is_judged_by_itself(video, pan, tmp_path, suffix):
    parts = pan("camera", 2, size=(240, 192)), pan("camera", 2, 2), pan("camera", 2, 2, size=(288, 240))
    joined = tmp_path / f"joined.{suffix}"
    joined.write_bytes(b"".join(video(f"part.{suffix}", part).read_bytes() for part in parts))
    found = detect(joined)
    assert [shot.source_size for shot in found.shots] == [None, (168, 144), (144, 120)] and found.verdict == "mixed"
    assert times(found) == pytest.approx([0, 2, 4, 6], abs=0.25)


def cover(clip, marked):
    stream = clip.add_stream("mjpeg", 1, width=640, height=640, pix_fmt="yuvj420p")
    if marked:
        stream.disposition = Disposition.attached_pic.value
    noise = np.random.default_rng(0).integers(256, size=(640, 640, 3), dtype=np.uint8)
    return stream.encode(av.VideoFrame.from_ndarray(noise, format="rgb24")) + stream.encode()


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize(("name", "marked"), [("a.mp4", True), ("a.mp4", False), ("a.mkv", False)])
def test_the_video_is_judged_and_not_its_cover(video, pan, name, marked, quick):
    path = video(name, pan("camera", 1, 2), before=lambda clip: cover(clip, marked))
    assert detect(path, quick=quick).source_size == (168, 144)


def silence(sound, seconds):
    samples = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds), np.int16), format="s16", layout="mono")
    samples.sample_rate, samples.pts = 8000, 0
    return sound.encode(samples) + sound.encode()


def test_sound_that_outlasts_the_video_is_no_damage(video, pan):
    path = video(
        "a.mkv", pan("camera", 1), before=lambda clip: silence(clip.add_stream("flac", 8000, layout="mono"), 5)
    )
    assert times(detect(path)) == [0, 1]


@pytest.mark.parametrize(("name", "has_cover"), [("a.mp4", False), ("a.mp4", True), ("a.flac", True)])
def test_sound_alone_is_an_error(tmp_path, name, has_cover):
    with av.open(str(tmp_path / name), "w") as clip:
        sound = clip.add_stream("flac", 8000, layout="mono")
        packets = cover(clip, True) if has_cover else []
        clip.mux(packets + silence(sound, 1))
    with pytest.raises(InputError, match="holds no video, only sound"):
        detect(tmp_path / name)


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le"])
@pytest.mark.parametrize(("matrix", "code"), [("YCgCo", 8), ("bt2020c", 10), ("chroma-derived-c", 13), ("ICtCp", 14)])
def test_odd_colour_tags(video, pan, matrix, code, pixels):
    tags = f"colormatrix={matrix}:colorprim=bt2020:transfer=smpte2084"
    path = video("a.h264", pan("camera", 0.4, 2), pixels=pixels, **{"x264-params": f"{tags}:cpu-independent=1"})
    with av.open(str(path)) as clip:
        assert next(clip.decode(video=0)).colorspace == code
    assert detect(path).factor == 2


@pytest.mark.parametrize("bars", [(36, 0), (0, 240), (36, 48), (300, 0)])
def test_the_source_size_leaves_out_the_bars(video, pan, bars):
    frames = [np.pad(frame, [(side, side) for side in bars]) for frame in pan("gravel", 0.5, 2)]
    assert detect(video("a.mp4", frames)).source_size == (168, 144)


def test_a_dark_sky_is_no_bar(video, pan):
    frames = [np.pad(frame, [(60, 0), (0, 0)]) for frame in pan("gravel", 0.5, 2)]
    assert detect(video("a.mp4", frames)).source_size == (168, 174)


def test_a_subtitle_over_upscaled_footage(video, pan):
    frames = [cv2.resize(frame, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC) for frame in pan("astronaut", 0.6)]
    for frame in frames:
        for level, thickness in ((0, 6), (255, 2)):
            cv2.putText(frame, "We were never meant to be here.", (70, 530), 0, 1, level, thickness, cv2.LINE_AA)
    assert detect(video("a.mp4", frames)).factor == 2


def test_videos_under_any_name_are_found_and_read(video, pan, tmp_path, capsys):
    frames = pan("camera", 1, 2)
    paths = [
        video("in/a.vob", frames, codec="mpeg2video", container="vob", rate=25),
        video("in/b.h264", frames, rate=25),
        *(video(f"in/c-{kind}", frames, container=kind, rate=25) for kind in ("avi", "h264", "mp4", "mpegts")),
    ]
    (tmp_path / "in/song.m4a").write_bytes(b"\0\0\0\x20ftypM4A ")
    assert find_images_and_videos([tmp_path / "in"]) == paths and "song.m4a" in capsys.readouterr().err
    for path in paths:
        assert detect(path, quick=True).factor == pytest.approx(2, rel=0.02)
        assert (found := detect(path)).factor == 2 and times(found) == pytest.approx([0, 0.4], abs=0.1)


def test_what_is_missing_from_a_video_gets_no_verdict(video, pan):
    path = video("a.mkv", pan("camera", 6), g="5")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
    found = detect(path)
    assert found.verdict == "undetermined" and found.reason == UNREADABLE
    assert story(found) == [("native", None), ("undetermined", None)]
    assert times(found) == pytest.approx([0, 2, 6], abs=0.6)


def command(*arguments, piped=None):
    return CliRunner().invoke(app, ["detect", *map(str, arguments)], input=piped, catch_exceptions=False)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {"movflags": "faststart"}),
        ("fragments.mp4", {"movflags": "frag_keyframe+empty_moov"}),
        ("a.mkv", {}),
        ("a.flv", {}),
        ("a.avi", {"codec": "mpeg4"}),
        ("a.wmv", {"codec": "wmv2"}),
    ],
)
def test_a_mixed_video_that_is_cut_short_passes_no_gate(video, pan, name, options):
    path = video(name, pan("gravel", 3, size=(192, 160)) + pan("gravel", 1.5, 2, size=(192, 160)), g="5", **options)
    assert not detect(path).is_damaged and not is_cut_short(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    for quick in ([], ["--quick"]):
        done = command(path, "--json", "--fail-on", "upscaled", *quick)
        assert (done.exit_code, json.loads(done.stdout)["reason"]) == (1, UNREADABLE)
        assert "undetermined, damaged or cut short" in done.stderr


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.y4m", {"codec": "rawvideo"}),
        ("a.ts", {}),
        ("a.m2ts", {}),
        ("a.ogv", {"codec": "libvpx", "qmin": "1"}),
        ("a.mpg", {"codec": "mpeg2video", "rate": 25}),
        ("a.mkv", {}),
    ],
)
def test_a_video_that_stops_inside_a_packet_passes_no_gate(video, pan, name, options):
    path = video(name, pan("gravel", 2, size=(192, 160)), g="5", **options)
    whole = path.read_bytes()
    for kept, status in ((len(whole), 0), (len(whole) * 6 // 10 + 7, 1), (len(whole) * 9 // 10 + 7, 1)):
        path.write_bytes(whole[:kept])
        runs = command(path, "--fail-on", "mixed"), command(path, "--fail-on", "mixed", "--quick")
        piped = command("-", "--fail-on", "mixed", piped=whole[:kept])
        assert [done.exit_code for done in (*runs, piped)] == [status] * 3


def test_an_ogg_video_without_its_last_page_is_cut_short(video, pan):
    path = video("a.ogv", pan("gravel", 3, size=(192, 160)), codec="libvpx", qmin="1", g="5")
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.rindex(b"OggS")])
    assert detect(path).reason == UNREADABLE


def test_a_transport_stream_that_stops_between_packets_but_inside_a_frame_is_cut_short(video, pan):
    path = video("a.ts", pan("gravel", 1), g="1")
    path.write_bytes(path.read_bytes()[: -20 * 188])
    assert detect(path).reason == detect(path, quick=True).reason == UNREADABLE


def test_an_upscaled_video_that_is_cut_short_passes_no_quick_gate(video, pan):
    path = video("a.y4m", pan("camera", 1, 2), codec="rawvideo")
    path.write_bytes(path.read_bytes()[:-100])
    done = command(path, "--quick", "--fail-on", "undetermined")
    assert done.exit_code == 1 and "upscaled, damaged or cut short" in done.stderr and UNREADABLE in done.stdout


@pytest.mark.parametrize(("reason", "is_caught"), [(WEAK_ALONE, True), ("soft", True), (TOO_LITTLE, False)])
def test_the_gate_catches_a_native_video_with_an_undetermined_shot_unless_it_is_blank(reason, is_caught):
    answer = Answer("a.mp4", conclude(pieces((NATIVE, 98), (undetermined(reason), 2))))
    assert answer.verdict == "native" and not caught([answer], ["upscaled"])
    assert bool(caught([answer], ["undetermined"])) == is_caught


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize("number", [0, 3, 5])
def test_one_bad_packet_in_a_divx_3_video(video, pan, number, quick):
    path = video("a.avi", pan("camera", 1.5, 2), codec="msmpeg4", g="5")
    with av.open(str(path)) as clip:
        packet = bytes(list(clip.demux())[number])
    path.write_bytes(path.read_bytes().replace(packet, b"\xff" * len(packet)))
    with av.open(str(path)) as clip, pytest.raises(av.FFmpegError):
        list(clip.decode())
    found = detect(path, quick=quick)
    assert found.factor == 2 and not found.is_damaged


@pytest.mark.parametrize(
    ("name", "codec"), [("a.wmv", "wmv2"), ("a.mkv", "mpeg4"), ("a.flv", "flv"), ("a.mp4", "mpeg4")]
)
def test_a_clock_that_starts_late_is_no_damage(video, pan, name, codec):
    path = video(name, pan("camera", 1, 2), codec=codec, first=50)
    assert story(found := detect(path)) == [("upscaled", 2)] and times(found) == pytest.approx([0, 1])
    assert not is_cut_short(path)


@pytest.mark.parametrize("name", ["a.mkv", "a.avi", "a.mp4"])
def test_a_title_that_is_not_utf_8(video, pan, name):
    path = video(name, pan("camera", 0.4, 2), before=lambda clip: clip.metadata.update(title="Caf# d#j#") or [])
    assert b"Caf# d#j#" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Caf# d#j#", "Café déjà".encode("latin-1")))
    assert detect(path).factor == detect(path, quick=True).factor == 2


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.y4m", {"codec": "rawvideo"}), ("a.nut", {"codec": "rawvideo"}), ("a.mkv", {}), ("a.ts", {})],
)
def test_a_piped_video_gets_the_answer_of_its_file(video, pan, monkeypatch, name, options):
    monkeypatch.setattr("upscale_audit.imaging.detection.files.PIPE_HEAD_BYTES", 1000)
    path = video(name, pan("camera", 0.6, 2), **options)
    piped = json.loads(command("-", "--json", "--quick", piped=path.read_bytes()).stdout)
    assert piped["factor"] == 2 and piped == json.loads(command(path, "--json").stdout) | {"path": "-"}


@pytest.mark.parametrize("kind", ["PNG", "PPM", "JPEG"])
def test_piped_images_are_a_still_or_a_video(pan, kind):
    files = []
    for frame in pan("camera", 0.5, 2):
        Image.fromarray(frame).save(file := io.BytesIO(), kind, quality=95)
        files.append(file.getvalue())
    still, video = (json.loads(command("-", "--json", piped=piped).stdout) for piped in (files[0], b"".join(files)))
    assert still["factor"] == video["factor"] == 2 and "shots" not in still and video["shots"][-1]["end"] == 0.2


def test_a_named_pipe(video, pan, tmp_path):
    os.mkfifo(pipe := tmp_path / "63")
    content = video("a.mkv", pan("camera", 0.4, 2)).read_bytes()
    with ThreadPoolExecutor() as pool:
        pool.submit(pipe.write_bytes, content)
        assert detect(pipe).factor == 2


def test_a_pipe_that_cannot_be_read_names_the_cause(video, pan):
    index_last = video("a.mp4", pan("gravel", 2), crf="5").read_bytes()
    for piped, cause in ((b"", "is empty"), (index_last, "index at the end")):
        done = command("-", piped=piped)
        assert done.exit_code == 2 and cause in done.stderr


@pytest.mark.parametrize("name", ["list.vob", "list.h264", "list.m3u8", "list"])
@pytest.mark.parametrize(
    "text", ["ffconcat version 1.0\nfile real.ts\n", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.ts\n"]
)
def test_no_playlist_is_followed(video, pan, tmp_path, monkeypatch, name, text):
    monkeypatch.chdir(video("real.ts", pan("camera", 0.2)).parent)
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=name):
        detect(name)
