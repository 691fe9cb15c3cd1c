"""The committer, which turns commands into records, and its part in an erasure.

It alone judges commands, but others write to the store too. Migrations and `rewriting` write records again, recovery
copies them and saves positions, and the sweeper keeps its schedule there.
"""
