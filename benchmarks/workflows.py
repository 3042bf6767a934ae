"""Whole commands, in wall time on all cores."""

import shutil
import sys
from functools import cache
from unittest.mock import patch

import omop_ensemble
from benchmarks.harness import COMMAND, SHARED, STUDIES, WORK, Row, cdm, extracted, process, seconds
from omop_ensemble.db.connect import open_database
from omop_ensemble.db.duck import DuckDb
from omop_ensemble.db.postgres import Postgres
from omop_ensemble.study.file import read_study
from omop_ensemble.synthetic import load_scenario
from tests.support.postgres import PostgresServer

OPIOID = STUDIES / "opioid.yaml"


def _fresh(name):
    shutil.rmtree(WORK / name, ignore_errors=True)
    return WORK / name


@cache
def _warm_up(scenario):
    """The first run compiles, which happens once per installation and is not timed."""
    process(COMMAND, "demo", scenario, "--out", _fresh("warm_up"))


def _study(scenario, times=1):
    _warm_up(scenario)
    study, out = STUDIES / f"{scenario}.yaml", _fresh(f"{scenario}_run_{times}")
    return process(COMMAND, "run", study, "--cdm", cdm(scenario, times), "--out", out)


@cache
def _finished_run():
    _study("opioid")
    return WORK / "opioid_run_1"


def _against_script(scenario, peer, target):
    ours = _study(scenario)
    theirs = process(sys.executable, "-m", f"benchmarks.plain_{scenario}", extracted(scenario))
    memory = f"peak {ours.gigabytes:.2f} GB"
    return Row(f"Whole {scenario}.yaml", peer, ours.seconds, theirs.seconds, target, memory)


def opioid():
    yield _against_script("opioid", "plain script, five models", "3.5, under 2.5 GB")


def transfusion():
    yield _against_script("transfusion", "GridSearchCV", "3")


def tenfold():
    """A machine's speed drifts, so the large run stands between two small ones."""
    cdm("opioid", 10)  # made first, so that the runs follow each other
    before, ten, after = _study("opioid"), _study("opioid", 10), _study("opioid")
    note = (
        f"{2 * ten.seconds / (before.seconds + after.seconds):.1f} times the mean of "
        f"{before.seconds:.0f} and {after.seconds:.0f} s, peak {ten.gigabytes:.1f} GB"
    )
    yield Row("Ten times the patients", "ourselves", ten.seconds, None, "12 times, 12 GB", note)


def report():
    out = _finished_run()
    took, size = (
        process(COMMAND, "report", "--out", out).seconds,
        (out / "report.html").stat().st_size,
    )
    yield Row(
        "`report` at the paper's size", "", took, None, "under 5 s and 5 MB", f"{size / 1e6:.1f} MB"
    )


def startup():
    faulty = WORK / "faulty.yaml"
    faulty.write_text(OPIOID.read_text().replace("keep: first", "keep: frist"))
    for work, arguments, status in (
        ("`--help`", ["--help"], 0),
        ("An error in a study file", ["run", faulty, "--cdm", "none"], 2),
    ):
        took = seconds(lambda a=arguments, s=status: process(COMMAND, *a, status=s), repeats=5)
        yield Row(work, "", took, None, "under 0.5 s")


class _Discard:
    def write(self, data):
        return len(data)


def _rows_thrown_away(db, sql, schema):
    if isinstance(db, Postgres):
        db.connection.cursor().copy_expert(f"COPY ({sql}\n) TO STDOUT (FORMAT csv)", _Discard())
    else:
        for _ in db.connection.sql(sql).to_arrow_reader():
            pass


def _extraction(engine, address):
    """The bare side replays the very statements that an extraction sent."""
    sent = []

    def recorded(name):
        method = getattr(engine, name)
        return patch.object(engine, name, lambda db, *a: sent.append((name, a)) or method(db, *a))

    def replay():
        with open_database(address) as db:
            for name, arguments in sent[[arguments[0] for _, arguments in sent].index("BEGIN") :]:
                if name == "batches":
                    _rows_thrown_away(db, *arguments)
                elif name == "append" or "oe_appended" not in arguments[0]:
                    getattr(db, name)(*arguments)

    study = read_study(OPIOID)
    with recorded("rows"), recorded("batches"), recorded("append"):
        omop_ensemble.extract(study, address)
    ours, bare = seconds(lambda: omop_ensemble.extract(study, address), 3), seconds(replay, 3)
    return Row(f"Extraction on {engine.__name__}", "its bare queries", ours, bare, "above 0.67")


def extraction():
    yield _extraction(DuckDb, cdm("opioid"))
    with PostgresServer(shared_buffers="1GB") as server:
        url, persons = server.new_database(), load_scenario("opioid").paper_persons
        made = process(COMMAND, "synth", "--persons", persons, "--seed", 7, "--into", url)
        yield Row("`synth` at the paper's size into Postgres", "", made.seconds, None, "under 60 s")
        yield _extraction(Postgres, url)


def scoring():
    """The model is the paper-sized run's; the patients are ten times as many."""
    model, site = _finished_run() / "model.zip", cdm("opioid", 10)
    ours = process(COMMAND, "score", model, "--cdm", site, "--out", _fresh("scored"))
    alone = process(sys.executable, "-c", _EXTRACT, OPIOID, site)
    note = f"{ours.printed.split('Scored ')[1].split()[0]} entries, peak {ours.gigabytes:.2f} GB"
    yield Row("`score`", "extraction alone", ours.seconds, alone.seconds, "0.5, under 2 GB", note)


_EXTRACT = "import sys, omop_ensemble; omop_ensemble.extract(*sys.argv[1:])"


def interfaces():
    """The command line's time, with the same call's time in a Python that has made its imports."""
    vitaldb = (SHARED / "studies" / "vitaldb.yaml", SHARED / "data" / "vitaldb")
    synpuf, large = SHARED / "data" / "synpuf_1k", _fresh("paper_csv")
    with open_database(cdm("opioid")) as db:
        db.execute(f"EXPORT DATABASE {db.literal(str(large))}")

    def new():
        return _fresh("made") / "cdm.duckdb"

    for work, arguments, call in (
        (
            "Default study on VitalDB",
            lambda: ["run", vitaldb[0], "--cdm", vitaldb[1], "--out", _fresh("made")],
            lambda: omop_ensemble.run(*vitaldb, _fresh("made")),
        ),
        *(
            (
                f"`load` {name} into DuckDB",
                lambda source=source: ["load", source, "--into", new()],
                lambda source=source: omop_ensemble.load(source, new()),
            )
            for name, source in (("SynPUF", synpuf), ("CSV of the paper's size", large))
        ),
        *(
            (
                f"`synth` {persons:,} persons into DuckDB",
                lambda persons=persons: ["synth", "--persons", persons, "--into", new()],
                lambda persons=persons: omop_ensemble.synth(persons=persons, into=new()),
            )
            for persons in (1000, load_scenario("opioid").paper_persons)
        ),
    ):
        command = process(COMMAND, *arguments())
        yield Row(work, "", command.seconds, None, "", f"from Python {seconds(call):.3g} s")
