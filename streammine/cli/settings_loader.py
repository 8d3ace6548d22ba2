"""Loads settings from flags, variables and a TOML file. Flags beat variables, which beat the file.

It remembers where each value came from, so that a message can name the very flag, variable or key:

>>> from streammine.settings.stream import WindowSettings
>>> SettingsLoader(WindowSettings, {"window": "4 weeks"}, config=None, every_setting=set).load()
Traceback (most recent call last):
streammine.errors.SettingsError: --window: expected a length of time such as 28d, 6h, 15m or 10s (got '4 weeks')
"""

import json
import logging
import os
import tomllib
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from keyword import iskeyword
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Generic, Literal, TypeVar, Union, get_args, get_origin

from pydantic import SecretStr, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from streammine.errors import SettingsError, did_you_mean
from streammine.settings.files import read_text_file
from streammine.settings.values import SettingsGroup, flag

log = logging.getLogger(__name__)

S = TypeVar("S", bound=SettingsGroup)
_PREFIX = "STREAMMINE_"


class SettingsLoader(Generic[S]):
    """Loads one command's settings. `every_setting` names those of all commands, since one file serves them all."""

    def __init__(
        self, model: type[S], flags: Mapping[str, object], config: Path | None, every_setting: Callable[[], set[str]]
    ) -> None:
        self._model = model
        self._flags = flags
        self._config = config
        self._every_setting = every_setting
        self.origins: dict[str, str] = {}
        """Where each setting that was given came from, at the last load."""

    def load(self) -> S:
        """Read the file and the variables afresh."""
        values: dict[str, object] = {}
        self.origins = {}
        layers: list[tuple[Mapping[str, object], Callable[[str], str]]] = [
            (self._from_file(), lambda name: f"{name.rstrip('_')} in {self._config}"),
            (self._from_variables(), _variable_name),
            (self._flags, flag),
        ]
        for layer, origin in layers:
            for name, value in layer.items():
                self.origins[name] = origin(name)
                values[name] = _coerced(value, kinds_of(self._model.model_fields[name]), self.origins[name])
        try:
            return self._model.model_validate(values)
        except ValidationError as error:
            raise SettingsError("; ".join(self._explain(each) for each in error.errors())) from None

    def _from_file(self) -> dict[str, object]:
        if self._config is None:
            return {}
        text = read_text_file(self._config, f"the settings file {self._config}")
        try:
            table = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise SettingsError(f'{self._config} is not valid TOML: {error}. Text needs quotes, as in "28d"') from None
        values = {_field_name(key): value for key, value in table.items()}
        if len(values) < len(table):
            raise SettingsError(f"{self._config} has the same setting twice, spelled with - and with _")
        for name, value in values.items():
            field = self._model.model_fields.get(name)
            known = field is not None or name in self._every_setting()
            may_be_table = known if field is None else dict in kinds_of(field)
            if isinstance(value, dict) and not may_be_table:
                raise SettingsError(f"{self._config} has a section [{name}]: put its settings at the top level")
            if not known:
                hint = did_you_mean(name.lower(), self._every_setting())
                raise SettingsError(f"unknown setting {name} in {self._config}{hint}")
        return {name: value for name, value in values.items() if name in self._model.model_fields}

    def _from_variables(self) -> dict[str, object]:
        fields = self._model.model_fields
        variables = {name.lower(): text for name, text in os.environ.items() if name.upper().startswith(_PREFIX)}
        given = {_field_name(name[len(_PREFIX) :]): text for name, text in variables.items()}
        for name in given.keys() - {"config", *fields}:
            self._warn_if_misspelt(name)
        return {
            name: _variable_value(name, text, fields[name]) for name, text in given.items() if text and name in fields
        }

    def _warn_if_misspelt(self, name: str) -> None:
        """It is only a warning, since Kubernetes sets STREAMMINE_PORT and the like for a service of that name."""
        known = self._every_setting()
        near = get_close_matches(name, known, 1, cutoff=0.8)
        if near and name not in known:
            log.warning("%s is no setting: did you mean %s?", _variable_name(name), _variable_name(near[0]))

    def _explain(self, error: ErrorDetails) -> str:
        """The fault in the user's own terms: where the value came from, and the value unless it may be a secret."""
        message = error["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
        if not error["loc"]:
            return message
        name = str(error["loc"][0])
        if error["type"] == "missing":
            return f"{flag(name)} is required"
        kinds = kinds_of(self._model.model_fields[name])
        # A password also turns up in a URL, and in the setting that was meant to name its file.
        secret = SecretStr in kinds or dict in kinds or "@" in str(error["input"]) or "password" in name
        got = "" if secret else f" (got {error['input']!r:.80})"
        return f"{self.origins.get(name, flag(name))}: {message}{got}"


def _alternatives(annotation: object) -> list[Any]:
    """The members of a union, without None and without any `Annotated` around them."""
    if get_origin(annotation) is Annotated:
        return _alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [each for part in get_args(annotation) if part is not NoneType for each in _alternatives(part)]
    return [annotation]


def kinds_of(field: FieldInfo) -> list[Any]:
    """The plain types that a setting may have, None aside."""
    return [get_origin(each) or each for each in _alternatives(field.annotation)]


def choices_of(field: FieldInfo) -> list[str]:
    """The fixed words that a setting may be."""
    return [word for each in _alternatives(field.annotation) if get_origin(each) is Literal for word in get_args(each)]


def _field_name(key: str) -> str:
    """The name that a setting has in Python, where `from` must be `from_`."""
    return f"{key}_" if iskeyword(key) else key.replace("-", "_")


def _variable_name(name: str) -> str:
    return _PREFIX + name.rstrip("_").upper()


def _variable_value(name: str, text: str, field: FieldInfo) -> object:
    """The text as it is, or a list if the setting takes several values and the text is a JSON list."""
    try:
        return json.loads(text) if tuple in kinds_of(field) and text.startswith("[") else text
    except ValueError as error:
        raise SettingsError(f"{_variable_name(name)} is not a valid JSON list: {error}") from None


def _coerced(value: object, kinds: list[Any], origin: str) -> object:
    """The value in the shape that the model expects for a setting of these kinds."""
    if isinstance(value, bool) and bool not in kinds:  # pydantic would read it as 0 or 1
        raise SettingsError(f"{origin}: expected a value, not true or false")
    if tuple not in kinds:
        return value
    # One value serves as a list, and an item code is text even where a file gives it as a number.
    parts = value if isinstance(value, list | tuple) else [value]
    return [str(part) if type(part) is int else part for part in parts]
