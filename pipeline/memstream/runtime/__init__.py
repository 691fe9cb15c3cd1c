"""What turns stages and seams into a running process."""
