import sys

from bayesopt_kit.cli import main

sys.exit(main())
