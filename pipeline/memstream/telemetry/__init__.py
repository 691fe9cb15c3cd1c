"""Metrics, traces and tenants' usage counts. None of them holds text or a user id."""
