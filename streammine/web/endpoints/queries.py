"""Reads a request's parameters. Each endpoint declares its own as a subclass of `Query`."""

from typing import Annotated, Any, Self, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PlainValidator, ValidationError, ValidationInfo
from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import BadRequest

from streammine.model import tidy
from streammine.web.endpoints.context import Context


def context_of(info: ValidationInfo[Any]) -> Context:
    """The context of the request whose parameters are being validated."""
    context: Context = info.context
    return context


def _segment(name: str, info: ValidationInfo[Any]) -> str:
    if not context_of(info).settings.segment_field:
        raise ValueError("there are none, as streammine runs without --segment-field")
    return name


def _items_of_category(name: str, info: ValidationInfo[Any]) -> set[str]:
    categories = context_of(info).catalog.items_by_category
    if not categories:
        raise ValueError("there are none, as streammine has no --catalog with a column of categories")
    return categories.get(tidy(name), set())


Name = Annotated[str, AfterValidator(lambda name: tidy(name))]
Item = Annotated[str, AfterValidator(lambda name, info: context_of(info).catalog.as_mined(name))]
Limit = Annotated[int, Field(ge=0, le=10**9)]


class Query(BaseModel):
    """The parameters that every path takes."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    segment: Annotated[Name, AfterValidator(_segment)] | None = None
    at: str | None = None

    @classmethod
    def parse(cls, arguments: MultiDict[str, str], context: Context) -> Self:
        """Validate the parameters. A blank one is not given, and any that does not fit is a 400 that names it."""
        given: dict[str, str | list[str]] = {}
        for name, texts in arguments.lists():
            if name not in cls.model_fields:
                raise BadRequest(f"unknown parameter {name!r}; this path takes {', '.join(cls.model_fields)}")
            texts = [text for text in texts if text.strip()]
            if get_origin(cls.model_fields[name].annotation) is list:
                given[name] = texts
            elif len(texts) > 1:
                raise BadRequest(f"{name}: give it only once")
            elif texts:
                given[name] = texts[0]
        try:
            return cls.model_validate(given, context=context)
        except ValidationError as error:
            faults = (f"{fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}" for fault in error.errors())
            raise BadRequest("; ".join(faults)) from None


class CategoryQuery(Query):
    """The parameters of a path that can be narrowed to a category."""

    category: Annotated[set[str], PlainValidator(_items_of_category)] | None = None
    """The items of the category that is named."""

    def in_category(self, *items: str) -> bool:
        """Whether any of these items is in the category, or none is named."""
        return self.category is None or not self.category.isdisjoint(items)
