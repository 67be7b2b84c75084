"""Starts the runtime on RUNTIME_PORT, and on RUNTIME_HOST if that is set. USERFUNCVOL names the code's volume."""

import os
import sys

SUPERVISOR = "/usr/local/bin/fissile-supervisor"

if "FISSILE_SHARED" in os.environ and os.path.exists(SUPERVISOR):
    # It starts this runtime again, as the warm parent of each function's process.
    os.execv(SUPERVISOR, [SUPERVISOR, "fork", sys.executable, *sys.orig_argv[1:]])
else:
    from fissile_runtime.start import main

    main()
