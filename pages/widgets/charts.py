"""The dashboard's plotly charts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from heedmap.core.arrays import Floats
from heedmap.core.faithfulness import PERCENTS, RANDOM
from heedmap.core.metrics import Estimate
from heedmap.core.wording import percent
from heedmap.pages.widgets.text import chart_label

# Okabe and Ito's colours, which stay apart under colour blindness; marker shapes repeat the difference.
_COLOURS = ("#2b8ad6", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")
_SHAPES = ("circle", "square", "diamond", "triangle-up", "x", "star")
_GREY = "#8a8f98"
_CLASSES_SHOWN = 5


def _show(figure: Any, key: str, height: int, description: str) -> None:
    figure.update_layout(height=height, margin={"l": 0, "r": 10, "t": 0, "b": 0}, dragmode=False)
    st.plotly_chart(figure, key=key, config={"displayModeBar": False}, alt=description)


def probability_chart(classes: Sequence[object], probabilities: Floats, before: Floats | None) -> None:
    """The likeliest classes. `before` marks where each stood before the user's changes."""
    baseline = probabilities if before is None else before
    shown = sorted(np.argsort(-np.maximum(baseline, probabilities))[:_CLASSES_SHOWN], key=lambda each: -baseline[each])
    names, values = [chart_label(classes[each]) for each in shown], probabilities[shown]
    if len(shown) < len(classes):
        names.append(f"<i>{len(classes) - len(shown):,} more together</i>")
        values = np.append(values, 1 - values.sum())
    texts = [chart_label(percent(value)) for value in values]
    figure = go.Figure(go.Bar(x=values, y=names, text=texts, orientation="h", name="Now", marker_color=_COLOURS[0]))
    figure.update_traces(textposition="outside", cliponaxis=False, hoverinfo="y+text")
    if before is not None:
        marker = {"symbol": "diamond", "size": 9, "color": _COLOURS[1]}
        figure.add_scatter(x=before[shown], y=names[: len(shown)], mode="markers", marker=marker, name="Before")
    figure.update_xaxes(range=[0, 1.17], visible=False)
    figure.update_yaxes(type="category", autorange="reversed", dtick=1)
    figure.update_layout(legend={"x": 1, "xanchor": "right", "y": 0})
    _show(figure, "probabilities", 140, "The probability of each class")


def deletion_chart(curves: Mapping[str, Sequence[float]]) -> None:
    """Each curve is the probability for the whole text, then without each of PERCENTS of its words."""
    figure = go.Figure()
    for number, (name, curve) in enumerate(curves.items()):
        line = {"color": _GREY, "dash": "dash"} if name == RANDOM else {"color": _COLOURS[number % len(_COLOURS)]}
        shape = _SHAPES[number % len(_SHAPES)]
        figure.add_scatter(x=[0, *PERCENTS], y=list(curve), name=chart_label(name), line=line, marker_symbol=shape)
    figure.update_xaxes(
        title="Top words deleted (a faithful method falls fastest)", ticksuffix="%", tickvals=[0, *PERCENTS[1:]]
    )
    figure.update_yaxes(title="Probability of the class", range=[-0.03, 1.03], tickformat=".0%")
    figure.update_layout(legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"})
    _show(figure, "deletion", 330, "The class's probability as each method's top words are deleted")


def interval_chart(estimates: Mapping[str, Estimate], measure: str) -> None:
    means, lows, highs = np.array(list(estimates.values())).T
    errors = {"array": highs - means, "arrayminus": means - lows}
    colours = [_GREY if name == RANDOM else _COLOURS[number % len(_COLOURS)] for number, name in enumerate(estimates)]
    names = list(map(chart_label, estimates))
    figure = go.Figure(
        go.Scatter(
            x=means, y=names, mode="markers", error_x=errors | {"color": _GREY}, marker={"color": colours, "size": 11}
        )
    )
    figure.update_xaxes(title=f"{measure}, with its 95% interval", rangemode="tozero")
    figure.update_yaxes(type="category", autorange="reversed")
    _show(figure, measure, 110 + 45 * len(names), f"{measure} of each method")
