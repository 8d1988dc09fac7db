import sys

from fastfruit.cli import main

sys.exit(main())
