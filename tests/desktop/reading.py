"""Reads pictures as somebody would who is after their secrets."""

import io
import os
import re
import subprocess
from difflib import SequenceMatcher

from PIL import Image

SHARE = 0.6
"""So much of a text in one piece counts as read."""


def readable(texts, pictures):
    read = [_bare(_text(each)) for each in dict.fromkeys(pictures)]
    return [it for it in texts if any(_longest(_bare(it), each) >= SHARE * len(_bare(it)) for each in read)]


def _text(picture):
    image = Image.open(io.BytesIO(picture)).convert("L")
    # A dark background would spoil the threshold.
    image = image.crop(image.point(lambda level: 255 * (level > 240)).getbbox())
    image.resize((image.width * 3, image.height * 3), Image.Resampling.LANCZOS).save(larger := io.BytesIO(), "BMP")
    command, env = ["tesseract", "-", "-", "--psm", "11"], os.environ | {"OMP_THREAD_LIMIT": "1"}
    return subprocess.run(command, input=larger.getvalue(), env=env, capture_output=True, check=True).stdout.decode()


def _longest(one, other):
    return SequenceMatcher(None, one, other, autojunk=False).find_longest_match().size


def _bare(text):
    return re.sub(r"\W", "", text.lower()).translate(str.maketrans("0l", "o1"))
