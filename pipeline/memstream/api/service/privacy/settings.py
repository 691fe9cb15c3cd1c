"""A user's own settings: a pause, and a time zone."""

from datetime import datetime
from typing import Any, TypeVar

from pydantic import BaseModel

from memstream.api import schema
from memstream.api.service.base import Service, now
from memstream.memory.ids import SETTINGS_ID
from memstream.memory.input.fields import no_offset
from memstream.memory.records import SettingsDraft
from memstream.memory.user_settings import in_zone
from memstream.store.concealments import user_settings

PAUSED = "the user has paused their memory, so nothing was stored"

Request = TypeVar("Request", bound=BaseModel)


async def get_settings(service: Service, request: schema.User) -> schema.UserSettings:
    """Whether the user's memory is paused, and their time zone."""
    return _reply(await user_settings(await service.reader(request.user_id)))


async def put_settings(service: Service, request: schema.NewSettings) -> schema.UserSettings:
    """Change what is given. It holds for every turn that arrives after the call returns."""
    changes: dict[str, Any] = {} if request.paused is None else {"paused": request.paused}
    changes |= {"time_zone": request.time_zone or None} if "time_zone" in request.model_fields_set else {}
    while True:
        reader = await service.reader(request.user_id)
        stored = await user_settings(reader)
        if (wanted := _reply(stored).model_copy(update=changes)) == _reply(stored):
            break
        read = stored.version if stored else 0
        draft = SettingsDraft(
            kind="settings", id=SETTINGS_ID, version=read + 1, actor="api", timestamp=now(), **dict(wanted)
        )
        if (await service.write(request.user_id, [draft], {SETTINGS_ID: read} | reader.reads)).outcome == "applied":
            break
    await service.wait_out_lease()
    return wanted


async def is_paused(service: Service, user_id: str) -> bool:
    return (await get_settings(service, schema.User(user_id=user_id))).paused


async def in_users_zone(service: Service, request: Request) -> Request:
    """The request with the user's offset on each time that came without one."""
    forms = {
        name: form
        for name, value in vars(request).items()
        if isinstance(value, datetime) and (form := no_offset(value))
    }
    if not forms or not (user_id := getattr(request, "user_id", None)):
        return request
    zone = (await get_settings(service, schema.User(user_id=user_id))).time_zone
    return request.model_copy(
        update={name: in_zone(getattr(request, name), form, zone) for name, form in forms.items()}
    )


def _reply(stored: SettingsDraft | None) -> schema.UserSettings:
    return schema.UserSettings(paused=stored.paused, time_zone=stored.time_zone) if stored else schema.UserSettings()
