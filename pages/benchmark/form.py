"""Choosing a benchmark's grid, and starting it."""

import streamlit as st

from heedmap import jobs
from heedmap.benchmarking.grid.plan import FOLDS, Plan
from heedmap.benchmarking.grid.presets import PRESETS, VARIANTS
from heedmap.core.render.wording import duration
from heedmap.core.system import devices
from heedmap.data.catalogue import CATALOGUE
from heedmap.data.reading.sources import EXAMPLE_CORPUS
from heedmap.models import FAMILIES, model_class
from heedmap.pages import access
from heedmap.pages.widgets.inputs.dataset_picker import health_of, take_up_own_dataset
from heedmap.pages.widgets.session import pick
from heedmap.pages.widgets.text import literal
from heedmap.workspace import datasets


def benchmark_form() -> None:
    take_up_own_dataset()
    stored, state = [*datasets.DATASETS.folders(), EXAMPLE_CORPUS], st.session_state
    with st.container(horizontal=True, vertical_alignment="bottom"):
        preset = pick("Start from", list(PRESETS), "grid", format_func=lambda name: PRESETS[name].title, width=330)
        start, offered = PRESETS[preset].values, list(dict.fromkeys([*stored, *CATALOGUE]))
        key = f"grid/{preset}/"
        in_hand = start["datasets"] == [EXAMPLE_CORPUS] and preset != "quick" and state.get("dataset") in stored
        first = [state["dataset"]] if in_hand else start["datasets"]
        state[key + "datasets"] = [each for each in state.get(key + "datasets", first) if each in offered]
        names = st.multiselect("Datasets", offered, key=key + "datasets", persist_state="session")
        seeds = st.number_input(
            "Seeds", 1, 100, start.get("seeds", 1), key=key + "seeds", persist_state="session", width=120
        )
        meaning = "For a dataset with no split of its own. 1 holds out a fifth, once."
        folds = st.number_input(
            "Folds",
            1,
            20,
            start.get("folds", FOLDS),
            help=meaning,
            key=key + "folds",
            persist_state="session",
            width=120,
        )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        models = st.multiselect(
            "Models",
            list(dict.fromkeys([*FAMILIES, *start["models"], *VARIANTS])),
            start["models"],
            help="Type a model with settings of your own, such as han:epochs=5:vectors=word2vec",
            accept_new_options=True,
            key=key + "models",
            persist_state="session",
        )
        with st.popover("Options"):
            device = pick("Device", devices.DEVICES, "device")
            meaning = "Each explanation method is tested by deleting its top words, on this many test texts a cell."
            faithfulness = st.number_input(
                "Texts for faithfulness",
                0,
                10_000,
                start.get("faithfulness", 0),
                10,
                help=meaning,
                key=key + "faithfulness",
                persist_state="session",
            )
            most = st.number_input(
                "Most texts to learn from",
                10,
                None,
                None,
                100,
                placeholder="All",
                key="grid_most",
                persist_state="session",
            )
            ray = _cluster()
        button = st.container(width="content")
    if not names or not models:
        st.caption("Choose at least one dataset and one model.")
        return
    plan = Plan(names, models, seeds, folds, device, most, faithfulness)
    for entry in plan.entries():
        access.check_settings(entry.settings)
    st.caption(literal(f"On the cluster at {ray}." if ray else _outlook(plan, stored)))
    if button.button("Run", type="primary"):
        state["benchmark_job"] = jobs.orders.benchmark(plan, ray=ray).id


def _cluster() -> str | None:
    """Others get the operator's alone: an address of their own would let them make the server connect anywhere."""
    address = access.policy().ray
    if access.is_operator():
        return (
            st.text_input(
                "Ray cluster",
                address or "",
                placeholder="HOST:PORT, or none",
                key="ray_address",
                persist_state="session",
            ).strip()
            or None
        )
    return address if address and st.toggle("Run on the Ray cluster", key="on_ray", persist_state="session") else None


def _outlook(plan: Plan, stored: list[str]) -> str:
    """Where it would run, and for how long."""
    device, seconds = devices.choose_device(plan.device, can_use_gpu=True), 0.0
    for health in (health_of(name) for name in plan.datasets if name in stored):
        share = health.test_texts / health.texts
        cells, share = (1, share) if 0 < share < 1 else (plan.folds, 1 / (FOLDS if plan.folds == 1 else plan.folds))
        for entry in plan.entries():
            family = model_class(entry.family)
            on = device if family.can_use_gpu else "cpu"
            seconds += (
                cells
                * plan.seeds
                * family.training_seconds(entry.settings, health.texts, health.words["total"], on, share)
            )
    where = f"Device: {devices.describe(device)}." + " The classical models run on the CPU." * (device != "cpu")
    if absent := [name for name in plan.datasets if name not in stored]:
        return f"{where} It will first download {', '.join(absent)}."
    return f"{where} Roughly {duration(seconds)} at most; cells that were run before are not run again."
