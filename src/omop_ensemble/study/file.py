"""Reading a study file, and pointing at the line of whatever is wrong in it."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from omop_ensemble.errors import InputError, KeyPath, StudyError, StudyFaultsError, spelled, suggest
from omop_ensemble.study.concepts import ConceptSetDefinition
from omop_ensemble.study.definition import Study
from omop_ensemble.study.linked import read_text
from omop_ensemble.study.outline import Outline, OutlineError, read_outline
from omop_ensemble.study.site_cohorts import SiteCohorts

MAX_STUDY_BYTES = 2**20
MAX_FAULTS_SHOWN = 10


@dataclass(frozen=True)
class SourceText:
    """A file's text, with that of the files which it names."""

    name: str
    text: str
    linked: Mapping[str, str]


@dataclass(frozen=True)
class StudyFile:
    """A study with its source: `text` and `linked` are enough to read it again anywhere."""

    study: Study
    name: str
    text: str
    linked: Mapping[str, str]
    outline: Outline
    replaced: Mapping[str | int, tuple[str, Outline]] = field(default_factory=dict)
    cohorts: SourceText | None = None  # a site's own, behind the sections that are `replaced`

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Adds the file, line and key to a fault that a later stage finds in the study."""
        try:
            yield
        except (StudyError, StudyFaultsError) as error:
            faults = [error] if isinstance(error, StudyError) else error.faults
            raise InputError("\n".join(map(self._locate, faults))) from None

    def with_cohorts(self, file: str | Path | SourceText) -> Self:
        """The study on a site's own target or outcome, from a file that has those sections."""
        source = file if isinstance(file, SourceText) else read_cohorts(file)
        cohorts, outline, _ = _parse(
            SiteCohorts, source.text, source.name, source.linked.__getitem__
        )
        moved = replace(
            self, cohorts=source, replaced=dict.fromkeys(cohorts.sections, (source.name, outline))
        )
        with moved.locating():
            return replace(moved, study=cohorts.applied_to(self.study))

    def _locate(self, fault: StudyError) -> str:
        section = fault.key[0] if fault.key else ""
        name, outline = self.replaced.get(section, (self.name, self.outline))
        return _located(name, outline, fault.key, str(fault))


StudySource = str | Path | StudyFile


def read_study(path: StudySource) -> StudyFile:
    if isinstance(path, StudyFile):
        return path
    path = Path(path).expanduser()
    return parse_study(read_text(path, MAX_STUDY_BYTES), str(path), _beside(path))


def read_cohorts(path: str | Path) -> SourceText:
    path = Path(path).expanduser()
    text = read_text(path, MAX_STUDY_BYTES)
    *_, linked = _parse(SiteCohorts, text, str(path), _beside(path))
    return SourceText(str(path), text, linked)


def parse_study(text: str, name: str, read: Callable[[str], str]) -> StudyFile:
    """`read` gives the text of a file that the study names, or raises InputError."""
    study, outline, linked = _parse(Study, text, name, read)
    return StudyFile(study, name, text, linked, outline)


def _beside(path: Path) -> Callable[[str], str]:
    return lambda name: read_text(path.parent / name.replace("\\", "/"))


def _parse[Parsed: BaseModel](
    model: type[Parsed], text: str, name: str, read: Callable[[str], str]
) -> tuple[Parsed, Outline, dict[str, str]]:
    try:
        outline = read_outline(text)
    except OutlineError as error:
        raise InputError(f"{name}, line {error.line}: {error}") from None
    if not isinstance(outline.content, dict):
        raise InputError(f"{name} is not a study file. `omop-ensemble init` writes one to edit.")

    linked: dict[str, str] = {}
    context: dict[str, Any] = {"read": lambda file: linked.setdefault(file, read(file))}
    try:
        # Events refer to concept sets by name, so those are read first.
        context["concepts"] = _Concepts.model_validate(outline.content, context=context).concepts
        content = outline.content | {"concepts": context["concepts"]}
        return model.model_validate(content, context=context), outline, linked
    except ValidationError as error:
        raise InputError(_faults(name, outline, error)) from None


class _Concepts(BaseModel):
    model_config = ConfigDict(defer_build=True)
    concepts: dict[str, ConceptSetDefinition] = {}


def _faults(name: str, outline: Outline, error: ValidationError) -> str:
    by_key: dict[KeyPath, str] = {}
    for detail in error.errors():
        key, message = _explained(detail)
        by_key.setdefault(outline.nearest(key), message)
    # A list whose item is wrong is also reported as too short; the item says it better.
    keys = [key for key in by_key if (*key, 0) not in by_key]
    keys.sort(key=lambda key: outline.lines[key])
    return "\n".join(_located(name, outline, key, by_key[key]) for key in keys[:MAX_FAULTS_SHOWN])


def _explained(detail: ErrorDetails) -> tuple[KeyPath, str]:
    key, context = detail["loc"], detail.get("ctx", {})
    match detail["type"]:
        case "value_error":
            return (*key, *getattr(context["error"], "key", ())), str(context["error"])
        case "missing":
            return key[:-1], f"the key '{key[-1]}' is required.{_HINTS.get(key[-1], '')}"
        case "literal_error":
            choices = re.findall("'([^']*)'", context["expected"])
            given = str(detail["input"])[:60]
            return key, f"'{given}' is not a valid choice. {suggest(given, choices)}"
        case "model_type" | "dict_type":
            return key, "must hold keys and values, as in {key: value}."
        case "tuple_type":
            return key, "must be a list, as in [a, b]."
        case "too_short":
            return key, "must not be empty."
    return key, detail["msg"].replace("Input should", "must", 1) + "."


_PRIOR_OUTCOME_HINT = (
    " Say whether an entry with an earlier outcome stays: `prior_outcome: keep` or `drop`,"
    " under `population`."
)
_HINTS: dict[str | int, str] = dict.fromkeys(("population", "prior_outcome"), _PRIOR_OUTCOME_HINT)


def _located(name: str, outline: Outline, key: KeyPath, message: str) -> str:
    key = outline.nearest(key)
    place = f"{name}, line {outline.lines[key]}"
    return f"{place}: {spelled(key)}: {message}" if key else f"{place}: {message}"
