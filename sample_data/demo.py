"""From simulated scans to measurements and a review page. Usage: python sample_data/demo.py [OUT]"""

import subprocess
import sys
from pathlib import Path

SAMPLES = Path(__file__).parent


def gumbelscan(*words):
    print("\n$ gumbelscan", *words, flush=True)
    if status := subprocess.call([sys.executable, "-m", "gumbelscan", *map(str, words)]):
        sys.exit(status)


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")
    out = Path(sys.argv[1] if len(sys.argv) > 1 else "out")
    scans, traced, model, results = SAMPLES / "images", out / "traced", out / "loin.model", out / "loin"
    gumbelscan("run", scans, "-o", out / "points")
    gumbelscan("simulate", traced, "--count", 20, "--seed", 1000)
    gumbelscan("learn", traced / "images", "--contours", traced / "contours", "-o", model)
    scale = ["--spacing", SAMPLES / "spacing.csv"]
    gumbelscan("run", scans, "-o", results, "--model", model, "--config", "pig-loin", *scale)
    gumbelscan("evaluate", results, "--contours", SAMPLES / "contours")
    gumbelscan("report", results)
