"""The block for a prompt: the profile, the rules and the best results within a budget. Pure."""
