"""What `classify` is asked, and what it reports."""

from typing import Annotated, Literal

from pydantic import Field

from fda_methods.method import JobSpec
from fda_methods.methods.pda import EquationOptions
from fda_methods.schema import WHOLE, ComponentCount, Ids, Matrix, Result
from fda_methods.vocabulary.block import CurvesBlock
from fda_methods.vocabulary.coefficients import FunctionSet
from fda_methods.vocabulary.depths import DepthOptions
from fda_methods.vocabulary.penalties import HeldOutPenalty
from fda_methods.vocabulary.roster import PerCurveResult
from fda_methods.vocabulary.scalars import Labels
from fda_methods.vocabulary.training import KeepsTraining, Training


class ClassifierOptions(EquationOptions, DepthOptions):
    classifier: Literal["lda", "knn", "max_depth", "logistic", "pda"] = "lda"
    components: ComponentCount | None = None
    """For "lda" and "logistic"; by default the count that best predicts left-out curves."""
    discriminant_penalty: HeldOutPenalty | None = None
    """For "lda", in place of components: adds λ‖Lξ‖² to the pooled variance."""
    neighbors: ComponentCount | None = None
    """For "knn"; by default the odd count up to 51 that best predicts left-out curves."""


class ClassifySpec(KeepsTraining, ClassifierOptions, CurvesBlock, JobSpec):
    """Learn to tell classes of curves apart."""

    method: Literal["classify"]
    labels: Labels
    test: CurvesBlock | None = None
    """Curves to assign. Steps that it does not name are those of the data."""
    folds: Literal[0] | Annotated[int, Field(ge=2, le=1_000_000), WHOLE] = 10
    """Of the cross-validation, or 0 for none. As many as there are curves leaves one out at a time."""

    @property
    def most_kept(self) -> int:
        """With no test curves, the job is presumably run for `predict`."""
        return super().most_kept if self.test else 10_000_000


class ClassifyTraining(Training):
    method: Literal["classify"]
    options: ClassifierOptions
    labels: Ids
    seed: Annotated[int, Field(ge=0, lt=2**63)]


class CrossValidation(Result):
    error: float
    confusion: list[list[int]]
    """As [true class][predicted class]."""
    folds: int


class ClassifyResult(PerCurveResult):
    classes: list[str]
    cross_validation: CrossValidation | None = None
    labels: list[str]
    """As given."""
    left_out_labels: list[str] | None = None
    """What each training curve was taken for, when its fold was left out."""
    discriminants: FunctionSet | None = None
    """From "lda", of unit norm; from "logistic", each class's effect on its log-odds."""
    scores: Matrix | None = None
    """On the discriminants; or by class, the depth or the ∫residual² under its equation."""
    components: int | None = None
    lambda_: float | None = None
    neighbors: int | None = None
    bandwidth: float | None = None
    test_ids: list[str] | None = None
    test_generated_ids: bool | None = None
    predictions: list[str] | None = None
    """For the test curves."""
    test_probabilities: Matrix | None = None
    """As [test curve][class]; from "knn", shares of the vote."""
    test_scores: Matrix | None = None
    training: ClassifyTraining
