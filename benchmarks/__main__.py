"""`python -m benchmarks [--prepare] [NAME…]`"""

import sys

from benchmarks.runner import main

main(sys.argv[1:])
