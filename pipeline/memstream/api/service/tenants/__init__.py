"""Calls for whoever runs a tenant."""
