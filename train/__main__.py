"""`python -m train ARGS` is `osotrio train ARGS`."""

import sys

from osotrio.train.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
