"""The vocabulary: the real concepts of `concepts.csv`, and made-up ones for the long tail."""

from collections.abc import Iterable, Mapping
from datetime import date

import numpy as np
import pandas as pd

from omop_ensemble.data import Integers
from omop_ensemble.resources import shipped
from omop_ensemble.synthetic.scenario import Codes

# A made-up code's number, modulo their count, is its body system: a disorder and an ATC class.
BODY_SYSTEMS = np.array(
    [
        (4201745, 21600001),  # digestive
        (443723, 21600959),  # blood
        (134057, 21601237),  # cardiovascular
        (4171379, 21602359),  # genitourinary
        (432250, 21602795),  # infection
        (4244662, 21603931),  # musculoskeletal
        (376337, 21604180),  # nervous
        (320136, 21605007),  # respiratory
    ]
)
ANY_PROCEDURE = 4322976
LOCAL = 2_000_000_000  # the CDM keeps higher ids for a site's own concepts
FIRST_ID = {
    "condition": LOCAL + 1_000_000,
    "procedure": LOCAL + 2_000_000,
    "drug": LOCAL + 3_000_000,
    "measurement": LOCAL + 4_000_000,
    "observation": LOCAL + 5_000_000,
    "condition family": LOCAL + 6_000_000,
    "ingredient": LOCAL + 7_000_000,
    "product": LOCAL + 8_000_000,
    "source code": LOCAL + 9_000_000,
}
VALIDITY = {"valid_start_date": date(1970, 1, 1), "valid_end_date": date(2099, 12, 31)}


class Vocabulary:
    """The same for every seed, so that a model fitted on one CDM can be tried on another."""

    def __init__(self, codes: Mapping[str, Codes]) -> None:
        real = pd.read_csv(
            shipped("synthetic_omop") / "concepts.csv",
            dtype={"concept_code": str, "parents": str},
            keep_default_na=False,  # one vocabulary is called None
            na_values={"standard_concept": [""]},
        )
        parents = real.pop("parents").str.split().set_axis(real.concept_id).explode().dropna()
        made_up = pd.concat([*_long_tail(codes), _products(real)])
        edges = pd.concat([parents, made_up.set_index("concept_id").parent.dropna()])
        self.edges = edges.astype(np.int64).rename_axis("child").reset_index(name="parent")
        standard = pd.concat([real, made_up.drop(columns="parent")])

        conditions = standard.concept_id[standard.domain_id == "Condition"]
        sources = _made_up("source code", "Condition", len(conditions), standard_concept=None)
        self.source_of = sources.concept_id.set_axis(conditions)
        self.concepts = pd.concat([standard, sources]).set_index("concept_id")

        self.ancestry = _ancestry(
            standard.concept_id[standard.standard_concept.notna()], self.edges
        )
        self.specialties = np.union1d(real.concept_id[real.domain_id == "Provider"], [0])
        classes = self.ancestry.ancestor.map(self.concepts.concept_class_id)
        self.ingredients = self.ancestry.loc[classes == "Ingredient", ["ancestor", "descendant"]]

    def recordable(self, concepts: Iterable[int]) -> Integers:
        """The concepts and their descendants; of drugs, only the products."""
        below = self.ancestry.descendant[self.ancestry.ancestor.isin(concepts)]
        found = self.concepts.loc[np.unique(below)]
        keep = (found.domain_id != "Drug") | (found.concept_class_id == "Clinical Drug")
        return found.index[keep].to_numpy()

    def tables(self, used: Integers) -> dict[str, pd.DataFrame]:
        """The vocabulary tables, without the made-up concepts that no record leads to."""
        ids = self.concepts.index
        wanted = np.union1d(used, ids[ids < FIRST_ID["condition"]])
        kept = np.union1d(wanted, self.ancestry.ancestor[self.ancestry.descendant.isin(wanted)])
        concepts = self.concepts.loc[kept].reset_index()
        ancestry = self.ancestry[self.ancestry.descendant.isin(kept)]
        names = ["ancestor_concept_id", "descendant_concept_id"]
        names += ["min_levels_of_separation", "max_levels_of_separation"]
        return {
            "concept": concepts.assign(**VALIDITY),
            "concept_ancestor": ancestry.set_axis(names, axis=1),
            **self._relationships(concepts),
            **{
                kind: _listing(kind, concepts) for kind in ("vocabulary", "domain", "concept_class")
            },
        }

    def _relationships(self, concepts: pd.DataFrame) -> dict[str, pd.DataFrame]:
        standard = concepts.concept_id[concepts.standard_concept == "S"]
        sources = self.source_of[self.source_of.isin(concepts.concept_id)]
        edges = self.edges[self.edges.child.isin(concepts.concept_id)]
        pairs = {
            ("Maps to", "Mapped from"): (np.r_[standard, sources], np.r_[standard, sources.index]),
            ("Is a", "Subsumes"): (edges.child, edges.parent),
        }
        links, kinds = [], []
        for names, ends in pairs.items():
            for way in (0, 1):
                ids = {"concept_id_1": ends[way], "concept_id_2": ends[1 - way]}
                links.append(pd.DataFrame({**ids, "relationship_id": names[way], **VALIDITY}))
                kinds.append(
                    {
                        "relationship_id": names[way],
                        "relationship_name": names[way],
                        "is_hierarchical": str(int("Is a" in names)),
                        "defines_ancestry": str(int(names[way] == "Subsumes")),
                        "reverse_relationship_id": names[1 - way],
                        "relationship_concept_id": 0,
                    }
                )
        return {"concept_relationship": pd.concat(links), "relationship": pd.DataFrame(kinds)}


def _made_up(kind: str, domain: str, count: int, **columns: object) -> pd.DataFrame:
    numbers = pd.Series(np.arange(count))
    return pd.DataFrame(
        {
            "concept_id": FIRST_ID[kind] + numbers,
            "concept_name": f"Made-up {kind} " + numbers.astype(str),
            "domain_id": domain,
            "vocabulary_id": "Synthetic",
            "concept_class_id": "Clinical Drug" if domain == "Drug" else "Made-up",
            "standard_concept": "S",
            "concept_code": kind.replace(" ", "_") + "_" + numbers.astype(str),
            **columns,
        }
    )


def _long_tail(codes: Mapping[str, Codes]) -> list[pd.DataFrame]:
    """Conditions under families under disorders, and drugs under ingredients under ATC classes."""
    systems = len(BODY_SYSTEMS)
    families = systems * (codes["condition"].count // systems // 20)
    ingredients = systems * (codes["drug"].count // systems // 5)
    parents = {
        "condition": FIRST_ID["condition family"] + np.arange(codes["condition"].count) % families,
        "drug": FIRST_ID["ingredient"] + np.arange(codes["drug"].count) % ingredients,
        "procedure": ANY_PROCEDURE,
    }
    disorders, classes = BODY_SYSTEMS.T
    return [
        _made_up("condition family", "Condition", families, parent=np.resize(disorders, families)),
        _made_up(
            "ingredient",
            "Drug",
            ingredients,
            parent=np.resize(classes, ingredients),
            concept_class_id="Ingredient",
        ),
        *(
            _made_up(domain, domain.title(), tail.count, parent=parents.get(domain, np.nan))
            for domain, tail in codes.items()
        ),
    ]


def _products(real: pd.DataFrame) -> pd.DataFrame:
    """Two made-up products of each real ingredient."""
    ingredients = real[real.concept_class_id == "Ingredient"]
    twice = pd.concat([ingredients, ingredients], ignore_index=True)
    products = _made_up("product", "Drug", len(twice), parent=twice.concept_id)
    return products.assign(concept_name=products.concept_name + " of " + twice.concept_name)


def _ancestry(concepts: pd.Series, edges: pd.DataFrame) -> pd.DataFrame:
    """Each concept with itself and every ancestor, and the fewest and most steps between them."""
    paths = [pd.DataFrame({"ancestor": concepts, "descendant": concepts, "steps": 0})]
    while len(paths[-1]):
        up = paths[-1].merge(edges, left_on="ancestor", right_on="child")
        paths.append(up.assign(ancestor=up.parent, steps=up.steps + 1)[paths[0].columns])
    steps = pd.concat(paths).groupby(["ancestor", "descendant"]).steps
    return steps.agg(["min", "max"]).reset_index()


def _listing(kind: str, concepts: pd.DataFrame) -> pd.DataFrame:
    names = concepts[f"{kind}_id"].unique()
    return pd.DataFrame({f"{kind}_id": names, f"{kind}_name": names, f"{kind}_concept_id": 0})
