"""Reading photographs as an ImageNet classifier expects them."""

from __future__ import annotations

import contextlib
import importlib.util
import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

# How timm/resnet18.a1_in1k was evaluated.
SIDE = 224
CROP = 0.95
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


def sample_photograph() -> Path:
    """Return the path of a photograph that scikit-learn ships."""
    # Importing scikit-learn would take longer than classifying the photograph.
    spec = importlib.util.find_spec("sklearn")
    if spec is None or spec.origin is None:
        raise OSError("the default photograph comes with scikit-learn; install it or name an image")
    return Path(spec.origin).parent / "datasets" / "images" / "china.jpg"


def load_photograph(path: Path, side: int = SIDE) -> np.ndarray:
    """Return the middle of an image, upright and normalised, as (3, side, side) float32."""
    try:
        with Image.open(path) as stored:
            stored.load()
            with contextlib.suppress(SyntaxError):  # Broken EXIF data is no worse than none.
                ImageOps.exif_transpose(stored, in_place=True)
            image = _to_rgb(stored)
    except UnidentifiedImageError:
        raise OSError(f"cannot read {path}: not an image in a known format, such as JPEG") from None
    except (OSError, RuntimeError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise OSError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    half = CROP * min(image.size) / 2
    x, y = image.width / 2, image.height / 2
    box = (x - half, y - half, x + half, y + half)
    pixels = np.asarray(image.resize((side, side), Image.Resampling.BICUBIC, box), np.float32)
    return np.ascontiguousarray(((pixels / 255 - MEAN) / DEVIATION).transpose(2, 0, 1))


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = _to_eight_bits(image)
    if image.mode == "CMYK" and "icc_profile" in image.info:
        from PIL import ImageCms

        with contextlib.suppress(ImageCms.PyCMSError):  # A broken profile is no worse than none.
            inks = io.BytesIO(image.info["icc_profile"])
            screen = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, inks, screen, outputMode="RGB")
    if image.has_transparency_data:
        # Transparent pixels hold arbitrary colours, which no viewer shows.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Scale a deep grey image, which Pillow's own conversion would clip to white."""
    values = np.nan_to_num(np.asarray(image, np.float64), posinf=0, neginf=0)
    if image.mode.startswith("I;16"):
        white = 65535.0
    else:  # The format does not say what white is, and highlights may overshoot the usual scales.
        brightest = values.max()
        white = max(brightest, next((top for top in (1, 255, 65535) if brightest <= 16 * top), 0))
    return Image.fromarray(np.rint(values.clip(0) * (255 / white)).astype(np.uint8))
