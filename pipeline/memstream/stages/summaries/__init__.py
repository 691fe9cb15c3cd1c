"""Session summaries, the overview of all sessions, and insights. No other stage waits for them."""
