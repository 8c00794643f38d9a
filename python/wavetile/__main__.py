import sys

from wavetile._cli import main

sys.exit(main())
