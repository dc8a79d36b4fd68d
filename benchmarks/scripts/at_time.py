"""python at_time.py TIME ARGUMENT...: the command line, with its clock set to that time."""

import sys
from datetime import datetime
from functools import partial

from auditor.cli import app
from auditor.host import Host

now = datetime.fromisoformat(sys.argv.pop(1))
app.app = partial(app.app, obj=Host(lambda: now))
app.main()
