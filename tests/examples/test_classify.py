import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

import xpdispatch
from examples import resnet
from examples.photographs import DEVIATION, MEAN, load_photograph, sample_photograph

SCRIPT = Path(__file__).parents[2] / "examples" / "classify.py"


@pytest.fixture(scope="module")
def picture():
    with Image.open(sample_photograph()) as photograph:
        return photograph.resize((160, 107))


def levels(path):
    """Return what the network is given, back on a scale of 0 to 255."""
    return (load_photograph(path).transpose(1, 2, 0) * DEVIATION + MEAN) * 255


def saved(image, path, **options):
    image.save(path, **options)
    return path


def test_opencl_logits_match_numpys(xp, resnet_files):
    model = resnet.load_model()
    paths = [sample_photograph(), sample_photograph().with_name("flower.jpg")]
    images = np.stack([load_photograph(path) for path in paths])
    expected = resnet.resnet18(model, images)
    logits = resnet.resnet18(*xpdispatch.to_device((model, images), "opencl"))
    assert isinstance(logits, xp.Array) and logits.dtype == expected.dtype == np.float32
    error = np.abs(xpdispatch.to_device(logits, "numpy") - expected).max(axis=1)
    assert (error <= 1e-4 * np.abs(expected).max(axis=1)).all()


def test_the_default_run(run_python, resnet_files):
    result = run_python([SCRIPT])
    on_numpy, on_opencl = result.stdout.strip().split("\n\n")
    assert on_numpy.startswith("numpy") and on_opencl.startswith("opencl:")
    for report in (on_numpy, on_opencl):
        names = re.findall(r"%  (.*)", report)
        assert names == ["bell cote", "castle", "palace", "monastery", "beacon"]
        assert re.search(r"first run [\d,]+ ms, warm run [\d,.]+ ms", report)
    assert "FallbackWarning" not in result.stderr


def test_local_weights_need_no_network(run_python, tmp_path, resnet_files):
    for path in resnet_files:
        shutil.copyfile(path, tmp_path / path.name)
    flower = sample_photograph().with_name("flower.jpg")
    arguments = [SCRIPT, flower, "--device", "NumPy", sample_photograph(), "--weights", tmp_path]
    report = run_python(arguments, HF_HUB_OFFLINE=1, HF_HUB_CACHE=tmp_path / "empty").stdout
    assert report.count("%") == 10 and "opencl" not in report
    assert "bell cote" in report.partition("china.jpg")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.jpg"], "cannot read missing.jpg: No such file"),
        (["--device", "opencl:99"], "bad device 'opencl:99'"),
        (["--device", "cuda"], "no backend 'cuda'"),
        (["--weights", "."], "config.json is missing"),
        ([], "cannot download config.json of microsoft/resnet-50"),
    ],
)
def test_bad_input_gives_one_line(run_python, tmp_path, arguments, message):
    offline = {"HF_HUB_OFFLINE": 1, "HF_HUB_CACHE": tmp_path / "empty"}
    result = run_python([SCRIPT, "--device", "numpy", *arguments], status=1, **offline)
    (line,) = result.stderr.splitlines()
    assert message in line and result.stdout == ""


def test_wrong_weights_are_named(tmp_path):
    (tmp_path / "model.safetensors").write_text("<html>Sign in</html>")
    (tmp_path / "config.json").write_text('{"architecture": "resnet18"}')
    with pytest.raises(OSError, match=r"model.safetensors does not hold the weights"):
        resnet.load_model(tmp_path)
    with pytest.raises(OSError, match=r"config.json has no class names"):
        resnet.load_class_names(tmp_path)


@pytest.mark.parametrize("length", [0, 10, 5000], ids=["empty", "header only", "truncated"])
def test_damaged_images_are_refused(tmp_path, length):
    (path := tmp_path / "cut.jpg").write_bytes(sample_photograph().read_bytes()[:length])
    with pytest.raises(OSError, match=r"cannot read .*cut.jpg"):
        load_photograph(path)


def test_a_rotated_photograph_is_turned_upright(picture, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    sideways = saved(picture.transpose(Image.Transpose.ROTATE_90), tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(levels(sideways), levels(saved(picture, tmp_path / "b.png")))


@pytest.mark.parametrize(("mode", "name"), [("RGBA", "a.png"), ("CMYK", "a.tif"), ("RGB", "a.bmp")])
def test_colour_modes_give_the_same_pixels(picture, tmp_path, mode, name):
    other = saved(picture.convert(mode), tmp_path / name)
    np.testing.assert_array_equal(levels(other), levels(saved(picture, tmp_path / "b.png")))


@pytest.mark.parametrize(
    ("dtype", "white", "name"),
    [
        ("u1", 255, "a.png"),
        ("u2", 65535, "a.png"),
        ("u2", 65535, "a.pgm"),
        (">u2", 65535, "a.tif"),
        ("f4", 1, "a.tif"),
    ],
)
def test_grey_of_any_depth_gives_the_same_pixels(picture, tmp_path, dtype, white, name):
    grey = picture.convert("L")
    deep = Image.fromarray((np.asarray(grey) * (white / 255)).astype(dtype))
    expected = levels(saved(grey.convert("RGB"), tmp_path / "b.png"))
    np.testing.assert_array_equal(levels(saved(deep, tmp_path / name)), expected)


def test_float_highlights_above_one_do_not_turn_a_picture_black(picture, tmp_path):
    grey = np.array(picture.convert("L"))
    grey[0, 0] = 255
    bright = saved(Image.fromarray(grey / np.float32(250)), tmp_path / "a.tif")
    expected = levels(saved(Image.fromarray(grey), tmp_path / "b.png"))
    np.testing.assert_array_equal(levels(bright), expected)


def test_broken_exif_data_is_passed_over(picture, tmp_path):
    broken = saved(picture, tmp_path / "a.png", exif=b"not a TIFF header")
    np.testing.assert_array_equal(levels(broken), levels(saved(picture, tmp_path / "b.png")))


@pytest.mark.parametrize("size", [(1, 1), (3000, 2)])
def test_transparency_is_white_at_any_size(tmp_path, size):
    clear = saved(Image.new("RGBA", size, (255, 0, 0, 0)), tmp_path / "clear.png")
    np.testing.assert_allclose(levels(clear), np.full((224, 224, 3), 255), atol=1e-3)
