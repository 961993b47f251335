"""Binary classifiers for scikit-learn pipelines. The case is `classes_[1]`."""

from dataclasses import fields

import numpy as np

from analysis.discovery.estimator_base import ScorerClassifier
from analysis.discovery.linear import fit_pls_discriminants, fit_ridge_logistic, fit_stepwise
from analysis.discovery.panel import Family, Method, fit_panel
from analysis.discovery.pls import choose_components
from analysis.discovery.ranking import Selection
from analysis.discovery.training import TrainingData
lazy from analysis.discovery.forest import fit_random_forest


class PenalisedLogistic(ScorerClassifier):
    """Ridge logistic regression on standardised features.

    Parameters
    ----------
    penalty : float, default 0.1
        Positive weight of the penalty. The fit minimises the mean log loss plus `penalty` / 2 times the sum
        of the squared standardised weights.

    Attributes
    ----------
    model_ : Linear
        Weights on the features' own scale. The score is the log odds of a case in the training data.
    cutoff_ : float
        Always 0.

    References
    ----------
    .. [1] le Cessie and van Houwelingen (1992). Ridge estimators in logistic regression. Applied Statistics.
    """

    def __init__(self, penalty: float = 0.1) -> None:
        self.penalty = penalty

    def _fit(self, data: TrainingData) -> None:
        [self.model_], self.cutoff_ = fit_ridge_logistic(data.outcome, data.x, [self.penalty]), 0.0


class StepwiseDiscriminant(ScorerClassifier):
    """The classifier of `stepwise_discriminant`, with equal priors.

    Attributes
    ----------
    model_ : Linear
        The discriminant, with weight 0 for each feature that was not selected.
    cutoff_ : float
        Always 0.

    References
    ----------
    .. [1] Sorace and Zhan (2003). A data review and re-assessment of ovarian cancer serum proteomic
       profiling. BMC Bioinformatics.
    """

    def _fit(self, data: TrainingData) -> None:
        self.model_, self.cutoff_ = fit_stepwise(data.outcome, data.x), 0.0


class PLSDA(ScorerClassifier):
    """Partial least squares discriminant analysis.

    Parameters
    ----------
    n_components : int, optional
        Number of components. By default, cross-validation chooses up to 10.
    scale : bool, default False
        Whether to divide each feature by its standard deviation.
    random_state : int or None, default 0
        Seed of the random draws.

    Attributes
    ----------
    n_components_ : int
        Number of components used.
    model_ : Linear
        Weights on the features' own scale. The score estimates 1 for a case and 0 for a control.
    cutoff_ : float
        Always 0.5.

    References
    ----------
    .. [1] Barker and Rayens (2003). Partial least squares for discrimination. Journal of Chemometrics.
    """

    def __init__(
        self, n_components: int | None = None, *, scale: bool = False, random_state: int | None = 0
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.random_state = random_state

    def _fit(self, data: TrainingData) -> None:
        self.n_components_ = self.n_components
        if self.n_components_ is None:
            sd = data.x.std(axis=0)
            x = data.x / np.where(sd > 0, sd, 1) if self.scale else data.x
            self.n_components_ = choose_components(data.outcome, x, data.subjects, rng=self.random_state)
        self.model_ = fit_pls_discriminants(data.outcome, data.x, self.n_components_, scale=self.scale)[-1]
        self.cutoff_ = 0.5


class RandomForest(ScorerClassifier):
    """A random forest that resamples subjects, and can favour clinical covariates (Harbron 2006).

    Trees are fully grown. Each split minimises the Gini impurity over a random sample of sqrt(p) columns.

    Parameters
    ----------
    trees : int, default 300
        Number of trees.
    covariates : int, default 0
        Number of trailing columns that are covariates. By default every split considers all of them.
    covariate_share : float, optional
        Probability, in [0, 1], that each sampled column is a covariate. It replaces considering them all.
    random_state : int or None, default 0
        Seed of the random draws.

    Attributes
    ----------
    model_ : Trees
        The forest. The score is the mean proportion of cases in the leaves reached.
    cutoff_ : float
        Always 0.5.

    References
    ----------
    .. [1] Breiman (2001). Random forests. Machine Learning.
    """

    def __init__(
        self,
        trees: int = 300,
        *,
        covariates: int = 0,
        covariate_share: float | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.trees = trees
        self.covariates = covariates
        self.covariate_share = covariate_share
        self.random_state = random_state

    def _fit(self, data: TrainingData) -> None:
        options = self.get_params()
        self.model_ = fit_random_forest(
            data.outcome, data.x, data.subjects, rng=options.pop("random_state"), **options
        )
        self.cutoff_ = 0.5


class TunedPanel(ScorerClassifier):
    """Feature selection, a model and a cut-off, tuned together by cross-validation.

    Features are ranked again in each fold, so cross-validating this estimator is a nested cross-validation. A
    tie in AUC goes to the fewest features, then to the simplest model.

    Parameters
    ----------
    selection : {"wilcoxon", "selectivity_ratio", "batches", "none"}, default "wilcoxon"
        How features are ranked, as in `TopFeatures`. "none" keeps them all.
    model : {"logistic", "stepwise", "plsda", "forest"}, default "logistic"
        The model family.
    most_features : int, default 20
        Maximum number of selected features.
    folds : int, default 5
        Number of folds for tuning.
    specificity : float, default 0.98
        Target specificity of the cut-off, which is set on held-out controls.
    scale : bool, default False
        Whether PLS divides each feature by its standard deviation.
    trees : int, default 300
        Number of trees in a forest.
    covariate_share : float, optional
        As in `RandomForest`.
    covariates : int, default 0
        Number of trailing columns that are covariates, and bypass selection.
    random_state : int or None, default 0
        Seed of the random draws.

    Attributes
    ----------
    model_ : Panel
        The selected `columns`, the fitted `scorer`, and the `tuning` AUCs.
    cutoff_ : float
        The score above which a specimen is predicted to be a case.

    Examples
    --------
    >>> import numpy as np
    >>> from analysis import TunedPanel
    >>> y = np.arange(40) % 2
    >>> X = np.random.default_rng(0).normal(size=(40, 30))
    >>> X[:, 7] += 10 * y
    >>> TunedPanel(folds=2).fit(X, y).model_.columns
    array([7])
    """

    def __init__(
        self,
        selection: Selection = Method.selection,
        model: Family = Method.model,
        *,
        most_features: int = Method.most_features,
        folds: int = Method.folds,
        specificity: float = Method.specificity,
        scale: bool = Method.scale,
        trees: int = Method.trees,
        covariate_share: float | None = Method.covariate_share,
        covariates: int = 0,
        random_state: int | None = 0,
    ) -> None:
        self.selection = selection
        self.model = model
        self.most_features = most_features
        self.folds = folds
        self.specificity = specificity
        self.scale = scale
        self.trees = trees
        self.covariate_share = covariate_share
        self.covariates = covariates
        self.random_state = random_state

    def _fit(self, data: TrainingData) -> None:
        if not 0 <= self.covariates < data.x.shape[1]:
            raise ValueError(f"covariates must be in [0, {data.x.shape[1] - 1}], got {self.covariates}")
        method = Method(**{field.name: getattr(self, field.name) for field in fields(Method)})
        data = TrainingData(data.outcome, data.x, data.subjects, data.batches, self.covariates)
        self.model_ = fit_panel(method, data, self.random_state)
        self.cutoff_ = self.model_.cutoff
