import sys

from balmer.cli import main

sys.exit(main())
