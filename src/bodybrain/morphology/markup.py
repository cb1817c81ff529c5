"""Reading and writing XML."""

from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.sax.saxutils import quoteattr

from bodybrain.core.errors import UserError


class _NoEntities(ElementTree.TreeBuilder):
    def doctype(self, *_: Any) -> None:
        raise UserError("a DOCTYPE has no place in this file. Remove it.")


def parse_xml(data: bytes | str) -> Element:
    try:
        return ElementTree.fromstring(data.lstrip(), ElementTree.XMLParser(target=_NoEntities()))
    except (ElementTree.ParseError, LookupError) as error:
        raise UserError(f"this is cut short, or not XML ({error}). Save it again.") from None


def element(tag: str, *children: str, **attributes: Any) -> str:
    """An attribute is text, a number, or several numbers. ElementTree takes five times as long."""
    head = tag + "".join(f" {key}={_quoted(value)}" for key, value in attributes.items())
    if not children:
        return f"<{head}/>"
    return "\n  ".join([f"<{head}>", *(c.replace("\n", "\n  ") for c in children)]) + f"\n</{tag}>"


def _quoted(value: Any) -> str:
    if isinstance(value, str):
        return quoteattr(value)
    numbers = (value,) if isinstance(value, int | float) else value
    return '"' + " ".join([f"{number:.10g}" for number in numbers]) + '"'
