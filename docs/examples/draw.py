"""Saves the examples' figures. From the root of a checkout: python docs/examples/draw.py"""

import runpy
from pathlib import Path

here = Path(__file__).parent
for script in sorted((here.parents[1] / "examples").glob("*.py")):
    runpy.run_path(script)["figure"].savefig(here / f"{script.stem}.png", dpi=80)
