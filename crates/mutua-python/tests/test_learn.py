"""`learn` and summaries on every kind of frame, against the command."""

import csv
import datetime
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mutua as mu

Command = Callable[..., Any]
FRAMES: dict[str, Callable[[dict[str, Any]], Any]] = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "pyarrow": pa.table,
}
each_frame = pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
RNG = np.random.default_rng(3)
SITES = {
    "site": ["b", "a", "b", "c", "a", "b", "c", "c"],
    "mean": RNG.normal(size=8).tolist(),
    "se": RNG.uniform(0.5, 1, 8).tolist(),
}
VOTES = {
    "item": [1, 1, 1, 2, 2, 2, 3, 3, 3],
    "annotator": ["x", "y", "z"] * 3,
    "label": [0, 0, 1, 1, 1, 1, 2, 2, 0],
}
TABLES = [
    ({"mean": SITES["mean"], "se": SITES["se"]}, {}, ""),
    (SITES, {"by": "site", "prior": mu.Normal(0, 3)}, "--by site --prior normal(0,3)"),
    (
        {"RR": [0.5, 0.8, 1.1], "lower": [0.25, 0.4, 1.0], "upper": [1.0, 1.6, 1.21]},
        {"log": True, "column": {"mean": "RR"}, "level": np.float64(0.9)},
        "--log --column mean=RR --level 0.9",
    ),
    (
        {"name": ["a", "b", "c"], "mean": [1.0, None, 2.5], "sd": [1, 2, 3], "n": [9, 9, 16]},
        {"sd_of": "sample", "skip_missing": True},
        "--sd-of sample --skip-missing",
    ),
    ({"cat": [3, 1], "dog": [0, 4]}, {"counts": True, "smooth": 0.5}, "--counts --smooth 0.5"),
    (VOTES, {"by": "item"}, "--by item"),
    ({"angle": [350, 10, 25]}, {"unit": "degrees"}, "--unit degrees"),
    ({"rate": [1.0, 2.0]}, {"family": "poisson", "volume": "fisher_rao"}, "--family poisson"),
]


def written(columns: dict[str, Any], path: Path) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


@pytest.mark.parametrize(("columns", "options", "flags"), TABLES)
def test_every_frame_gives_the_commands_bits(
    columns: dict[str, Any], options: dict[str, Any], flags: str, command: Command, tmp_path: Path
) -> None:
    expected = command("learn", written(columns, tmp_path / "rows.csv"), *flags.split())
    for frame in FRAMES.values():
        result = mu.learn(frame(columns), **options)
        found = result.to_dict()
        if "skip_missing" in options:
            # It lists rows, where the command lists lines.
            found["warnings"][-1] = expected["warnings"][-1]
        assert found == expected
        assert "--" not in str(result)


def test_the_bcg_trials_agree_with_metafor(data: Path) -> None:
    found = mu.learn(pd.read_csv(data / "bcg.csv"), model="common").answer
    assert found["estimate"] == pytest.approx(-0.430285, abs=1e-6)  # metafor 3.8-1


@each_frame
def test_the_frame_is_the_commands_output(frame: Any, command: Command, tmp_path: Path) -> None:
    output = tmp_path / "out.csv"
    command("learn", written(SITES, tmp_path / "in.csv"), "--by", "site", "--output", output)
    expected = pd.read_csv(output, engine="pyarrow").rename(columns={"group": "site"})
    table = mu.learn(frame(SITES), by="site").to_frame()
    assert type(table) is type(frame(SITES))
    assert list(getattr(table, "column_names", None) or getattr(table, "columns", table)) == list(
        expected
    )
    for name in expected.dropna(axis=1):
        assert_array_equal(np.asarray(table[name]), expected[name], err_msg=name)


DAYS = [datetime.date(2024, 1, day) for day in (2, 1, 2, 1)]
KEYS = {
    "int8": pa.array([7, -1, 7, -1], pa.int8()),
    "large": pa.array([2**60 + 1, 2**60, 2**60 + 1, 2**60]),
    "float": pa.array([0.1, 2.0, 0.1, 2.0], pa.float32()),
    "bool": pa.array([True, False, True, False]),
    "digits": pa.array(["007", "7", "007", "7"]),
    "category": pa.array(["b", "a", "b", "a"]).dictionary_encode(),
    "date": pa.array(DAYS),
    "instant": pa.array([5, 4, 5, 4], pa.timestamp("ns", "Europe/Paris")),
}


@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
def test_groups_keep_their_type(keys: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    arrow = pa.table({"key": keys, "mean": [1.0, 2.0, 3.0, 6.0], "se": [1.0] * 4})

    def check(frame: Any) -> None:
        halves = (mu.Summary.of(part, by="key") for part in (frame[:1], frame[1:]))
        for result in (mu.learn(frame, "key", model="common"), sum(halves).learn(model="common")):
            table = pickle.loads(pickle.dumps(result)).to_frame()
            assert table["key"].equals(frame[:2]["key"])
            assert_allclose(table["estimate"], [2, 4])

    frames = [arrow, pl.from_arrow(arrow), arrow.to_pandas()]
    for frame in frames:
        check(frame)
    monkeypatch.setattr(pd.DataFrame, "__arrow_c_stream__", without_pyarrow)
    check(frames[-1])


def without_pyarrow(*_: object) -> None:
    raise ImportError("pyarrow")


def test_an_index_of_text_labels_the_rows_and_one_of_numbers_is_no_data() -> None:
    frame = pd.DataFrame({"cat": [0.9, 0.7], "dog": [0.1, 0.3]}, index=[5, 9])
    assert mu.learn(frame, family="categorical").to_dict()["classes"] == ["cat", "dog"]
    frame = pd.DataFrame(SITES)
    assert list(mu.learn(frame.set_index("site")).sources()["label"]) == SITES["site"]
    assert list(mu.learn(frame.set_index("site"), by="site").to_frame()["site"]) == ["b", "a", "c"]


def test_the_column_of_groups_is_found_in_any_case() -> None:
    table = mu.learn({" Site": [4, 4, 2], "mean": [1, 2, 3], "se": 1}, by="site").to_frame()
    assert_array_equal(table["site"], [4, 2])


def test_streams_chunks_and_mixed_objects_are_read() -> None:
    expected, table = mu.learn(SITES).to_dict(), pa.table(SITES)
    mixed = pd.DataFrame(SITES).astype(object)
    mixed.loc[2, "se"] = repr(SITES["se"][2])
    for frame in (table.to_reader(3), pa.concat_tables([table[:3], table[3:]]), mixed):
        assert mu.learn(frame).to_dict() == expected
    assert mu.learn(pl.DataFrame(SITES | {"note": [None] * 8})).answer == expected["answer"]


def test_batches_and_arrays_are_tables() -> None:
    means, covariance = RNG.normal(size=(4, 2)), np.array([[2.0, 1.0], [1.0, 2.0]])
    tracks = mu.MultivariateNormal(means, covariance)
    for rows in (tracks, list(tracks), {"mean": means, "cov": np.stack([covariance] * 4)}):
        assert_allclose(mu.learn(rows).answer["estimate"], means.mean(0))
    grouped = mu.learn({"track": tracks, "time": [5, 5, 6, 6]}, by="time")
    assert_array_equal(grouped.to_frame()["time"], [5, 6])
    ensemble = RNG.dirichlet(np.ones(3), (5, 4)).astype("f4")
    groups = mu.learn(ensemble, items_axis=1).to_dict()["groups"]
    for item, group in enumerate(groups):
        assert group["answer"] == mu.learn(ensemble[:, item]).answer
    assert_array_equal(mu.learn(ensemble, items_axis=1).to_frame()["item"], np.arange(4))


def test_sources_and_reliability_are_frames() -> None:
    result = mu.learn(pl.DataFrame(VOTES), by="item")
    assert set(result.reliability()[:, 0]) == {"x", "y", "z"}
    sources = mu.learn(pl.DataFrame(SITES), by="site").sources("pandas")
    assert list(sources["site"]) == list("bbbaaccc")
    assert_allclose(sources.groupby("site")["share"].sum(), 1)


@pytest.mark.parametrize(
    ("columns", "options", "error", "message"),
    [
        (SITES | {"se": [1] * 7 + [-1]}, {}, ValueError, "row 7.* column `se`"),
        (SITES | {"mean": [0, None] * 4}, {}, ValueError, "row 1.*skip_missing=True"),
        ({"mean": [1, 2], "sd": [1, 1], "n": [5, 6]}, {}, ValueError, 'sd_of="sample"'),
        (SITES, {"by": "sight"}, ValueError, "sight"),
        (SITES, {"by": ["site"]}, TypeError, "one column"),
        (SITES, {"modle": "common"}, TypeError, "no option `modle`"),
        (SITES, {"model": "fixd"}, ValueError, "`model`.*common"),
        (SITES, {"forget": 2}, ValueError, "`forget`"),
        (SITES, {"level": np.nan}, ValueError, "`level`"),
        (SITES, {"unit": "degrees"}, ValueError, "unit"),
        ({"mean": [], "se": []}, {}, ValueError, "no rows"),
    ],
)
@each_frame
def test_errors_name_rows_and_keywords(
    frame: Any, columns: dict[str, Any], options: dict[str, Any], error: Any, message: str
) -> None:
    with pytest.raises(error, match=message) as caught:
        mu.learn(frame(columns), **options)
    assert "--" not in str(caught.value)


@pytest.mark.parametrize("data", ["rows.csv", 3, None, pl.LazyFrame(SITES), [["a", 1]]])
def test_what_is_no_table_is_refused(data: Any) -> None:
    with pytest.raises(TypeError, match="expected a frame"):
        mu.learn(data)


@each_frame
def test_a_group_with_no_answer_stops_no_other(frame: Any) -> None:
    result = mu.learn(frame(SITES | {"se": [1, -1] + [1] * 6}), by="site")
    with pytest.warns(mu.NoAnswerWarning, match="`a`"):
        table = result.to_frame("pandas")
    assert list(table["site"]) == ["b", "a", "c"]
    assert list(table["estimate"].isna()) == list(table["failure"].notna()) == [False, True, False]


def test_a_result_is_its_own_copy_and_pickles() -> None:
    means = np.array([1.0, 2.0, 4.0])
    results = [mu.learn(rows) for rows in ({"mean": means, "se": 1}, mu.Normal(means, 1))]
    results.append(mu.learn(mu.Normal(means, 1), second=mu.Normal([0, 9, 3], 2)))
    expected = [result.to_dict() for result in results]
    means[0] = 99
    assert [pickle.loads(pickle.dumps(result)).to_dict() for result in results] == expected
    assert expected[2]["population"] != expected[1]["population"]


def test_figures_show_and_save_and_labels_stay_text(tmp_path: Path) -> None:
    result = mu.learn({"label": ["<script>", "b & c"], "mean": [1, 9], "se": 1})
    assert "<script>" not in result._repr_html_()
    assert "<svg" in result._repr_html_()
    figure = pickle.loads(pickle.dumps(result.plot(tmp_path / "a.svg")))
    assert "b & c" in "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert figure._repr_svg_() != result.plot(figure="contours").svg
    figure.save(tmp_path / "a.png")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(ValueError, match=r"\.svg or \.png"):
        figure.save(tmp_path / "a.pdf")


def test_summaries_go_both_ways_with_the_command(command: Command, tmp_path: Path) -> None:
    first, second = (pd.DataFrame(SITES).iloc[rows] for rows in (np.s_[:5], np.s_[5:]))
    paths = tmp_path / "ours.json", tmp_path / "theirs.json"
    mu.Summary.of(first, by="site").save(paths[0])
    command("learn", written(dict(second), tmp_path / "b.csv"), "--by", "site", "--save", paths[1])
    both = mu.Summary.of(first, by="site") + mu.Summary.load(paths[1])
    found = pickle.loads(pickle.dumps(both)).learn()
    assert found.to_dict() == command("merge", *paths)
    assert list(found.to_frame()["site"]) == ["b", "a", "c"]
    with pytest.raises(ValueError, match="grouped"):
        both + mu.Summary.of(first)
    with pytest.raises(ValueError, match=r"belongs to `Summary\.of`"):
        both.learn(forget=0.5)
    kept = mu.Summary.of(first, model="common") + mu.Summary.of(second)
    assert kept.learn().answer["from"] == "consensus"
    paths[0].write_bytes(paths[0].read_bytes()[:50])
    with pytest.raises(ValueError, match="truncated"):
        mu.Summary.load(paths[0])


def test_numpy_is_all_that_it_needs(monkeypatch: pytest.MonkeyPatch) -> None:
    for name in ("pandas", "polars", "pyarrow", "scipy"):
        monkeypatch.setitem(sys.modules, name, None)
    assert list(mu.learn(SITES, by="site").to_frame()["site"]) == ["b", "a", "c"]
