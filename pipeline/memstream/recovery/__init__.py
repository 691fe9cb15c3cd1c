"""Keeping a store and its log together: positions, checks, replay, backup, restore, adoption and repartitioning."""
