"""The templates of pages, in which all text is escaped."""

import functools
import math

import jinja2


@functools.cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ccpipe.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["expm1"] = math.expm1
    environment.filters |= {"in_prose": _in_prose, "opening": _opening}
    return environment.get_template(name)


def _in_prose(label: str) -> str:
    return f"the {label}" if label.startswith("shipped policy") else label


def _opening(label: str) -> str:
    """At the start of a sentence. A name that a user gave keeps its spelling."""
    words = _in_prose(label)
    is_ours = words.startswith(("your policy", "the shipped policy"))
    return words[0].upper() + words[1:] if is_ours else words
