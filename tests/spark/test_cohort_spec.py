"""The cohort tests of tests/extraction, with Spark behind `new_address`."""

import pytest

from tests.extraction.test_cohorts import *  # noqa: F403

pytestmark = pytest.mark.xdist_group("spark")
del test_select_and_temp_are_enough_and_the_missing_grant_is_named  # noqa: F821 - Postgres's own
