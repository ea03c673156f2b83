"""The labelled pictures of the potato examples: a folder that the user names, or generated ones."""

import argparse

import potato


def options_and_pictures(description):
    """Parse the command line; return it, with a list of (picture, mask)."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", nargs="?", help="holds images/ and masks/ (default: generated)")
    parser.add_argument("--quick", action="store_true", help="fewer pictures and runs")
    options = parser.parse_args()
    if options.folder is None:
        count = 2 if options.quick else 8
        return options, [potato.make_scene("white", seed=seed) for seed in range(count)]
    try:
        return options, list(potato.read_labelled(options.folder))
    except (ValueError, OSError) as error:
        parser.error(str(error))
