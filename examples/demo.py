"""Is each ply of this laminate as the drawing says?

Makes photographs of an eight-ply laminate, spoiled by laser lines and gaps, in which ply 6 was laid
at +45° instead of -45°, and ply 4 is a doubler that covers only part of the one before. Prints
the verdicts, and saves demo.png and report.html.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import fiber
import houghkit

LAYUP = "[0/±45/90]s"
LAID = [0.4, 44.2, -45.9, 90.7, 89.1, 44.6, 45.8, -0.6]
DOUBLER = 4

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="smaller pictures")
size = 320 if parser.parse_args().quick else 480

Path("demo_plies").mkdir(exist_ok=True)
files = [Path(f"demo_plies/ply{number}.png") for number in range(1, len(LAID) + 1)]
table = np.zeros((size, size, 3), np.uint8)
for seed, (file, angle) in enumerate(zip(files, LAID, strict=True), 1):
    picture, _ = fiber.make_scene(
        "longline", angle, size=size, seed=seed, color=True, stitched=False
    )
    laid = np.s_[size // 6 : -size // 4, size // 4 : -size // 8] if seed == DOUBLER else np.s_[:]
    table[laid] = picture[laid]
    Image.fromarray(table).save(file)

rows = list(fiber.inspect(files, layup=LAYUP))
print("ply  planned     laid  measured  status")
for row, laid in zip(rows, LAID, strict=True):
    angles = f"{row.target:7.1f}  {laid % 180:7.2f}  {row.angle:8.2f}"
    print(f"{row.ply:3}  {angles}  {row.status}  {row.message}".rstrip())

figure = Figure(figsize=(12, 6.8), layout="constrained")
for row, ax in zip(rows, figure.subplots(2, 4).flat, strict=True):
    fiber.plot_ply(houghkit.read_image(row.file), row, ax)
    title = f"ply {row.ply}: {row.angle:.1f}° for {row.target:g}°, {row.status}"
    ax.set_title(title, color="black" if row.status == "pass" else "red")
    ax.set_axis_off()
figure.suptitle(
    f"{LAYUP}: measured (blue), planned (dashed), and the area that was measured (green)"
)
figure.savefig("demo.png")
fiber.write_report(rows, "report.html")
print(f"Verdict: {fiber.overall(row.status for row in rows)}. Saved demo.png and report.html.")
