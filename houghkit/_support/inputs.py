"""Turning the paths that a user names into a list of pictures."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from .outputs import is_output

StrPath = str | os.PathLike[str]

# The last cannot be decoded, but a photograph must get an error row, not be passed over.
PICTURE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".avif"}
    | {".jp2", ".pbm", ".pgm", ".ppm", ".pnm", ".heic", ".heif", ".hif", ".jxl"}
)


def natural_key(path: StrPath) -> tuple[list[str | int], str]:
    """Sort key that puts ply2 before ply10, whatever the letter case."""
    parts = re.split(r"(\d+)", os.fspath(path).casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], os.fspath(path)


def list_pictures(paths: StrPath | Iterable[StrPath], *, outputs: bool = False) -> list[Path]:
    """List files as given, and in place of each folder its pictures in natural order.

    Folders are searched to any depth, through links too. Left out are hidden files and folders,
    files without a picture's suffix and, unless `outputs` is set, what the commands have written.
    A missing file stays in the list, so that it gets its own error.
    """
    pictures: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if not path.is_dir():
            pictures.append(path)
        elif found := [file for file in _search(path, set()) if outputs or not is_output(file)]:
            pictures += found
        else:
            raise ValueError(f"the folder {path} holds no pictures")
    return pictures


def _search(folder: Path, seen: set[Path]) -> list[Path]:
    """Each folder is searched once, however many links lead to it."""
    if (real := folder.resolve()) in seen:
        return []
    seen.add(real)
    found: list[Path] = []
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith(".")]
    for entry in sorted(visible, key=lambda entry: natural_key(entry.name)):
        path = folder / entry.name
        if entry.is_dir(follow_symlinks=False) or (entry.is_symlink() and path.is_dir()):
            found += _search(path, seen)
        elif path.suffix.lower() in PICTURE_SUFFIXES:
            found.append(path)
    return found
