"""Accuracy against cost, and every model on every dataset."""

from collections import Counter

import numpy as np
import plotly.graph_objects as go

from heedmap.benchmarking.results.leaderboard import Row, pareto_front
from heedmap.pages.widgets.charts import COLOURS, GREY, show_chart
from heedmap.pages.widgets.text import chart_label

_PLOT, _LETTER, _LINE = (520, 280), 6, 13  # pixels, roughly
_SIDES = {"top center": (0, 1), "bottom center": (0, -1), "middle right": (1, 0), "middle left": (-1, 0)}


def short_names(rows: list[Row]) -> dict[str, str]:
    """The family alone, where that tells the rows apart."""
    counts = Counter((row.dataset, row.model.partition(":")[0]) for row in rows)
    shared = {family for (_, family), count in counts.items() if count > 1}
    families = {row.model: row.model.partition(":")[0] for row in rows}
    return {model: chart_label(model if family in shared else family) for model, family in families.items()}


def _label_sides(rows: list[Row], cost: str, names: dict[str, str]) -> dict[str, str]:
    """For each model, the side of its point on which its name covers least of the points and earlier names."""
    scored = [row for row in rows if row.accuracy]
    costs, scores = np.log([row.measures[cost] + 1e-9 for row in scored]), np.array([row.accuracy for row in scored])
    places = np.column_stack([costs, scores[:, 0]]) * np.divide(_PLOT, (np.ptp(costs) or 1, np.ptp(scores)))
    taken, sides = [(place, np.array([4, 4])) for place in places], {}
    for row, place in zip(scored, places, strict=True):
        half = np.array([_LETTER * len(names[row.model]), _LINE]) / 2
        centres = {side: place + np.multiply(way, half + 5) for side, way in _SIDES.items()}
        covered = {
            side: sum(np.maximum(half + size - abs(centre - at), 0).prod() for at, size in taken)
            for side, centre in centres.items()
        }
        sides[row.model] = min(covered, key=covered.__getitem__)
        taken.append((centres[sides[row.model]], half))
    return sides


def cost_chart(rows: list[Row], cost: str, axis: str, scale: float = 1) -> None:
    figure, front, names = go.Figure(), pareto_front(rows, cost), short_names(rows)
    sides = _label_sides(rows, cost, names)
    others = [row for row in rows if row.accuracy and not any(row is each for each in front)]
    for title, chosen, colour, mode in (
        ("Pareto front", front, COLOURS[0], "lines+"),
        ("Beaten on both", others, GREY, ""),
    ):
        scores = [row.accuracy for row in chosen if row.accuracy]
        errors = {
            "array": [each.high - each.mean for each in scores],
            "arrayminus": [each.mean - each.low for each in scores],
        }
        figure.add_scatter(
            x=[scale * row.measures[cost] for row in chosen],
            y=[each.mean for each in scores],
            error_y=errors | {"thickness": 0.6, "width": 0},
            text=[names[row.model] for row in chosen],
            textposition=[sides[row.model] for row in chosen],
            mode=f"{mode}markers+text",
            line={"color": colour, "shape": "hv"},
            marker={"size": 9},
            name=title,
            cliponaxis=False,
        )
    figure.update_xaxes(title=axis, type="log", dtick="D2", minorloglabels="complete").update_yaxes(
        title="Accuracy", tickformat=".1%"
    )
    figure.update_layout(legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"})
    show_chart(figure, cost, 380, f"Accuracy against {axis.lower()}")


def overview_chart(rows: list[Row], models: list[str]) -> None:
    """Coloured by the gap to each dataset's best, since the datasets differ far more than the models."""
    datasets, names = list(dict.fromkeys(row.dataset for row in rows)), short_names(rows)
    models = list(dict.fromkeys(names[model] for model in models))
    scores = {(names[row.model], row.dataset): 100 * row.accuracy.mean for row in rows if row.accuracy}
    states = {(names[row.model], row.dataset): row.status for row in rows}
    best = {
        dataset: max((score for (_, of), score in scores.items() if of == dataset), default=0) for dataset in datasets
    }
    gaps = [
        [best[each] - scores[model, each] if (model, each) in scores else None for each in datasets] for model in models
    ]
    texts = [[f"{scores[model, each]:.1f}" if (model, each) in scores else "" for each in datasets] for model in models]
    figure = go.Figure(
        go.Heatmap(
            z=gaps,
            x=list(map(chart_label, datasets)),
            y=models,
            text=texts,
            texttemplate="%{text}",
            hoverinfo="x+y+text",
            hoverongaps=False,
            zmin=0,
            zmax=10,
            colorscale=[(0, "#1668c4"), (1, "#e4eefa")],
            colorbar={"title": "Points behind<br>the best", "thickness": 12},
            xgap=2,
            ygap=2,
        )
    )
    gaps_at = [(model, each) for model in models for each in datasets if (model, each) not in scores]
    figure.add_scatter(
        x=[chart_label(each) for _, each in gaps_at],
        y=[model for model, _ in gaps_at],
        text=[states.get(each, "not run") for each in gaps_at],
        mode="text",
        textfont={"color": GREY, "size": 11},
        hoverinfo="skip",
    )
    figure.update_xaxes(type="category", side="top").update_yaxes(
        type="category", autorange="reversed", dtick=1, showgrid=False
    )
    show_chart(figure, "overview", 60 + 30 * max(len(models), 4), "Each model's accuracy on each dataset")
