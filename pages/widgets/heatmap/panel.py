"""One model under one method: a column of the heatmap."""

from dataclasses import dataclass

from heedmap.core.explain.methods import METHODS
from heedmap.models import model_class
from heedmap.pages.widgets.heatmap.component import Heading
from heedmap.workspace.models import StoredModel


@dataclass(frozen=True)
class Panel:
    model: StoredModel
    method: str

    @property
    def id(self) -> str:
        return f"{self.model.name}/{self.method}"

    @property
    def title(self) -> str:
        return METHODS[self.method].title.format(family=model_class(self.model.family).title)

    @property
    def heading(self) -> Heading:
        return Heading(self.id, self.title, self.model.name)
