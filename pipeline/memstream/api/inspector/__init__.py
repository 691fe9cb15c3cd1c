"""The inspector face."""

from fastapi import FastAPI


def mount(app: FastAPI) -> None:
    """The service is `app.state.service`."""
