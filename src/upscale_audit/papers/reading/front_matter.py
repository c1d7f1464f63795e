"""The YAML that opens a Markdown paper or a model card: its title, its prose and its `model-index`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import yaml

FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n(?P<fields>(?:[ \t]*(?:#.*)?\n)*[\"']?\w[\w -]*[\"']?:(?s:.*?))\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)"
)
# Any other field may hold results, such as a summary or highlights.
NOT_PROSE = re.compile(
    r"title|authors?|affiliations?|address|institute|orcid|date|year|tags|keywords|bibliography|csl|output|format"
    r"|vignette|params|header-includes|geometry|fontsize|linestretch|toc[-_]depth|layout|doi|arxiv|version"
    r"|model[-_](?:index|name|type|creator)|licen[cs]e\w*|language\w*|datasets?|metrics|base_model\w*|library_\w+"
    r"|pipeline_tag|pretty_name|new_version|widget|inference|thumbnail|extra_gated\w*|quantized_by"
)
MAX_VALUES = 20_000  # Aliases can repeat a list without end.


@dataclass(frozen=True)
class CardResult:
    """One metric of a `model-index`, with its digits as the card writes them."""

    model: str
    task: str
    dataset: str
    split: str
    metric: str
    value: str
    kind: str = ""  # the metric's `type`; `metric` is its name, which is free text

    @property
    def sentence(self) -> str:
        dataset = f"{self.dataset} ({self.split})" if self.split else self.dataset
        subject = " on ".join(filter(None, (self.task, dataset))) or self.model
        return " ".join(f"{subject}: {self.metric} = {self.value}.".removeprefix(": ").split())


@dataclass(frozen=True)
class FrontMatter:
    fields: dict[str, Any] = field(default_factory=dict)  # Each scalar is text, so that 31.20 keeps its last digit.
    prose: list[str] = field(default_factory=list)
    results: list[CardResult] = field(default_factory=list)
    fault: str = ""  # what of it could not be read

    @property
    def title(self) -> str:
        return _text(self.fields, "title")

    @property
    def model_name(self) -> str:
        names = (_text(model, "name") for model in _mappings(self.fields.get("model-index")))
        return next(names, "") or _text(self.fields, "model_name", "pretty_name")


def split_front_matter(text: str) -> tuple[FrontMatter, str]:
    """With the text that follows it."""
    found = FRONT_MATTER.match(text)
    if not found:
        return FrontMatter(), text
    body = text[found.end() :]
    try:
        fields = yaml.load(found["fields"], yaml.BaseLoader)  # It builds only text, lists and mappings.
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {text.count(chr(10), 0, found.start('fields')) + mark.line + 1}" if mark else ""
        return FrontMatter(fault=f"the front matter, which is not valid YAML{where}"), body
    if not isinstance(fields, dict):  # Then the dashes were rules, around a paragraph.
        return FrontMatter(), text
    if sum(1 for _ in islice(_values(fields), MAX_VALUES)) == MAX_VALUES:
        return FrontMatter(fault="the front matter, which is too large"), body
    kept = [value for name, value in fields.items() if not NOT_PROSE.fullmatch(name.lower())]
    prose = [value for value in _values(kept) if isinstance(value, str)]
    index = fields.get("model-index") or fields.get("model_index")
    results = list(_results(index))
    stated = sum(isinstance(value, dict) and "value" in value for value in _values(index))
    fault = "some results of model-index, which are not laid out as a card's are" if len(results) < stated else ""
    return FrontMatter(fields, prose, results, fault), body


def _results(index: object) -> Iterator[CardResult]:
    for model in _mappings(index):
        for result in _mappings(model.get("results")):
            task, dataset = (_name(result.get(key)) for key in ("task", "dataset"))
            split = _text(result.get("dataset"), "split")
            for metric in _mappings(result.get("metrics")):
                if value := _text(metric, "value"):
                    kind = _text(metric, "type")
                    yield CardResult(_text(model, "name"), task, dataset, split, _name(metric), value, kind)


def _values(root: object) -> Iterator[object]:
    """It and all that it holds, in the order written."""
    waiting = [root]
    while waiting:
        yield (value := waiting.pop())
        if isinstance(value, dict | list):
            waiting += reversed(value.values() if isinstance(value, dict) else value)


def _mappings(value: object) -> list[dict[str, Any]]:
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, dict)]


def _name(value: object) -> str:
    return value if isinstance(value, str) else _text(value, "name", "type")


def _text(mapping: object, *keys: str) -> str:
    """Under the first of the keys that has any."""
    values = (mapping.get(key) for key in keys) if isinstance(mapping, dict) else ()
    return next((value.strip() for value in values if isinstance(value, str) and value.strip()), "")
