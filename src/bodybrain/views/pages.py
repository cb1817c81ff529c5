"""The HTML templates. Every value put into a page is escaped."""

from typing import Any

import jinja2

from bodybrain.views.palette import THEME

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("bodybrain.views"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(theme=THEME, **values)
