# SPDX-License-Identifier: GPL-3.0-or-later
"""An experiment's results as files: a CSV of every trial, plots, and one HTML page."""

import base64
import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from ..outputs import spreadsheet_cell
from . import plots
from .catalogue import Study
from .definition import Finding, Plot
from .table import Estimate, Row, Table

TABLE_FILE = "trials.csv"
PAGE_FILE = "report.html"

STYLE = """
body { font: 16px/1.5 sans-serif; max-width: 56em; margin: 2em auto; padding: 0 1em; color: #222 }
table { border-collapse: collapse; margin: 1em 0; font-size: 90% }
th, td { border-bottom: 1px solid #ccc; padding: .3em .7em; text-align: left; vertical-align: top }
img { max-width: 100% }
details { overflow-x: auto; margin-bottom: 2em }
"""


@dataclass(frozen=True)
class Results:
    findings: list[Finding]
    tables: dict[str, Sequence[Row]]
    files: dict[str, bytes]


def show(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, Estimate):
        return f"{show(value.value)} ({show(value.low)} to {show(value.high)})"
    if isinstance(value, float):
        return f"{value:.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.3g}"
    return str(value)


def finding_row(finding: Finding) -> Row:
    verdict = "cannot tell" if finding.agrees is None else "yes" if finding.agrees else "no"
    if finding.paper == "":
        verdict = ""
    return {
        "claim": finding.claim,
        "the paper states": finding.paper,
        "its method, run here": finding.measured,
        "our default method": finding.default,
        "reproduces": verdict,
    }


def _csv(table: Table) -> bytes:
    text = io.StringIO()
    writer, columns = csv.writer(text), table.columns
    writer.writerow(map(spreadsheet_cell, columns))
    writer.writerows(
        [spreadsheet_cell(row.get(column)) for column in columns] for row in table.rows
    )
    return text.getvalue().encode()


def _html_table(rows: Sequence[Row]) -> str:
    def line(tag: str, cells: Sequence[Any]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(show(c))}</{tag}>" for c in cells) + "</tr>"

    columns = Table(rows).columns
    body = (line("td", [row.get(column) for column in columns]) for row in rows)
    return "\n".join(["<table>", line("th", columns), *body, "</table>"])


def _html_plot(title: str, plot: Plot, curves: plots.Curves, png: bytes) -> str:
    places = dict.fromkeys(x for curve in curves.values() for x in curve)
    rows = [{plot.x: x} | {str(name): c.get(x) for name, c in curves.items()} for x in places]
    picture = base64.b64encode(png).decode()
    return (
        f'<img alt="{escape(title)}" src="data:image/png;base64,{picture}">\n'
        f"<details><summary>The numbers: {plot.statistic}, with its 95% confidence interval"
        f"</summary>\n{_html_table(rows)}</details>"
    )


def _plot_files(study: Study) -> list[str]:
    return [
        re.sub(r"\W+", "-", f"{number} {plot.y} by {plot.x}") + ".png"
        for number, plot in enumerate(study.experiment.plots, 1)
    ]


def file_names(study: Study) -> list[str]:
    return [TABLE_FILE, *_plot_files(study), PAGE_FILE]


def render(study: Study, table: Table, trials: int, seed: int) -> Results:
    experiment = study.experiment
    with study.blamed("reporting"):
        findings = list(experiment.findings(table))
        tables = dict(experiment.tables(table))
        curves = [plots.curves(plot, table) for plot in experiment.plots]

    files = {TABLE_FILE: _csv(table)}
    command = f"gr_bss experiment {study.name if study.built_in else study.name + '.py'}"
    page = [
        '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">',
        f"<title>{escape(experiment.title)}</title>\n<style>{STYLE}</style>",
        f"<h1>{escape(experiment.title)}</h1>",
        *(f"<p>{escape(text.strip())}</p>" for text in experiment.about.split("\n\n")),
        f"<p>Made by <code>{escape(command)} --trials {trials} --seed {seed}</code>.</p>",
    ]
    if findings:
        page += ["<h2>Findings</h2>", _html_table([finding_row(f) for f in findings])]
    for heading, rows in tables.items():
        page += [f"<h2>{escape(heading)}</h2>", _html_table(rows)]
    if experiment.plots:
        page.append("<h2>Plots</h2>")
    for name, plot, found in zip(_plot_files(study), experiment.plots, curves, strict=True):
        files[name] = plots.draw(experiment, plot, found)
        page.append(_html_plot(plots.title(experiment, plot), plot, found, files[name]))
    files[PAGE_FILE] = "\n".join([*page, "</html>\n"]).encode()
    return Results(findings, tables, files)
