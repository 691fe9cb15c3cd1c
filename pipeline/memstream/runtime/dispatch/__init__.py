"""Running a stage's messages in order within a user, concurrently across users and fairly across tenants."""
