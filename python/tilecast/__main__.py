"""`python -m tilecast` runs the program that was installed with this module, wherever the path leads."""

import os
import sys
from importlib.metadata import distribution

if __name__ == "__main__":
    program = next(file for file in distribution("tilecast").files or [] if file.name == "tilecast").locate()
    os.execv(program, ["tilecast", *sys.argv[1:]])
