"""A store notices a change in a file that its simulator function reads."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import jeffreys as jf

PRIORS = {"a": jf.Uniform(0, 1)}


def scaled(a):
    return a * np.loadtxt("table.txt")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    Path("table.txt").write_text("1 2")


@pytest.mark.parametrize("where", ["here", "threads", "apart"])
def test_an_edited_table_is_refused_until_it_is_called_the_same(where):
    with ThreadPoolExecutor(2) as threads:
        options = {"here": {}, "threads": {"executor": threads}, "apart": {"timeout": 100}}[where]
        jf.simulate(scaled, PRIORS, 2, store="runs", **options)
    Path("table.txt").write_text("1 2")
    jf.simulate(scaled, PRIORS, 3, store="runs")
    Path("table.txt").write_text("1 3")
    with pytest.raises(jf.StorageError, match=r"changed: `table.txt`"):
        jf.simulate(scaled, PRIORS, 4, store="runs")
    jf.simulate(scaled, PRIORS, 4, store="runs", same=True)
    assert len(jf.simulate(scaled, PRIORS, 5, store="runs")) == 5


def test_a_copy_of_the_project_is_judged_by_its_own_files(monkeypatch):
    jf.simulate(scaled, PRIORS, 2, store="runs")
    monkeypatch.chdir(shutil.copytree(".", "../copy"))
    Path("table.txt").write_text("1 3")
    with pytest.raises(jf.StorageError, match=r"table.txt"):
        jf.simulate(scaled, PRIORS, 4, store="runs")


def test_a_scratch_file_is_no_input():
    def through_a_file(a):
        Path("scratch.txt").write_text(repr(float(a)))
        return float(Path("scratch.txt").read_text())

    jf.simulate(through_a_file, PRIORS, 40, store="runs")
    through_a_file(7)
    assert len(jf.simulate(through_a_file, PRIORS, 41, store="runs")) == 41
