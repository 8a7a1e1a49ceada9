"""Making pictures, and comparing them."""

import cv2
import numpy as np


def texture(seed=0, width=64, height=48):
    """A smooth random grey picture that spans 0..255."""
    noise = np.random.default_rng(seed).random((height, width), np.float32)
    smooth = cv2.GaussianBlur(noise, (0, 0), 1.5)
    return cv2.normalize(smooth, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def grey_levels(frame):
    return frame * (255 / (1 if frame.dtype.kind == "f" else np.iinfo(frame.dtype).max))


def psnr(first, second, most=99.0):
    """In dB. Equal pictures give `most`, so that they do not swamp a mean."""
    error = np.mean(np.square(grey_levels(first) - grey_levels(second)))
    return min(10 * np.log10(255**2 / error), most) if error else most
