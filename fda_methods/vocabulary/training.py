"""The observations that a result keeps, for methods whose model is the sample itself."""

from typing import Self

from fda_engine.decomposition.space import Elements
from fda_engine.errors import InputError, within
from fda_methods.cost import Cost
from fda_methods.schema import Ids, Matrix, Spec
from fda_methods.vocabulary.block import CurvesBlock
from fda_methods.vocabulary.coefficients import CoefficientSet, FunctionSet
from fda_methods.vocabulary.data import Dimensions
from fda_methods.vocabulary.roster import Roster
from fda_methods.vocabulary.sources import Further, Preparations
from fda_methods.vocabulary.tables import Columns, Variables


class KeepsTraining(Spec):
    keep_training: bool | None = None
    """Whether the result holds the curves that `predict` needs; by default, unless they are many."""

    @property
    def most_kept(self) -> int:
        return 500_000

    def keeps(self, data: Variables) -> bool:
        return (
            len(data.roster) * data.size <= self.most_kept
            if self.keep_training is None
            else self.keep_training
        )

    def training_cost(self, data: Variables) -> Cost:
        return data.shown_cost(len(data.roster) + 2) if self.keeps(data) else Cost(result=600)


class Observations(Spec):
    curves: FunctionSet | None = None
    preparation: Preparations | None = None
    scalars: Matrix | None = None
    scalar_names: Ids | None = None

    @classmethod
    def of(cls, data: Variables, elements: Elements, ids: Roster | list[str] | None = None) -> Self:
        if data.sources is None:
            return cls(scalars=elements.scalars, scalar_names=data.columns.names if data.columns else None)
        curves = data.sources.function_set(elements.dimensions, ids or data.roster)
        return cls(curves=curves, preparation=data.sources.preparation())

    def read(self, further: Further) -> Variables:
        with within("model", "training", "observations"):
            if (curves := self.curves) is not None:
                data = (
                    curves
                    if isinstance(curves, CoefficientSet)
                    else Dimensions.model_construct(dimensions=curves.dimensions)
                )
                return Variables.of(CurvesBlock(data=data), further=further)
            if self.scalars is None or len(self.scalar_names or ()) != self.scalars.shape[1]:
                raise InputError("These need curves, or else scalars with a name for each column.")
        return Variables(
            Roster.of(None, len(self.scalars)), columns=Columns(self.scalar_names or [], self.scalars)
        )


class Training(Spec):
    """What `predict` works from."""

    observations: Observations | None = None

    def read(self, further: Further) -> Variables:
        if self.observations is None:
            raise InputError(
                'That job did not keep its curves. Run it again with "keep_training": true.', "model"
            )
        return self.observations.read(further)
