"""What an agent keeps for itself, and the tools that it calls."""
