"""What a study's cohort and population sections mean, in plain Python and whole days.

It shares nothing with the product: it reads the study as a dictionary.
"""

from collections import namedtuple

Record = namedtuple("Record", "domain concept start end")
Person = namedtuple("Person", "id born female periods records")
Entry = namedtuple("Entry", "person start end period_start period_end")


def inside(value, ends):
    return (ends[0] is None or value >= ends[0]) and (ends[1] is None or value <= ends[1])


class Evaluator:
    def __init__(self, persons, children, year_of):
        self.persons, self.children, self.year_of = persons, children, year_of

    def family(self, concept):
        return {concept}.union(*(self.family(child) for child in self.children.get(concept, ())))

    def matching(self, person, pattern):
        return [
            record
            for record in person.records
            if (wanted := pattern.get(record.domain))
            and (wanted == "any" or record.concept in self.family(wanted))
        ]

    def entries(self, person, pattern):
        records = self.matching(person, pattern)
        for start in sorted({record.start for record in records}):
            end = max(record.end for record in records if record.start == start)
            if periods := [period for period in person.periods if inside(start, period)]:
                firsts, lasts = zip(*periods, strict=True)
                yield Entry(person, start, end, min(firsts), max(lasts))

    def meets(self, entry, rule):
        match rule:
            case {"any_of": rules}:
                return any(self.meets(entry, alternative) for alternative in rules)
            case {"age": ends}:
                return inside(self.year_of(entry.start) - entry.person.born, ends)
            case {"years": ends}:
                return inside(self.year_of(entry.start), ends)
            case {"gender": gender}:
                return entry.person.female == (gender == "female")
            case {"observed": [first, last]}:
                period = (entry.period_start, entry.period_end)
                return inside(entry.start + first, period) and inside(entry.start + last, period)
        count = 0
        for record in self.matching(entry.person, rule):
            last_day = record.end if "overlaps" in rule else record.start
            days = range(record.start - entry.start, last_day - entry.start + 1)
            count += any(inside(day, rule.get("days") or rule["overlaps"]) for day in days)
        fewest = rule.get("at_least", 0 if "at_most" in rule else 1)
        return inside(count, (fewest, rule.get("at_most")))

    def cohort(self, person, target):
        entries = list(self.entries(person, target["entry"]))
        if target["keep"] == "first":
            entries = entries[:1]
        entries = [
            entry
            for entry in entries
            if all(self.meets(entry, rule) for rule in target["include"].values())
            and not any(self.meets(entry, rule) for rule in target["exclude"].values())
        ]
        return entries[:1] if target["keep"] == "first_eligible" else entries

    def row(self, entry, outcome, settings):
        anchors = {"start": entry.start, "end": entry.end}
        first, last = outcome["days"]
        first += anchors[outcome["start_anchor"]]
        last = entry.period_end if last is None else last + anchors[outcome["end_anchor"]]
        at_risk = range(first, min(last, entry.period_end) + 1)
        period = (entry.period_start, entry.period_end)
        days = [r.start for r in self.matching(entry.person, outcome) if inside(r.start, period)]
        label = any(day in at_risk for day in days)
        lookback = settings.get("lookback", 10**6)
        has_prior = any(entry.start - lookback < day < first for day in days)
        if "min_time_at_risk" in settings:
            is_short = len(at_risk) - 1 < settings["min_time_at_risk"]
        else:
            is_short = last > entry.period_end
        drops = {"keep": False, "drop": is_short, "drop_non_cases": is_short and not label}
        if (
            entry.start - entry.period_start < settings["washout"]
            or (has_prior and settings["prior_outcome"] == "drop")
            or not at_risk
            or drops[settings["short_follow_up"]]
        ):
            return None
        return entry.person.id, entry.start, int(label), len(at_risk)

    def population(self, study):
        entries = [e for person in self.persons for e in self.cohort(person, study["target"])]
        rows = [self.row(entry, study["outcome"], study["population"]) for entry in entries]
        return sorted(row for row in rows if row)
