"""The generated camera of the tests, and its files."""

from PIL import Image

from fiber.scenes import Rig

RIG, SQUARE = Rig(), 30.0


def save(path, picture, tag=1, taken=None):
    """Write the sensor's pixels as they are, with an EXIF orientation and a capture time."""
    exif = Image.Exif()
    exif[274] = tag
    if taken:
        exif.get_ifd(34665)[36867] = taken
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path, exif=exif, quality=95, compress_level=1)
    return path
