"""Comorbidity scores: the sum, over items, of the most points that any condition earns.

Concept ids, ICD-9-CM codes and weights are those of OHDSI's FeatureExtraction (Apache-2.0).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from omop_ensemble.db.cdm import Cdm
from omop_ensemble.extraction import vocabulary


@dataclass(frozen=True)
class Item:
    points: int
    ancestors: tuple[int, ...]  # each counts with its descendants
    alone: tuple[int, ...] = ()
    without: tuple[int, ...] = ()  # each is left out with its descendants


_CHARLSON = {
    "myocardial infarction": Item(1, (4329847,)),
    "heart failure": Item(1, (316139,)),
    "peripheral vascular disease": Item(1, (321052,)),
    "cerebrovascular disease": Item(1, (381591, 434056)),
    "dementia": Item(1, (4182210,)),
    "chronic pulmonary disease": Item(1, (4063381,)),
    "rheumatologic disease": Item(1, (257628, 134442, 80800, 80809, 256197, 255348)),
    "peptic ulcer": Item(1, (4247120,)),
    "mild liver disease": Item(1, (4064161, 4212540)),
    "diabetes": Item(1, (201820,)),
    "diabetes with complications": Item(2, (443767, 442793)),
    "hemiplegia or paraplegia": Item(2, (192606, 374022)),
    "renal disease": Item(2, (4030518,)),
    "malignancy": Item(2, (443392,)),
    "severe liver disease": Item(3, (4245975, 4029488, 192680, 24966)),
    "metastatic tumour": Item(6, (432851,)),
    "AIDS": Item(6, (439727,)),
}
_CHADS2 = {
    "heart failure": Item(1, (316139,)),
    "hypertension": Item(1, (316866,)),
    "diabetes": Item(1, (201820,)),
    "stroke": Item(2, (381591, 434056)),
}
# fmt: off
_VASC = {
    "heart failure": Item(1, (316139, 314378), alone=(318773, 321319)),
    "hypertension": Item(1, (320128, 442604, 201313), without=(197930,)),
    "diabetes": Item(
        1, (201820, 442793), without=(195771, 376112, 4174977, 4058243, 193323, 376979)
    ),
    "stroke": Item(2, (4043731, 4110192, 375557, 4108356, 373503, 434656, 433505, 376714, 312337)),
    "vascular disease": Item(
        1,
        (312327, 43020432, 314962, 312939, 315288, 317309, 134380, 196438, 200138, 194393, 319047,
         40486130, 317003, 4313767, 321596),
        alone=(317305, 321886, 314659, 321887, 437312, 134057),
    ),
}
# fmt: on
# CHA2DS2-VASc extends CHADS2, so whatever counts there counts here. In FeatureExtraction it does
# not, and a stroke can earn points in CHADS2 alone.
_ITEMS = {"charlson": [_CHARLSON], "chads2": [_CHADS2], "chads2vasc": [_CHADS2, _VASC]}

# The codes that earn one point and two points. A star stands for any further digits.
_DCSI = {
    "retinopathy": ("250.5* 362.01 362.1 362.53 362.81 362.82 362.83", "361* 362.02 369* 379.23"),
    "nephropathy": ("250.4 580* 581* 582* 583*", "585* 586* 593.9*"),
    "neuropathy": (
        "250.6* 337.0* 337.1* 354.* 355* 356.9* 357.2* 358.1* 458.0* 536.3* 564.5* 596.54 713.5* "
        "951.0* 951.1* 951.3*",
        "",
    ),
    "cerebrovascular": ("435*", "431* 433* 434* 436*"),
    "cardiovascular": (
        "411* 413* 414* 429.2* 440*",
        "410* 412* 427.1* 427.3* 427.4* 427.5* 428* 440.23 440.24 441*",
    ),
    "peripheral vascular": ("250.7* 442.3* 443.81 443.9* 892.1*", "040.0* 444.22 707.1* 785.4*"),
    "metabolic": ("", "250.1* 250.2* 250.3*"),
}
_POINTS = pa.schema([("item", pa.string()), ("concept_id", pa.int64()), ("points", pa.int32())])


def points_by_concept(cdm: Cdm, score: str) -> pa.Table:
    rows = _by_code(cdm) if score == "dcsi" else _by_ancestor(cdm, score)
    return pa.Table.from_pylist([dict(zip(_POINTS.names, r, strict=True)) for r in rows], _POINTS)


def _by_ancestor(cdm: Cdm, score: str) -> Iterator[tuple[str, int, int]]:
    items = [pair for listed in _ITEMS[score] for pair in listed.items()]
    roots = {root for _, item in items for root in (*item.ancestors, *item.without)}
    below = vocabulary.descendants(cdm, roots)

    def expanded(ancestors: tuple[int, ...]) -> set[int]:
        return set(ancestors).union(*(below.get(ancestor, ()) for ancestor in ancestors))

    for name, item in items:
        for concept in expanded(item.ancestors).union(item.alone) - expanded(item.without):
            yield name, concept, item.points


def _by_code(cdm: Cdm) -> Iterator[tuple[str, int, int]]:
    mapped = cdm.db.rows(cdm.render("covariates/icd9_mappings.sql"))
    for name, grades in _DCSI.items():
        for points, listed in enumerate(grades, start=1):
            codes = listed.split()
            stems = tuple(code[:-1] for code in codes if code.endswith("*"))
            for code, concept in mapped:
                if code in codes or code.startswith(stems):
                    yield name, concept, points
