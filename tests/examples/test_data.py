"""Reading users' digits, texts and photographs, in the forms that they come in."""

import gzip
import unicodedata

import image_folders
import mnist
import numpy as np
import pytest
import texts
from PIL import Image

FRENCH = (
    "L\u2019été où nous habitions près de la forêt, mon frère lisait des romans à voix haute.\n"
    "« Ça suffit », disait notre mère, mais elle écoutait jusqu\u2019à la dernière page.\n"
) * 20
RUSSIAN = "Летом мы жили возле леса, и брат каждый вечер читал нам вслух длинные романы.\n" * 20
JAPANESE = "夏のあいだ、私たちは森の近くに住んでいて、兄は毎晩長い小説を読んでくれました。\n" * 20


def idx(array):
    header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
    return header + array.astype(np.uint8).tobytes()


def write_digits(folder, prefix, count, *, pack=bytes, name="{}-{}-idx{}-ubyte"):
    rng = np.random.default_rng(count)
    images, labels = rng.integers(256, size=(count, 6, 5)), rng.integers(10, size=count)
    for kind, array in (("images", images), ("labels", labels)):
        path = folder / name.format(prefix, kind, array.ndim)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(pack(idx(array)))
    return images, labels


@pytest.mark.parametrize(
    ("pack", "name"),
    [
        (bytes, "{}-{}-idx{}-ubyte"),
        (gzip.compress, "{}-{}-idx{}-ubyte.gz"),
        (bytes, "{}-{}-idx{}-ubyte.gz"),  # A browser unpacked it and kept the name.
        (bytes, "{0}-{1}-idx{2}-ubyte/{0}-{1}.idx{2}-ubyte"),
    ],
)
def test_idx_files_in_a_folder_or_in_any_order(tmp_path, pack, name):
    counts = {"train": 20, "t10k": 7}
    expected = [write_digits(tmp_path, *each, pack=pack, name=name) for each in counts.items()]
    files = sorted(path for path in tmp_path.rglob("*") if path.is_file())
    for paths in ([tmp_path], files, files[::-1], [tmp_path, *files]):
        for digits, (images, labels) in zip(mnist.load_digits(paths), expected, strict=True):
            np.testing.assert_allclose(digits.images * 255, images, atol=1e-4)
            np.testing.assert_array_equal(digits.labels, labels)


def test_a_fifth_of_a_lone_set_is_held_out(tmp_path):
    write_digits(tmp_path, "train", 20)
    training, held_out = ({x.tobytes() for x in d.images} for d in mnist.load_digits([tmp_path]))
    assert (len(training), len(held_out), len(training | held_out)) == (16, 4, 20)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not an IDX file"),
        (lambda data: data[:10], "not an IDX file"),
        (lambda data: b"<html>403</html>", "not an IDX file"),
        (lambda data: data[:-1], "promises 600 bytes, but 599 follow"),
        (lambda data: gzip.compress(data)[:-20], "damaged or cut short"),
        (lambda data: idx(np.zeros((19, 6, 5))), "has 19 images, but .* has 20 labels"),
        (lambda data: idx(np.zeros(19)), "0 IDX files of images and 2 of labels"),
    ],
)
def test_bad_idx_files_are_named(tmp_path, damage, message):
    write_digits(tmp_path, "train", 20)
    path = tmp_path / "train-images-idx3-ubyte"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(OSError, match=message):
        mnist.load_digits([tmp_path])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((FRENCH, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32")),
        (FRENCH, "cp1252"),
        (RUSSIAN, "cp1251"),
        (JAPANESE, "shift_jis"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_encodings_are_detected(tmp_path, text, encoding):
    (path := tmp_path / "a.txt").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert texts.read_text(path)[0] == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_accents_after_a_long_plain_start_are_read(tmp_path, encoding):
    text = "It was the best of times.\n" * 20_000 + FRENCH
    (path := tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert texts.read_text(path)[0] == text


def test_gzip_decomposed_accents_and_a_stray_zero_give_the_same_text(tmp_path):
    data = gzip.compress(unicodedata.normalize("NFD", FRENCH).encode() + b"\0")
    (path := tmp_path / "a.txt.gz").write_bytes(data)
    assert texts.read_text(path) == (FRENCH, "utf-8")


def test_the_default_text_is_prose_without_repeats():
    paragraphs = texts.python_prose().splitlines()
    words = " ".join(paragraphs).lower().split()
    assert len(set(paragraphs)) == len(paragraphs) and sum(map(len, paragraphs)) >= 500_000
    assert words.count("the") > 0.05 * len(words)


@pytest.fixture
def pets(tmp_path):
    for name in ("cats/a.JPG", "cats/old/b.png", "dogs/é.webp"):
        (path := tmp_path / "pets" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (30, 20), "red" if "cats" in name else "blue").save(path)
    for name in ("cats/._a.JPG", "cats/Thumbs.db", "dogs/notes.pdf", "README.txt", ".git/a.png"):
        (path := tmp_path / "pets" / name).parent.mkdir(exist_ok=True)
        path.write_text("no image")
    return tmp_path / "pets"


def test_images_stay_with_their_labels(pets):
    paths, labels = image_folders.list_images(pets)
    assert [path.name for path in paths] == ["a.JPG", "b.png", "é.webp"]
    images, labels = next(image_folders.batches(paths, labels, 6, 8, seed=0))
    assert images.shape == (6, 3, 8, 8) and sorted(labels) == [0, 0, 0, 0, 1, 1]
    np.testing.assert_array_equal(images[:, 2, 0, 0] > images[:, 0, 0, 0], labels)


def test_the_examples_train_on_users_files(run_example, tmp_path, pets):
    write_digits(tmp_path, "train", 20)
    (tmp_path / "a.txt").write_bytes(RUSSIAN.encode("utf-16"))
    for arguments, line in [
        (("mnist_lstm", ".", "--pixels"), "of 4 images"),
        (("char_rnn", "a.txt", "--sample", 9), "a.txt, read as UTF-16: 1,560 characters"),
        (("imagenet", pets, "--arch", "nin", "--size", 39), "3 images of 2 classes"),
    ]:
        options = ("--device", "numpy", "--steps", 2, "--batch", 3)
        report = run_example(*arguments, *options, PYTHONIOENCODING="ascii").stdout
        assert line in report and "throughput: " in report


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mnist_mlp", "missing"], "cannot read missing: No such file"),
        (["mnist_mlp", "pets"], "pets has no file named like train-images-idx3-ubyte"),
        (["char_rnn", "pets/README.txt"], "has 8 characters"),
        (["char_rnn", "pets/cats/a.JPG"], "does not look like text"),
        (["char_rnn", "pets/README.txt", "--encoding", "elvish"], "--encoding elvish is unknown"),
        (["imagenet", "pets/dogs"], "one for each class"),
        (["imagenet", "pets", "--arch", "nin", "--size", "39"], "cannot read pets/cats/cut.jpg"),
        (["imagenet", "--size", "8"], "resnet50 needs 33 or more"),
        (["imagenet", "--device", "cuda"], "no backend 'cuda'"),
    ],
)
def test_bad_input_gives_one_line(refusal, pets, arguments, message):
    (pets / "cats" / "cut.jpg").write_bytes((pets / "cats" / "a.JPG").read_bytes()[:100])
    assert message in refusal(*arguments)
