"""Pictures as people save them come out right, bad ones get one line, and nothing is lost."""

import io
import os
import struct
import zlib

from checks import assert_clean, assert_refused
from hypothesis import given, settings
from hypothesis import strategies as st
import numpy as np
from PIL import Image, ImageCms
import pytest
from scripts import python, script_path
from vksteps import support

NOISE = np.random.default_rng(0).integers(0, 256, (24, 32, 4), np.uint8)


def png(width, depth, kind, row, height=1, **chunks):
    """A PNG of one row, made by hand since Pillow cannot write every kind."""
    parts = {"IHDR": struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, 0), **chunks}
    parts |= {"IDAT": zlib.compress(b"\0" + row), "IEND": b""}
    tagged = [name.encode() + data for name, data in parts.items()]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each))
        for each in tagged
    )


def words(*numbers):
    return struct.pack(f">{len(numbers)}H", *numbers)


def saved(picture, format, **options):
    picture.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


@pytest.fixture
def load(tmp_path):
    def load(data, limit=16384):
        (tmp_path / "picture").write_bytes(data)
        return support.load_picture(tmp_path / "picture", limit)

    return load


def grey(value, alpha=255):
    return [value, value, value, alpha]


KINDS = {
    "1-bit": (png(2, 1, 0, b"\x40"), [grey(0), grey(255)]),
    "1-bit, keyed": (png(2, 1, 0, b"\x40", tRNS=words(1)), [grey(0), grey(255, 0)]),
    "2-bit, keyed": (png(2, 2, 0, b"\x60", tRNS=words(1)), [grey(85, 0), grey(170)]),
    "4-bit, keyed": (png(2, 4, 0, b"\x3f", tRNS=words(3)), [grey(51, 0), grey(255)]),
    "grey": (png(2, 8, 0, b"\x10\x80"), [grey(16), grey(128)]),
    "grey and alpha": (png(1, 8, 4, b"\x10\x80"), [grey(16, 128)]),
    "16-bit grey": (png(2, 16, 0, words(0x4040, 0xFFFF)), [grey(64), grey(255)]),
    "16-bit grey, keyed": (
        png(2, 16, 0, words(0x4040, 0x4041), tRNS=words(0x4040)),
        [grey(64, 0), grey(64)],
    ),
    "16-bit grey and alpha": (png(1, 16, 4, words(0x4040, 0x8080)), [grey(64, 128)]),
    "16-bit colour": (png(1, 16, 2, words(0x1010, 0x8080, 0xFFFF)), [[16, 128, 255, 255]]),
    "16-bit colour, keyed": (
        png(2, 16, 2, words(0x1000, 0x8000, 0xFF00, 0, 0, 0), tRNS=words(0x1000, 0x8000, 0xFF00)),
        [[16, 128, 255, 0], grey(0)],
    ),
    "16-bit colour and alpha": (png(1, 16, 6, words(0x1010, 0, 0, 0x4040)), [[16, 0, 0, 64]]),
    "palette": (
        png(2, 8, 3, b"\1\0", PLTE=bytes([1, 2, 3, 4, 5, 6]), tRNS=b"\x40"),
        [[4, 5, 6, 255], [1, 2, 3, 64]],
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_png(load, kind):
    data, expected = KINDS[kind]
    pixels = load(data)
    assert pixels.dtype == np.uint8 and pixels.tolist() == [expected]


@pytest.mark.parametrize("mode", ["RGB", "CMYK", "L"])
def test_every_kind_of_jpeg(load, mode):
    colour = (90, 90, 90) if mode == "L" else (200, 90, 30)
    data = saved(Image.new("RGB", (9, 9), colour).convert(mode), "JPEG", progressive=True)
    assert abs(load(data) - np.array([*colour, 255])).max() <= 2


@pytest.mark.parametrize(
    ("orientation", "upright"),
    [
        (2, np.fliplr(NOISE)),
        (3, np.rot90(NOISE, 2)),
        (6, np.rot90(NOISE, -1)),
        (8, np.rot90(NOISE)),
    ],
)
def test_a_rotated_photo_comes_out_upright(load, orientation, upright):
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert np.array_equal(load(saved(Image.fromarray(NOISE), "PNG", exif=exif)), upright)
    photo = Image.fromarray(NOISE[..., :3])
    assert load(saved(photo, "JPEG", exif=exif)).shape == upright.shape


def test_a_colour_profile_is_applied_and_a_damaged_one_ignored(load):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    for profile, expected in [(swapped, NOISE[..., [2, 1, 0, 3]]), (srgb, NOISE), (b"x", NOISE)]:
        pixels = load(saved(Image.fromarray(NOISE), "PNG", icc_profile=profile))
        assert abs(pixels.astype(int) - expected).max() <= 1


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "no PNG or JPEG"),
        (b"<html>", "no PNG or JPEG"),
        (saved(Image.fromarray(NOISE), "PNG")[:999], "truncated"),
        (saved(Image.fromarray(NOISE[..., :3]), "JPEG")[:-99], "truncated"),
        (saved(Image.new("F", (1, 1)), "TIFF"), "32 bits"),
        (png(16385, 8, 0, b""), "16384 a side"),
        (png(10_000, 8, 0, b"", height=10_000), "too large"),
        (png(10**6, 8, 0, b"", height=10**6), "too large"),
    ],
    ids=["empty", "text", "cut-png", "cut-jpeg", "floats", "wide", "large", "huge"],
)
def test_a_bad_picture_gets_one_line(load, data, reason):
    with pytest.raises(support.PictureError, match=f"^[^\n]*picture[^\n]*{reason}[^\n]*$"):
        load(data)


@settings(max_examples=200)
@given(st.sampled_from(["PNG", "JPEG"]), st.integers(0, 400), st.binary(max_size=4))
def test_a_damaged_picture_never_gives_a_traceback(tmp_path_factory, format, place, junk):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "A maker", 0x011A: 72.0})
    data = saved(Image.fromarray(NOISE[..., :3]), format, exif=exif)
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(data[:place] + junk + data[place + len(junk) :])
    try:
        assert support.load_picture(path, 4096).shape[2] == 4
    except support.PictureError as error:
        assert str(path) in str(error) and "\n" not in str(error)


@pytest.mark.parametrize(
    ("chapter", "args", "reason"),
    [
        ("03", "--count 0", "1 or more"),
        ("03", "--count 1e3", "whole number"),
        ("04", "--input missing.png", "no file missing.png"),
        ("04", "--output nowhere/a.png", "no folder nowhere"),
        ("04", "--output folder.png", "is a folder"),
        ("04", "--output dangling.png", "/gone"),
        ("04", "--output pipe.png", "no ordinary file"),
        ("04", "--output a.jpg", "end in .png"),
        ("04", "--input mine.png --output link.png", "would be lost"),
        ("04", "--output ./mine.png --input mine.png", "would be lost"),
        ("05", "--size 0x10", "such as 640x480"),
        ("06", "--size 99999999999x1", "too large"),
    ],
)
def test_a_bad_argument_is_refused_before_any_work(book, tmp_path, chapter, args, reason):
    (tmp_path / "folder.png").mkdir()
    (tmp_path / "mine.png").write_bytes(b"mine")
    (tmp_path / "link.png").symlink_to("mine.png")
    (tmp_path / "dangling.png").symlink_to("gone/a.png")
    os.mkfifo(tmp_path / "pipe.png")
    result = python(script_path(book, chapter), *args.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert reason in result.stderr
    assert (tmp_path / "mine.png").read_bytes() == b"mine"


def test_a_read_only_output_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *args: False)  # root may write anywhere
    with pytest.raises(Exception, match="read-only"):
        support.output_file(str(tmp_path / "a.png"))


def test_a_full_disk_loses_no_file(run_chapter, tmp_path):
    (tmp_path / "old.png").write_bytes(b"old")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))"
    noise = "np.random.default_rng().integers(0, 256, (300, 300, 4), np.uint8)"
    edit = ("pixels = draw_offscreen(stack, gpu, args.size, draw)", f"{limit}; pixels = {noise}")
    assert_refused(
        run_chapter("05", "--output", tmp_path / "old.png", edits=[edit]), "Cannot write"
    )
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_failed_write_can_be_caught(tmp_path):
    with pytest.raises(support.WriteError, match=r"^Cannot write .*a\.png: No such file"):
        support.save_picture(tmp_path / "gone/a.png", NOISE)


def test_the_default_name_spares_inputs_and_other_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(NOISE).save("a.png")
    for _ in range(2):  # an earlier result may be replaced
        assert support.spare_name("a.png").name == "a-2.png"
        support.save_picture(tmp_path / "a-2.png", NOISE)
    support.input_file(str(tmp_path / "a-2.png"))
    assert support.spare_name("a.png").name == "a-3.png"


def test_an_odd_photo_goes_through_chapter_04(run_chapter, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(NOISE).convert("CMYK").save(tmp_path / "é.JPG", exif=exif)
    run = run_chapter("04", "--input", tmp_path / "é.JPG")
    assert_clean(run)
    assert run.pixels.shape == (32, 24, 4)
