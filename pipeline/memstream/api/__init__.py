"""One service layer, and its HTTP face."""
