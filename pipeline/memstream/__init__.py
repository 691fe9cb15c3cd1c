"""Long-term memory for chat platforms and agents, as a streaming pipeline."""

import os

# Both libraries read these at import, and report usage unless told not to.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
