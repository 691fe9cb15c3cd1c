"""What the calls do, in one file for each subject. `api.calls` checks the right before it runs a handler."""
