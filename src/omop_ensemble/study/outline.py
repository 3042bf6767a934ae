"""YAML as plain values, with the line of every key."""

import re
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from omop_ensemble.errors import KeyPath
from omop_ensemble.study.linked import NOT_TEXT, most_values

MAX_DEPTH = 20
MAX_VALUES = 200_000  # this and the next, after aliases are expanded
MAX_CHARACTERS = 10_000_000
# Web pages and word processors put no-break spaces where YAML needs plain ones.
_SPACING = re.compile(r"(?:^|(?<=[:,-]))[ \xa0]+", re.MULTILINE)


class OutlineError(Exception):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


@dataclass
class Outline:
    content: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)
    characters: int = 0

    def nearest(self, key: KeyPath) -> KeyPath:
        """As much of `key` as the file spells out; shorthand leaves some of its steps away."""
        found: KeyPath = ()
        for step in key:
            if (*found, step) in self.lines:
                found = (*found, step)
        return found


def read_outline(text: str) -> Outline:
    if most_values(text) + text.count("\n") > MAX_VALUES:
        raise OutlineError(f"the file has more than {MAX_VALUES:,} values.", 1)
    text = _SPACING.sub(lambda spaces: " " * len(spaces[0]), text)
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH
    outline = Outline(lines={(): 1})
    try:
        root = yaml.compose(text)
        outline.content = None if root is None else _value(root, (), outline, yaml)
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = str(error.problem).replace("\n", " ")
        if "'\\t'" in problem:
            problem = "indent with spaces, not tabs"
        elif "maximum depth" in problem:
            problem = f"nested more than {MAX_DEPTH} levels deep"
        start = error.context_mark.line + 1 if error.context_mark else line
        opened = f" ({error.context} from line {start})" if start != line else ""
        raise OutlineError(f"not valid YAML: {problem}{opened}.", line) from None
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        raise OutlineError(f"not valid YAML: {str(error).splitlines()[0]}.", 1) from None
    return outline


def _value(node: Node, key: KeyPath, outline: Outline, yaml: YAML) -> Any:
    line, lines = node.start_mark.line + 1, outline.lines
    lines.setdefault(key, line)
    if len(key) > MAX_DEPTH:
        raise OutlineError(f"nested more than {MAX_DEPTH} levels deep.", line)
    if len(lines) > MAX_VALUES:
        raise OutlineError(f"the file expands to more than {MAX_VALUES:,} values.", line)
    if isinstance(node, SequenceNode):
        return [_value(child, (*key, i), outline, yaml) for i, child in enumerate(node.value)]
    if isinstance(node, MappingNode):
        return _mapping(node, key, outline, yaml)
    _text(node, outline)
    try:
        return yaml.constructor.construct_object(node)
    except ValueError, KeyError, IndexError, OverflowError:
        raise OutlineError(f"cannot read the value '{node.value[:60]}'.", line) from None


def _text(node: Node, outline: Outline) -> str:
    line = node.start_mark.line + 1
    outline.characters += len(node.value)
    if outline.characters > MAX_CHARACTERS:
        raise OutlineError(f"the file expands to more than {MAX_CHARACTERS:,} characters.", line)
    # JSON writes an emoji as two escapes, which YAML leaves apart.
    node.value = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    if found := NOT_TEXT.search(node.value):
        raise OutlineError(f"{found[0]!a} is not a character of text. Remove it.", line)
    return node.value


def _mapping(node: Node, key: KeyPath, outline: Outline, yaml: YAML) -> dict[str, Any]:
    mapping, lines = {}, outline.lines
    for name_node, child in node.value:
        line = name_node.start_mark.line + 1
        if not isinstance(name_node, ScalarNode):
            raise OutlineError("a key must be text. Quote text that starts with { or [.", line)
        name = _text(name_node, outline)  # as typed, so that a rule may be called `2019` or `no`
        if name in mapping:
            first = lines[*key, name]
            raise OutlineError(f"the key '{name}' is repeated; it is also on line {first}.", line)
        lines[*key, name] = line
        mapping[name] = _value(child, (*key, name), outline, yaml)
    return mapping
